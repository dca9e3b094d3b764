//! What roles are told about a team's members.

use std::{fmt, sync::Arc};

use super::{Content, ToolSpec};

/// A member of a team, as agents, selectors and hooks see it.
#[derive(Clone, Debug)]
pub struct MemberInfo {
    pub(crate) name: Arc<str>,
    pub(crate) description: Arc<str>,
    pub(crate) instructions: Content,
    pub(crate) tools: Arc<[ToolSpec]>,
    pub(crate) has_model: bool,
    pub(crate) after_tools: Option<AfterTools>,
}

impl MemberInfo {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a selector is told about it.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Its system prompt, including its notes and those of its tools.
    pub fn instructions(&self) -> &str {
        self.instructions.text()
    }

    /// Its tools, subagents and handoffs.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    /// Whether it has a model to ask.
    pub fn has_model(&self) -> bool {
        self.has_model
    }
}

/// What follows a member's last round of tool calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AfterTools {
    /// The results are the turn's message.
    Result,
    /// The model is asked once more, and may call no tool.
    Reflect,
}

/// Who sends a request to a model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Requester {
    /// The member of this name.
    Member(Arc<str>),
    /// The selector of this name.
    Selector(Arc<str>),
}

impl Requester {
    /// The name of the [`ModelSelector`](crate::builtin::ModelSelector).
    pub const MODEL_SELECTOR: &str = "model";

    /// The member's name, or `None` for a selector.
    pub fn member(&self) -> Option<&str> {
        match self {
            Self::Member(name) => Some(name),
            Self::Selector(_) => None,
        }
    }

    /// The selector's name, or `None` for a member.
    pub fn selector(&self) -> Option<&str> {
        match self {
            Self::Member(_) => None,
            Self::Selector(name) => Some(name),
        }
    }
}

/// A member's name, `the selector` for the model selector, or else ``the selector `NAME` ``.
impl fmt::Display for Requester {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Member(name) => formatter.write_str(name),
            Self::Selector(name) if **name == *Self::MODEL_SELECTOR => {
                formatter.write_str("the selector")
            }
            Self::Selector(name) => write!(formatter, "the selector `{name}`"),
        }
    }
}
