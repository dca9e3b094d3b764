//! The keys of `team.toml`. `docs/team-file.md` describes each.

use std::{
    collections::BTreeMap,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use serde::Deserialize;

use super::{
    stop::Stop,
    values::{Names, Size, Span},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub(super) name: Option<String>,
    pub(super) task: Option<String>,
    #[serde(default)]
    pub(super) pattern: Pattern,
    pub(super) max_turns: Option<u32>,
    pub(super) stop: Option<Stop>,
    #[serde(default)]
    pub(super) models: BTreeMap<String, Model>,
    pub(super) selector: Option<Selector>,
    #[serde(default)]
    pub(super) plugins: BTreeMap<String, super::grants::Table>,
    #[serde(default)]
    pub(super) hooks: Vec<String>,
    #[serde(default)]
    pub(super) mcp: super::mcp::Servers,
    #[serde(default)]
    pub(super) code: Code,
    #[serde(default)]
    pub(super) agents: Vec<Agent>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Pattern {
    #[default]
    RoundRobin,
    Selector,
}

/// Each provider reads its own keys, so that changing `provider` alone changes the model.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [models.default]")]
pub(super) struct Model {
    pub(super) provider: Provider,
    #[serde(rename = "model")]
    pub(super) name: Option<String>,
    pub(super) base_url: Option<String>,
    pub(super) api_key: Option<String>,
    pub(super) stream: Option<bool>,
    pub(super) temperature: Option<f64>,
    pub(super) max_output_tokens: Option<u32>,
    pub(super) legacy_max_tokens: Option<bool>,
    pub(super) timeout: Option<Span>,
    pub(super) idle_timeout: Option<Span>,
    pub(super) max_retries: Option<u32>,
    pub(super) script: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Provider {
    #[default]
    Openai,
    Scripted,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [selector] table")]
pub(super) struct Selector {
    pub(super) model: Option<String>,
    pub(super) plugin: Option<String>,
    pub(super) prompt: Option<String>,
    pub(super) max_attempts: Option<NonZeroU32>,
    #[serde(default)]
    pub(super) allow_repeat: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[agents]] table")]
pub(super) struct Agent {
    pub(super) name: String,
    #[serde(default)]
    pub(super) kind: Kind,
    pub(super) from: Option<Names>,
    pub(super) max_attempts: Option<NonZeroU32>,
    #[serde(default)]
    pub(super) description: String,
    #[serde(default)]
    pub(super) instructions: String,
    pub(super) model: Option<String>,
    pub(super) plugin: Option<String>,
    #[serde(default)]
    pub(super) tools: Vec<String>,
    pub(super) max_consecutive_turns: Option<u32>,
    pub(super) max_tool_rounds: Option<u32>,
    pub(super) max_tool_failures: Option<u32>,
    pub(super) max_repeated_calls: Option<u32>,
    pub(super) max_parallel_calls: Option<usize>,
    pub(super) max_tool_output: Option<Size>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    #[default]
    Assistant,
    Executor,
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
