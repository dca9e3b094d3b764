//! The `[graph]` table.

use folkmoot_core::{
    team::{Edge, Graph, Join},
    types::{ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    plugins::Plugins,
    values::{Maybe as _, Names},
};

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
    /// The edge is followed only if this condition of the embedding program holds.
    #[schemars(skip)]
    condition: Option<String>,
    /// How many edges of its group must be followed before the agent speaks.
    join: Option<Join>,
    /// The edges to one agent form one group, unless you name separate groups here.
    group: Option<String>,
}

impl GraphTable {
    pub(super) fn build(&self, plugins: &Plugins) -> Result<Graph, TeamError> {
        let mut graph = Graph::new().maybe(self.start.as_ref().map(Names::as_slice), Graph::start);
        for (index, table) in self.edges.iter().enumerate() {
            let mut edge = table.build();
            if let Some(name) = &table.condition {
                let named_at = ConfigPath::top("graph").key("edges").index(index).key("condition");
                edge = edge.condition(plugins.condition(name, named_at)?);
            }
            graph = graph.edge(edge);
        }
        Ok(graph)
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
