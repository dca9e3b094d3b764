//! One `[[agents]]` or `[[subagents]]` table.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use folkmoot_core::{
    team::{Handoff, Member},
    types::{AfterTools, ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    code::RUN_CODE,
    context::ContextTable,
    values::{Maybe as _, Names, Pairs, Size},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an [[agents]] table")]
#[schemars(rename = "Agent")]
pub(super) struct AgentTable {
    /// The agent's name, which may be any text except `user`.
    pub(super) name: String,
    /// What takes the agent's turns.
    #[serde(default)]
    pub(super) kind: AgentKind,
    /// For an executor, the agents whose code blocks it runs.
    pub(super) from: Option<Names>,
    /// For an executor, how many scripts its model may write in one turn.
    pub(super) max_attempts: Option<NonZeroU32>,
    /// What the agent is for. This is shown to whoever picks the next speaker.
    #[serde(default)]
    description: String,
    /// The system prompt.
    #[serde(default)]
    pub(super) instructions: String,
    /// An MCP server's prompt, as `SERVER/NAME`, whose text goes before the instructions.
    pub(super) prompt: Option<String>,
    /// The arguments of that prompt.
    pub(super) prompt_arguments: Option<Pairs>,
    /// Facts that are added after the instructions.
    #[serde(default)]
    notes: Vec<String>,
    /// The name of a `[models]` table.
    pub(super) model: Option<String>,
    /// An agent plugin that takes the agent's turns.
    pub(super) plugin: Option<String>,
    /// A remote agent that takes the agent's turns.
    pub(super) a2a: Option<String>,
    /// The file of a team that takes the agent's turns.
    pub(super) team: Option<PathBuf>,
    /// With `team`, a prompt that asks the agent's model to report on that team's chat.
    pub(super) report: Option<String>,
    /// For a subagent, which of its messages the caller gets.
    pub(super) returns: Option<Returns>,
    /// For a subagent, makes it take a list of tasks, of which this many run at once.
    pub(super) fan_out: Option<NonZeroUsize>,
    /// The agent's tools, as `NAME`, `SOURCE/NAME` or `SOURCE/*`.
    #[serde(default)]
    tools: Vec<String>,
    /// Whether the agent's model is shown only the tools that it has searched for.
    #[serde(default)]
    tool_search: bool,
    /// The tools whose calls a person must approve.
    #[serde(default)]
    pub(super) approve: Vec<String>,
    /// Whom the agent may hand the chat to.
    #[serde(default)]
    handoffs: Vec<HandoffTarget>,
    /// How much of the chat the agent's model sees.
    pub(super) context: Option<ContextTable>,
    /// What follows the agent's last round of tool calls.
    after_tools: Option<AfterTools>,
    /// How a tool's result is written when it becomes the agent's message.
    result_format: Option<String>,
    /// A JSON Schema for the agent's answer, or the path of one.
    pub(super) output_schema: Option<OutputSchema>,
    /// How often the model is asked again when its answer does not fit that schema.
    max_repairs: Option<u32>,
    /// After this many turns in a row, someone else must speak.
    max_consecutive_turns: Option<u32>,
    /// The most replies with tool calls in one answer.
    max_tool_rounds: Option<u32>,
    /// The most rounds in a row in which a tool may fail.
    max_tool_failures: Option<u32>,
    /// The most rounds in a row that may make exactly the same call.
    max_repeated_calls: Option<u32>,
    /// The most calls of one reply that run at once.
    max_parallel_calls: Option<usize>,
    /// A tool's result is truncated if it is longer than this.
    max_tool_output: Option<Size>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Kind")]
pub(super) enum AgentKind {
    #[default]
    Assistant,
    Executor,
    Human,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Returns {
    Last,
    All,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a JSON Schema as a table, or the path of a .json file")]
#[schemars(rename = "Schema")]
pub(super) enum OutputSchema {
    File(PathBuf),
    Table(Map<String, Value>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a name, or a table of `to` and any of `tool`, `description` and `message`"
)]
#[schemars(rename = "Receiver")]
enum HandoffTarget {
    Name(String),
    Table { to: String, tool: Option<String>, description: Option<String>, message: Option<String> },
}

impl AgentTable {
    /// The tools that the table lists, and the one that an executor or a remote agent needs.
    pub(super) fn tool_references(&self) -> impl Iterator<Item = &str> {
        let mut references: Vec<_> = self.tools.iter().map(String::as_str).collect();
        if self.kind == AgentKind::Executor && !references.contains(&RUN_CODE) {
            references.push(RUN_CODE);
        }
        references.extend(self.a2a.as_deref());
        references.into_iter()
    }

    /// Whether the agent gets `[models.default]` if it names no model. An executor does not, so it
    /// writes code only if it is given a model by name.
    pub(super) fn uses_default_model(&self) -> bool {
        self.kind == AgentKind::Assistant
            && self.a2a.is_none()
            && (self.team.is_none() || self.report.is_some())
    }

    /// Refuses keys that do not go with the agent's kind, or with each other.
    pub(super) fn check_keys(&self, path: &ConfigPath) -> Result<(), TeamError> {
        let refuse_if = |is_wrong: bool, key: &str, reason: &str| {
            if is_wrong {
                return Err(TeamError::new(path.key(key), format!("`{key}` {reason}")));
            }
            Ok(())
        };
        if self.kind == AgentKind::Executor {
            refuse_if(self.plugin.is_some(), "plugin", r#"does not go with kind = "executor""#)?;
        } else {
            let reason = r#"goes only with kind = "executor""#;
            refuse_if(self.from.is_some(), "from", reason)?;
            refuse_if(self.max_attempts.is_some(), "max_attempts", reason)?;
        }
        let lacks_prompt = self.prompt_arguments.is_some() && self.prompt.is_none();
        refuse_if(lacks_prompt, "prompt_arguments", "goes only with `prompt`")?;
        let is_human = self.kind == AgentKind::Human;
        let not_for_human = r#"does not go with kind = "human""#;
        refuse_if(is_human && self.plugin.is_some(), "plugin", not_for_human)?;
        if self.a2a.is_some() {
            let has_other_keys = self.kind != AgentKind::Assistant
                || !self.tools.is_empty()
                || !self.instructions.is_empty()
                || self.plugin.is_some()
                || self.model.is_some();
            refuse_if(has_other_keys, "a2a", "goes only beside `name` and `description`")?;
        }
        if is_human {
            refuse_if(self.model.is_some(), "model", not_for_human)?;
            refuse_if(!self.tools.is_empty(), "tools", not_for_human)?;
            refuse_if(!self.handoffs.is_empty(), "handoffs", not_for_human)?;
        }
        Ok(())
    }

    /// Returns the member with only those settings that need nothing from outside this table.
    pub(super) fn member(&self) -> Member {
        let member = Member::new(&self.name)
            .with_description(&self.description)
            .with_instructions(&*self.instructions);
        let member = self.notes.iter().fold(member, Member::with_note);
        let member = if self.tool_search { member.with_tool_search() } else { member };
        let handoffs = self.handoffs.iter().map(HandoffTarget::build);
        handoffs
            .fold(member, Member::with_handoff)
            .maybe(self.report.as_deref(), Member::with_report)
            .maybe(self.after_tools, Member::after_tools)
            .maybe(self.result_format.as_ref(), Member::result_format)
            .maybe(self.max_repairs, Member::max_repairs)
            .maybe(self.max_consecutive_turns, Member::max_consecutive_turns)
            .maybe(self.max_tool_rounds, Member::max_tool_rounds)
            .maybe(self.max_tool_failures, Member::max_tool_failures)
            .maybe(self.max_repeated_calls, Member::max_repeated_calls)
            .maybe(self.max_parallel_calls, Member::max_parallel_calls)
            .maybe(self.max_tool_output.map(Size::bytes), Member::max_tool_output)
    }
}

impl HandoffTarget {
    fn build(&self) -> Handoff {
        match self {
            Self::Name(name) => Handoff::to(name),
            Self::Table { to, tool, description, message } => Handoff::to(to)
                .maybe(tool.as_ref(), Handoff::tool)
                .maybe(description.as_ref(), Handoff::description)
                .maybe(message.as_deref(), Handoff::message),
        }
    }
}
