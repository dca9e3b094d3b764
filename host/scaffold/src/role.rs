//! The roles that a new project can start with.

/// What a plugin does in a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Provides functions for agents to call.
    Tool,
    /// Chooses who speaks next.
    Selector,
    /// Takes a member's turns.
    Agent,
    /// Watches turns and calls, and may change or stop them.
    Hook,
}

impl Role {
    /// Every role that has a template.
    pub const ALL: [Self; 4] = [Self::Tool, Self::Selector, Self::Agent, Self::Hook];

    /// The role's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Selector => "selector",
            Self::Agent => "agent",
            Self::Hook => "hook",
        }
    }

    /// Returns the roles' names as a JSON array, which is valid Python and JavaScript too.
    pub(crate) fn to_json(roles: &[Self]) -> serde_json::Value {
        roles.iter().map(|role| role.name()).collect()
    }

    /// Returns the roles whose names appear as words in the text.
    pub(crate) fn named_in(text: &str) -> Vec<Self> {
        let is_named = |role: &Self| text.split_whitespace().any(|word| word == role.name());
        Self::ALL.into_iter().filter(is_named).collect()
    }
}
