//! An agent or a team as a tool.

use serde_json::json;

use super::{Member, Team};
use crate::types::{TeamError, ToolSpec};

const TASK: &str = "What to do, with all that is needed for it: it does not see this chat.";

/// A member that is given tasks in private, by whoever has it as a tool. It remembers the earlier
/// tasks of that caller, and its [answer](crate::run::Outcome::answer) is the result.
#[derive(Clone, Debug)]
#[must_use]
pub struct Subagent {
    pub(crate) team: Team,
    pub(crate) spec: ToolSpec,
    pub(crate) returns_all: bool,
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
        Ok(Self { team: inner.unwrap_or(alone), spec, returns_all: false })
    }

    /// Makes the result all the messages of its team, each under its speaker's name.
    pub fn returning_all(self) -> Self {
        Self { returns_all: true, ..self }
    }
}
