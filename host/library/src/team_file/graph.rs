//! The `[graph]` table.

use folkmoot_core::team::{Edge, Graph, Join};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Maybe as _, Names};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [graph] table")]
pub(super) struct GraphTable {
    /// Who speaks first. The default is every agent to which no edge leads.
    start: Option<Names>,
    #[serde(default)]
    edges: Vec<EdgeTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { from = "Writer", to = "Editor" }"#)]
struct EdgeTable {
    from: Names,
    to: Names,
    /// The edge is followed only if the message contains this text.
    when: Option<String>,
    /// The edge is followed only if the message lacks this text.
    unless: Option<String>,
    /// How many edges of its group must be followed before the agent speaks.
    join: Option<Join>,
    /// The edges to one agent form one group, unless you name separate groups here.
    group: Option<String>,
}

impl GraphTable {
    pub(super) fn build(&self) -> Graph {
        let graph = Graph::new().maybe(self.start.as_ref().map(Names::as_slice), Graph::start);
        self.edges.iter().map(EdgeTable::build).fold(graph, Graph::edge)
    }
}

impl EdgeTable {
    fn build(&self) -> Edge {
        Edge::new(self.from.as_slice(), self.to.as_slice())
            .maybe(self.when.as_ref(), Edge::when)
            .maybe(self.unless.as_ref(), Edge::unless)
            .maybe(self.join, Edge::join)
            .maybe(self.group.as_ref(), Edge::group)
    }
}
