//! An agent or a team as a tool.

use std::num::NonZeroUsize;

use serde_json::json;

use super::{Member, Team};
use crate::types::{TeamError, ToolSpec};

const TASK: &str = "What to do, with all that is needed for it: it does not see this chat.";
const TASKS: &str = "Each task is done separately, and must hold all that is needed for it: it sees \
                     neither this chat nor the other tasks. The results come in the same order.";
/// The most tasks in one call.
const MAX_TASKS: u32 = 100;

/// A member that is given tasks in private, by whoever has it as a tool. It remembers the earlier
/// tasks of that caller, and its [answer](crate::run::Outcome::answer) is the result.
#[derive(Clone, Debug)]
#[must_use]
pub struct Subagent {
    pub(crate) team: Team,
    pub(crate) spec: ToolSpec,
    pub(crate) returns_all: bool,
    /// If it takes a list of tasks, how many of them run at once.
    pub(crate) fan_out: Option<NonZeroUsize>,
}

impl Subagent {
    /// The tool has the member's name and description.
    ///
    /// # Errors
    ///
    /// The first problem in the member's description.
    pub fn new(member: Member) -> Result<Self, TeamError> {
        let task = json!({ "type": "string", "description": TASK });
        let parameters = json!({ "properties": { "task": task }, "required": ["task"] });
        let spec = ToolSpec::new(member.name(), member.description(), parameters);
        let inner = member.public_team().cloned();
        let alone = Team::builder(member.name()).member(member).max_turns(1).build()?;
        Ok(Self { team: inner.unwrap_or(alone), spec, returns_all: false, fan_out: None })
    }

    /// Makes the result all the messages of its team, each under its speaker's name.
    pub fn returning_all(self) -> Self {
        Self { returns_all: true, ..self }
    }

    /// Makes the tool take a list of up to 100 tasks, of which `at_once` run at a time. Each has a
    /// new chat, which is not remembered. The result is a JSON list in the order of the tasks.
    ///
    /// A subagent that [uses the workspace](Team::uses_workspace) does one task at a time.
    pub fn fanning_out(self, at_once: NonZeroUsize) -> Self {
        let tasks = json!({
            "type": "array",
            "items": { "type": "string" },
            "minItems": 1,
            "maxItems": MAX_TASKS,
            "description": TASKS,
        });
        let parameters = json!({ "properties": { "tasks": tasks }, "required": ["tasks"] });
        let spec = ToolSpec::new(self.spec.name(), self.spec.description(), parameters);
        Self { spec, fan_out: Some(at_once), ..self }
    }
}
