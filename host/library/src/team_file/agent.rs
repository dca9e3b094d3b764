//! One `[[agents]]` or `[[subagents]]` table.

use std::{num::NonZeroU32, path::PathBuf};

use folkmoot_core::Place;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    code,
    values::{Maybe as _, Names, Size},
    view::Context,
};
use crate::{AfterTools, Handoff, Member, Mistake};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[agents]] table")]
pub(super) struct Agent {
    pub(super) name: String,
    #[serde(default)]
    pub(super) kind: Kind,
    pub(super) from: Option<Names>,
    pub(super) max_attempts: Option<NonZeroU32>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    instructions: String,
    #[serde(default)]
    notes: Vec<String>,
    pub(super) model: Option<String>,
    pub(super) plugin: Option<String>,
    pub(super) a2a: Option<String>,
    pub(super) team: Option<PathBuf>,
    pub(super) report: Option<String>,
    pub(super) returns: Option<Returns>,
    #[serde(default)]
    tools: Vec<String>,
    #[serde(default)]
    approve: Vec<String>,
    #[serde(default)]
    handoffs: Vec<Receiver>,
    pub(super) context: Option<Context>,
    after_tools: Option<AfterTools>,
    result_format: Option<String>,
    pub(super) output_schema: Option<Schema>,
    max_repairs: Option<u32>,
    max_consecutive_turns: Option<u32>,
    max_tool_rounds: Option<u32>,
    max_tool_failures: Option<u32>,
    max_repeated_calls: Option<u32>,
    max_parallel_calls: Option<usize>,
    max_tool_output: Option<Size>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    #[default]
    Assistant,
    Executor,
    Human,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Returns {
    Last,
    All,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a JSON Schema as a table, or the path of a .json file")]
pub(super) enum Schema {
    File(PathBuf),
    Table(Map<String, Value>),
}

#[derive(Deserialize)]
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

    pub(super) fn check_kind(&self, place: &Place) -> Result<(), Mistake> {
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
            Err(Mistake::new(place.key(key), format!("`{key}` {fault}")))
        })
    }

    /// The member, with all that needs nothing from outside this table.
    pub(super) fn member(&self) -> Member {
        let member = Member::new(&self.name)
            .with_description(&self.description)
            .with_instructions(&*self.instructions);
        let member = self.notes.iter().fold(member, Member::with_note);
        let member = self.approve.iter().fold(member, Member::with_approval);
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
            .maybe(
                self.max_tool_output.map(|size| size.0.try_into().unwrap_or(usize::MAX)),
                Member::max_tool_output,
            )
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
