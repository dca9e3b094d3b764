//! The `pattern` key, and the `[selector]` and `[graph]` tables.

use std::{collections::BTreeMap, num::NonZeroU32};

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    models::Models,
    plugins::Plugins,
    schema,
    values::{Maybe as _, Names},
    view::Context,
};
use crate::{
    Edge, Graph, Human, Join, ModelSelector, Pattern, Plugin, RandomSelector, TeamBuilder,
    TeamError,
};

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Pattern")]
pub(super) enum Name {
    #[default]
    RoundRobin,
    Selector,
    Swarm,
    Graph,
    Sequence,
    Parallel,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [selector] table")]
pub(super) struct SelectorTable {
    /// A selector plugin, which is asked first.
    pub(super) plugin: Option<String>,
    /// The model that chooses.
    model: Option<String>,
    /// Its prompt, with `{roles}`, `{participants}` and `{history}`.
    prompt: Option<String>,
    /// How much of the chat it sees.
    context: Option<Context>,
    /// How often it is asked before the choice falls back.
    max_attempts: Option<NonZeroU32>,
    /// Chooses by chance.
    random: bool,
    /// Makes those choices the same in every run.
    seed: Option<u64>,
    /// Asks a person.
    human: bool,
    /// Who may follow whom.
    transitions: BTreeMap<String, Names>,
    /// Whether the last speaker is a candidate.
    allow_repeat: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [graph] table")]
pub(super) struct GraphTable {
    /// Who speaks first. The default is those to which no edge leads.
    start: Option<Names>,
    #[serde(default)]
    edges: Vec<EdgeTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { from = "Writer", to = "Editor" }"#)]
struct EdgeTable {
    from: Names,
    to: Names,
    /// It is followed only if the message contains this.
    when: Option<String>,
    /// It is followed only if the message lacks this.
    unless: Option<String>,
    /// How many edges of its group must be followed.
    join: Option<Join>,
    /// Edges to one agent are one group, unless this parts them.
    group: Option<String>,
}

pub(super) fn arrange(
    team: TeamBuilder,
    file: &schema::File,
    models: &Models,
    plugins: &Plugins,
) -> Result<TeamBuilder, TeamError> {
    let keys = [
        ("selector", file.selector.is_some(), Name::Selector, "selector"),
        ("graph", file.graph.is_some(), Name::Graph, "graph"),
        ("merge", file.merge.is_some(), Name::Parallel, "parallel"),
    ];
    if let Some((key, .., name)) =
        keys.into_iter().find(|(_, is_set, owner, _)| *is_set && *owner != file.pattern)
    {
        return Err(TeamError::new(ConfigPath::top(key), format!("this pattern has no {key}"))
            .or_hint(format!(r#"put pattern = "{name}" at the top of the file"#)));
    }
    let no_graph = || {
        TeamError::new(ConfigPath::top("pattern"), "the graph has no edges")
            .or_hint("add a [graph] table with `edges`")
    };
    let pattern = match file.pattern {
        Name::Selector => {
            return file
                .selector
                .as_ref()
                .unwrap_or(&SelectorTable::default())
                .add_to(team, models, plugins);
        }
        Name::RoundRobin => Pattern::RoundRobin,
        Name::Swarm => Pattern::Swarm,
        Name::Graph => Pattern::Graph(file.graph.as_ref().ok_or_else(no_graph)?.graph()),
        Name::Sequence => Pattern::Sequence,
        Name::Parallel => file.merge.clone().map_or(Pattern::Parallel, Pattern::Merge),
    };
    Ok(team.pattern(pattern))
}

impl GraphTable {
    fn graph(&self) -> Graph {
        let edge = |table: &EdgeTable| {
            Edge::new(table.from.as_slice(), table.to.as_slice())
                .maybe(table.when.as_ref(), Edge::when)
                .maybe(table.unless.as_ref(), Edge::unless)
                .maybe(table.join, Edge::join)
                .maybe(table.group.as_ref(), Edge::group)
        };
        let graph = Graph::new().maybe(self.start.as_ref().map(Names::as_slice), Graph::start);
        self.edges.iter().map(edge).fold(graph, Graph::edge)
    }
}

impl SelectorTable {
    fn add_to(
        &self,
        team: TeamBuilder,
        models: &Models,
        plugins: &Plugins,
    ) -> Result<TeamBuilder, TeamError> {
        let place = ConfigPath::top("selector");
        let plugin = self
            .plugin
            .as_ref()
            .map(|name| plugins.role(name, place.key("plugin"), "selector", Plugin::selector));
        let team =
            team.allow_repeat(self.allow_repeat).maybe(plugin.transpose()?, TeamBuilder::selector);
        let team = self
            .transitions
            .iter()
            .fold(team, |team, (speaker, next)| team.transition(speaker, next.as_slice()));

        let is_by_model = self.model.is_some()
            || self.prompt.is_some()
            || self.context.is_some()
            || self.max_attempts.is_some();
        match (is_by_model, self.random, self.human) {
            (_, false, _) if self.seed.is_some() => {
                Err(TeamError::new(place.key("seed"), "`seed` goes only beside random = true"))
            }
            (false, true, false) => {
                Ok(team
                    .selector(self.seed.map_or_else(RandomSelector::new, RandomSelector::seeded)))
            }
            (false, false, true) => Ok(team.selector(Human)),
            // Beside a plugin, a model chooses only if something about it is set.
            (false, false, false) if self.plugin.is_some() => Ok(team),
            (_, false, false) => Ok(team.model_selector(self.by_model(models, &place)?)),
            _ => Err(TeamError::new(place, "only one of a model, `random` and `human` can choose")),
        }
    }

    fn by_model(&self, models: &Models, place: &ConfigPath) -> Result<ModelSelector, TeamError> {
        let model = models.find(self.model.as_deref(), place)?.ok_or_else(|| {
            TeamError::new(ConfigPath::top("pattern"), "the selector has no model").or_hint(
                "name a `model` or a `plugin` under [selector], or add a [models.default] table",
            )
        })?;
        let view = self.context.as_ref().map(|context| context.view(models, &place.key("context")));
        Ok(ModelSelector::new(model)
            .maybe(self.prompt.as_ref(), ModelSelector::prompt)
            .maybe(view.transpose()?, ModelSelector::view)
            .maybe(self.max_attempts.map(u32::from), ModelSelector::max_attempts))
    }
}
