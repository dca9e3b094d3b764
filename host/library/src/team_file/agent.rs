//! One `[[agents]]` or `[[subagents]]` table.

use std::{num::NonZeroU32, path::PathBuf};

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    code,
    values::{Maybe as _, Names, Size},
    view::Context,
};
use crate::{AfterTools, Handoff, Member, TeamError};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an [[agents]] table")]
pub(super) struct Agent {
    /// Any text but `user`.
    pub(super) name: String,
    /// What takes its turns.
    #[serde(default)]
    pub(super) kind: Kind,
    /// For an executor, whose blocks to run.
    pub(super) from: Option<Names>,
    /// For an executor, the scripts that its model may write in one turn.
    pub(super) max_attempts: Option<NonZeroU32>,
    /// Shown to whoever picks the next speaker.
    #[serde(default)]
    description: String,
    /// The system prompt.
    #[serde(default)]
    instructions: String,
    /// Facts that it is told after its instructions.
    #[serde(default)]
    notes: Vec<String>,
    /// The name of a `[models]` table.
    pub(super) model: Option<String>,
    /// An agent plugin that takes its turns.
    pub(super) plugin: Option<String>,
    /// A remote agent that takes its turns.
    pub(super) a2a: Option<String>,
    /// The file of a team that takes its turns.
    pub(super) team: Option<PathBuf>,
    /// With `team`, what its model is asked to make of that team's chat.
    pub(super) report: Option<String>,
    /// For a subagent, which of its messages the caller gets.
    pub(super) returns: Option<Returns>,
    /// As `NAME`, `SOURCE/NAME` or `SOURCE/*`.
    #[serde(default)]
    tools: Vec<String>,
    /// The tools whose calls wait for a yes.
    #[serde(default)]
    pub(super) approve: Vec<String>,
    /// Whom it may hand the chat to.
    #[serde(default)]
    handoffs: Vec<Receiver>,
    /// How much of the chat it sees.
    pub(super) context: Option<Context>,
    /// What follows its last round of tool calls.
    after_tools: Option<AfterTools>,
    /// How a result is written when it is the message.
    result_format: Option<String>,
    /// A JSON Schema for its answer, or the path of one.
    pub(super) output_schema: Option<Schema>,
    /// How often an answer that misfits that schema is asked for again.
    max_repairs: Option<u32>,
    /// After this many turns in a row, someone else must speak.
    max_consecutive_turns: Option<u32>,
    /// Replies with tool calls in one answer.
    max_tool_rounds: Option<u32>,
    /// Rounds in a row in which a tool may fail.
    max_tool_failures: Option<u32>,
    /// Rounds in a row that may make the very same call.
    max_repeated_calls: Option<u32>,
    /// Calls of one reply that run at once.
    max_parallel_calls: Option<usize>,
    /// A longer result is cut.
    max_tool_output: Option<Size>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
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
pub(super) enum Schema {
    File(PathBuf),
    Table(Map<String, Value>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a name, or a table of `to` and any of `tool`, `description` and `message`"
)]
enum Receiver {
    Name(String),
    Table { to: String, tool: Option<String>, description: Option<String>, message: Option<String> },
}

impl Agent {
    /// Those that it names, and the one through which an executor or a remote agent works.
    pub(super) fn tools(&self) -> impl Iterator<Item = &str> {
        let lacks_code =
            self.kind == Kind::Executor && self.tools.iter().all(|tool| tool != code::TOOL);
        self.tools
            .iter()
            .map(String::as_str)
            .chain(lacks_code.then_some(code::TOOL))
            .chain(self.a2a.as_deref())
    }

    pub(super) fn check_kind(&self, place: &ConfigPath) -> Result<(), TeamError> {
        const EXECUTOR: &str = r#"goes only with kind = "executor""#;
        const HUMAN: &str = r#"does not go with kind = "human""#;
        let (is_executor, is_human) = (self.kind == Kind::Executor, self.kind == Kind::Human);
        let is_bare = self.kind == Kind::Assistant
            && self.tools.is_empty()
            && self.instructions.is_empty()
            && self.plugin.is_none()
            && self.model.is_none();
        let clashes = [
            ("from", self.from.is_some() && !is_executor, EXECUTOR),
            ("max_attempts", self.max_attempts.is_some() && !is_executor, EXECUTOR),
            (
                "plugin",
                self.plugin.is_some() && is_executor,
                r#"does not go with kind = "executor""#,
            ),
            ("plugin", self.plugin.is_some() && is_human, HUMAN),
            ("a2a", self.a2a.is_some() && !is_bare, "goes only beside `name` and `description`"),
            ("model", self.model.is_some() && is_human, HUMAN),
            ("tools", !self.tools.is_empty() && is_human, HUMAN),
            ("handoffs", !self.handoffs.is_empty() && is_human, HUMAN),
        ];
        let clash = clashes.into_iter().find(|(_, clashes, _)| *clashes);
        clash.map_or(Ok(()), |(key, _, fault)| {
            Err(TeamError::new(place.key(key), format!("`{key}` {fault}")))
        })
    }

    /// The member, with all that needs nothing from outside this table.
    pub(super) fn member(&self) -> Member {
        let member = Member::new(&self.name)
            .with_description(&self.description)
            .with_instructions(&*self.instructions);
        let member = self.notes.iter().fold(member, Member::with_note);
        let member = self.handoffs.iter().map(Receiver::handoff).fold(member, Member::with_handoff);
        member
            .maybe(self.report.as_deref(), Member::with_report)
            .maybe(self.after_tools, Member::after_tools)
            .maybe(self.result_format.as_ref(), Member::result_format)
            .maybe(self.max_repairs, Member::max_repairs)
            .maybe(self.max_consecutive_turns, Member::max_consecutive_turns)
            .maybe(self.max_tool_rounds, Member::max_tool_rounds)
            .maybe(self.max_tool_failures, Member::max_tool_failures)
            .maybe(self.max_repeated_calls, Member::max_repeated_calls)
            .maybe(self.max_parallel_calls, Member::max_parallel_calls)
            .maybe(self.max_tool_output.map(|size| size.0), Member::max_tool_output)
    }
}

impl Receiver {
    fn handoff(&self) -> Handoff {
        match self {
            Self::Name(name) => Handoff::to(name),
            Self::Table { to, tool, description, message } => Handoff::to(to)
                .maybe(tool.as_ref(), Handoff::tool)
                .maybe(description.as_ref(), Handoff::description)
                .maybe(message.as_deref(), Handoff::message),
        }
    }
}
