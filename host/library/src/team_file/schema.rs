//! The keys of `team.toml`. Editors show their comments, by way of the JSON Schema.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    agent::Agent,
    grants, mcp, memory, model, pattern, peers,
    stop::Stop,
    values::{Size, Span},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Team")]
pub(super) struct File {
    /// The team's name. The default is its folder's.
    pub(super) name: Option<String>,
    /// What it is for, shown to those who might call it.
    pub(super) description: String,
    /// The task, when the command gives none.
    pub(super) task: Option<String>,
    /// Who speaks when.
    pub(super) pattern: pattern::Name,
    /// With the pattern `parallel`, the agent that speaks after the others.
    pub(super) merge: Option<String>,
    /// The most turns in a run. The default is 100, unless `stop` is sure to hold.
    pub(super) max_turns: Option<u32>,
    /// When a run ends.
    pub(super) stop: Option<Stop>,
    /// The plugins that are hooks, in order.
    pub(super) hooks: Vec<String>,
    /// The tools that a resumed run may call again.
    pub(super) repeatable: Vec<String>,
    /// Models, by name. An agent that names none has `default`.
    pub(super) models: BTreeMap<String, model::Table>,
    /// With the pattern `selector`, what chooses the speaker.
    pub(super) selector: Option<pattern::SelectorTable>,
    /// With the pattern `graph`, who follows whom.
    pub(super) graph: Option<pattern::GraphTable>,
    /// What the shared state starts as.
    pub(super) state: Map<String, Value>,
    /// Whose memories it has, and how they are searched.
    pub(super) memory: Option<memory::Table>,
    /// Grants and limits, by the plugin's file name without its ending.
    pub(super) plugins: BTreeMap<String, grants::Table>,
    /// MCP servers, by name.
    pub(super) mcp: mcp::Servers,
    /// Remote agents and registries of them, by name.
    pub(super) a2a: BTreeMap<String, peers::Table>,
    /// The Python sandbox.
    pub(super) code: Code,
    /// The members.
    pub(super) agents: Vec<Agent>,
    /// Agents that others call as tools.
    pub(super) subagents: Vec<Agent>,
}

impl File {
    /// The agents and the subagents.
    pub(super) fn everyone(&self) -> impl Iterator<Item = (ConfigPath, &Agent)> {
        fn placed<'a>(
            key: &'a str,
            agents: &'a [Agent],
        ) -> impl Iterator<Item = (ConfigPath, &'a Agent)> {
            agents
                .iter()
                .enumerate()
                .map(move |(index, agent)| (ConfigPath::top(key).index(index), agent))
        }
        placed("agents", &self.agents).chain(placed("subagents", &self.subagents))
    }

    pub(super) fn subagent(&self, name: &str) -> Option<usize> {
        self.subagents.iter().position(|subagent| subagent.name == name)
    }

    /// The tools that anyone names, but for subagents.
    pub(super) fn tools(&self) -> Vec<&str> {
        self.everyone()
            .flat_map(|(_, agent)| agent.tools())
            .filter(|name| self.subagent(name).is_none())
            .collect()
    }

    /// The plugins that are agents or the selector.
    pub(super) fn players(&self) -> Vec<&str> {
        let selector = self.selector.as_ref().and_then(|selector| selector.plugin.as_deref());
        self.everyone().filter_map(|(_, agent)| agent.plugin.as_deref()).chain(selector).collect()
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [code] table")]
pub(super) struct Code {
    /// Pure-Python packages, with optional versions.
    pub(super) packages: Vec<String>,
    /// Font files for matplotlib.
    pub(super) fonts: Vec<PathBuf>,
    /// Folders to read, by the path at which code sees them.
    pub(super) mounts: BTreeMap<String, PathBuf>,
    /// Hosts that code may fetch from.
    pub(super) http: Vec<String>,
    /// Environment variables.
    pub(super) env: BTreeMap<String, String>,
    /// About one unit an instruction.
    pub(super) fuel: Option<u64>,
    /// The interpreter's own 105 MiB included.
    pub(super) memory: Option<Size>,
    /// For one script.
    pub(super) timeout: Option<Span>,
    /// All in the workspace and `/tmp`.
    pub(super) disk: Option<Size>,
    /// Files and folders in the same.
    pub(super) max_files: Option<u64>,
    /// Kept of stdout, and of stderr.
    pub(super) output: Option<Size>,
    /// Scripts at once, over all the team's runs.
    pub(super) max_parallel: Option<NonZeroUsize>,
    /// By one script.
    pub(super) max_tool_calls: Option<u32>,
}
