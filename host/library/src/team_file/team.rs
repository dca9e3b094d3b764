//! The top level of a team file.

use std::{collections::BTreeMap, path::Path};

use folkmoot_core::types::ConfigPath;
use folkmoot_distribution::PublicKey;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    a2a::PeerTable,
    agent::AgentTable,
    code::CodeTable,
    documents::{DocumentsTable, WebTable},
    graph::GraphTable,
    mcp::ServerTable,
    memory::MemoryTable,
    model::ModelTable,
    planner::PlannerTable,
    plugin::PluginTable,
    selector::SelectorTable,
    skills::SkillsTable,
    stop::StopTable,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Team")]
pub(super) struct TeamTable {
    /// The team's name. The default is the name of its folder.
    pub(super) name: Option<String>,
    /// What the team is for. This is shown to those who might call it.
    pub(super) description: String,
    /// The only users to whom a server offers the team, besides admins. The default is everyone.
    pub(super) users: Option<Vec<String>>,
    /// The task to use when the command gives none.
    pub(super) task: Option<String>,
    /// Who speaks when.
    pub(super) pattern: PatternName,
    /// With the pattern `parallel`, the agent that speaks after the others.
    pub(super) merge: Option<String>,
    /// The most turns in a run. The default is 100, unless `stop` is sure to hold in the end.
    pub(super) max_turns: Option<u32>,
    /// The condition that ends a run.
    pub(super) stop: Option<StopTable>,
    /// A condition of the embedding program that ends a run.
    #[schemars(skip)]
    pub(super) until: Option<String>,
    /// The plugins that are hooks, in the order in which they are asked.
    pub(super) hooks: Vec<String>,
    /// The tools that a resumed run may call again.
    pub(super) repeatable: Vec<String>,
    /// Models, by name. An agent that names none uses `default`.
    pub(super) models: BTreeMap<String, ModelTable>,
    /// With the pattern `selector`, what chooses the speaker.
    pub(super) selector: Option<SelectorTable>,
    /// With the pattern `graph`, who follows whom.
    pub(super) graph: Option<GraphTable>,
    /// With the pattern `planner`, the lead's settings.
    pub(super) planner: Option<PlannerTable>,
    /// The initial values of the shared state.
    pub(super) state: Map<String, Value>,
    /// The names that stand for a run's values in instructions, as `{NAME}`.
    pub(super) variables: BTreeMap<String, VariableTable>,
    /// Who shares the team's remembered facts, and how they are searched.
    pub(super) memory: Option<MemoryTable>,
    /// The folders that the tool `search_documents` searches.
    pub(super) documents: Option<DocumentsTable>,
    /// The Agent Skills that the tool `load_skill` offers.
    pub(super) skills: Option<SkillsTable>,
    /// The hosts that the tool `fetch_page` may read.
    pub(super) web: WebTable,
    /// Grants and limits, by the plugin's file name without its extension.
    pub(super) plugins: BTreeMap<String, PluginTable>,
    /// Public keys, one of which must have signed each plugin that `plugin add` installs.
    #[schemars(with = "Vec<String>")]
    pub(super) signed_by: Vec<PublicKey>,
    /// MCP servers, by name.
    pub(super) mcp: BTreeMap<String, ServerTable>,
    /// Remote agents and registries of them, by name.
    pub(super) a2a: BTreeMap<String, PeerTable>,
    /// The settings of the Python sandbox.
    pub(super) code: CodeTable,
    /// The team's members.
    pub(super) agents: Vec<AgentTable>,
    /// Agents that others call as tools.
    pub(super) subagents: Vec<AgentTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"{} or a table such as { default = "English" }"#)]
#[schemars(rename = "Variable")]
pub(super) struct VariableTable {
    /// The value in a run that is given none. Without it, every run needs one.
    pub(super) default: Option<String>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Pattern")]
pub(super) enum PatternName {
    #[default]
    RoundRobin,
    Selector,
    Swarm,
    Graph,
    Sequence,
    Parallel,
    Planner,
}

impl TeamTable {
    /// Returns the agents and then the subagents, each with its path in the file.
    pub(super) fn all_agents(&self) -> Vec<(ConfigPath, &AgentTable)> {
        let mut all = Vec::new();
        for (key, agents) in [("agents", &self.agents), ("subagents", &self.subagents)] {
            for (index, agent) in agents.iter().enumerate() {
                all.push((ConfigPath::top(key).index(index), agent));
            }
        }
        all
    }

    pub(super) fn subagent_index(&self, name: &str) -> Option<usize> {
        self.subagents.iter().position(|subagent| subagent.name == name)
    }

    /// The tools that any agent names, other than subagents.
    pub(super) fn tool_references(&self) -> Vec<&str> {
        let agents = self.agents.iter().chain(&self.subagents);
        let references = agents.flat_map(AgentTable::tool_references);
        references.filter(|name| self.subagent_index(name).is_none()).collect()
    }

    pub(super) fn selector_plugin(&self) -> Option<&str> {
        self.selector.as_ref()?.plugin.as_deref()
    }

    /// The plugins that are agents or the selector. Unlike tools and hooks, a replay runs these again.
    pub(super) fn replayed_plugins(&self) -> impl Iterator<Item = &str> {
        let agents = self.agents.iter().chain(&self.subagents);
        agents.filter_map(|agent| agent.plugin.as_deref()).chain(self.selector_plugin())
    }

    /// The plugins that are agents, the selector or hooks.
    pub(super) fn role_plugins(&self) -> impl Iterator<Item = &str> {
        self.replayed_plugins().chain(self.hooks.iter().map(String::as_str))
    }
}

/// The name of a team whose file gives none, which is the name of the file's folder.
pub(super) fn default_name(file: &Path) -> String {
    let folder = Path::new(".").join(file).with_file_name("");
    let folder = folder.canonicalize().unwrap_or(folder);
    folder.file_name().map_or("team".into(), |name| name.to_string_lossy().into())
}
