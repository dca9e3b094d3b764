//! An agent or a team as a tool.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Call, Caller, ToolOutput, ToolSpec};
use crate::{
    Content, Member, Mistake, Team, TurnError,
    journal::Visit,
    run::{Chat, Minutes},
};

/// A member that is given tasks in private, by whoever has it as a tool. It remembers the earlier
/// tasks of that caller, and its [answer](crate::Outcome::answer) is the result.
#[derive(Clone, Debug)]
#[must_use]
pub struct Subagent {
    pub(crate) team: Team,
    pub(crate) spec: ToolSpec,
    returns_all: bool,
}

impl Subagent {
    /// The tool has the member's name and description.
    ///
    /// # Errors
    ///
    /// The first mistake in the member.
    pub fn new(member: Member) -> Result<Self, Mistake> {
        let task = json!({ "type": "string", "description": "What to do, with all that is needed for it: it does not see this chat." });
        let parameters = json!({ "properties": { "task": task }, "required": ["task"] });
        let spec = ToolSpec::new(member.name(), member.description(), parameters);
        let inner = member.team.clone().filter(|_| member.report.is_none());
        let alone = Team::builder(member.name()).member(member).max_turns(1).build()?;
        Ok(Self { team: inner.unwrap_or(alone), spec, returns_all: false })
    }

    /// Makes the result all the messages of its team, each under its speaker's name.
    pub fn returning_all(self) -> Self {
        Self { returns_all: true, ..self }
    }
}

impl Caller {
    /// Holds the subagent's chat. A call that is made again finds that chat where it was.
    pub(super) async fn delegate(
        &self,
        subagent: &Subagent,
        call: &Call<'_>,
        attempt: u32,
        arguments: &Value,
    ) -> Result<ToolOutput, TurnError> {
        let (name, task) =
            (subagent.spec.name(), Content::from(arguments["task"].as_str().unwrap_or_default()));
        let (key, earlier) =
            (call.key.child(attempt).team(name), self.visits().nests.get(name).cloned());
        let minutes = Minutes::of_task(key.clone(), earlier.as_deref(), task.clone(), call.shared);
        let (minutes, stop) = Chat::convene(&self.room, &subagent.team, minutes).await?;

        let output = match minutes.said() {
            [] => ToolOutput::error(format!("`{name}` gave no answer: {}", stop.detail)),
            [.., last] if last.is_empty_reply && !subagent.returns_all => {
                ToolOutput::error(format!("`{name}` gave an empty answer."))
            }
            _ if !subagent.returns_all => {
                let answer = minutes.answer(&subagent.team.0.provenance.stop_words);
                ToolOutput::ok(answer.cloned().unwrap_or_default())
            }
            all => {
                let lines: Vec<_> = all
                    .iter()
                    .map(|message| format!("{}: {}", message.source, message.content))
                    .collect();
                ToolOutput::ok(lines.join("\n\n"))
            }
        };
        let shared = minutes.shared.changes.clone();
        let mut visits = self.visits();
        visits.nests.insert(name.into(), Arc::new(minutes.into_private_nest()));
        visits.made.push(Visit { name: name.into(), key, task });
        Ok(ToolOutput { shared, ..output })
    }
}
