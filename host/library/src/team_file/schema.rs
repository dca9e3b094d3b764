//! The keys of `team.toml`. `docs/team-file.md` describes each.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use folkmoot_core::Place;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    agent::Agent,
    grants, mcp, memory, model, pattern, peers,
    stop::Stop,
    values::{Size, Span},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub(super) name: Option<String>,
    pub(super) description: String,
    pub(super) task: Option<String>,
    pub(super) pattern: pattern::Name,
    pub(super) merge: Option<String>,
    pub(super) max_turns: Option<u32>,
    pub(super) stop: Option<Stop>,
    pub(super) hooks: Vec<String>,
    pub(super) repeatable: Vec<String>,
    pub(super) models: BTreeMap<String, model::Table>,
    pub(super) selector: Option<pattern::SelectorTable>,
    pub(super) graph: Option<pattern::GraphTable>,
    pub(super) state: Map<String, Value>,
    pub(super) memory: Option<memory::Table>,
    pub(super) plugins: BTreeMap<String, grants::Table>,
    pub(super) mcp: mcp::Servers,
    pub(super) a2a: BTreeMap<String, peers::Table>,
    pub(super) code: Code,
    pub(super) agents: Vec<Agent>,
    pub(super) subagents: Vec<Agent>,
}

impl File {
    /// The agents and the subagents.
    pub(super) fn everyone(&self) -> impl Iterator<Item = (Place, &Agent)> {
        fn placed<'a>(
            key: &'a str,
            agents: &'a [Agent],
        ) -> impl Iterator<Item = (Place, &'a Agent)> {
            agents
                .iter()
                .enumerate()
                .map(move |(index, agent)| (Place::top(key).index(index), agent))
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [code] table")]
pub(super) struct Code {
    pub(super) packages: Vec<String>,
    pub(super) fonts: Vec<PathBuf>,
    pub(super) mounts: BTreeMap<String, PathBuf>,
    pub(super) http: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) fuel: Option<u64>,
    pub(super) memory: Option<Size>,
    pub(super) timeout: Option<Span>,
    pub(super) disk: Option<Size>,
    pub(super) max_files: Option<u64>,
    pub(super) output: Option<Size>,
    pub(super) max_parallel: Option<NonZeroUsize>,
    pub(super) max_tool_calls: Option<u32>,
}
