//! Maps the names that one team's JSON uses to the names in its team file.
//!
//! AutoGen lets an agent be called `user`, and lets a handoff go to any name. A team file allows
//! neither, so every reference to an agent goes through here.

use std::collections::BTreeSet;

use crate::json::{Node, Result};

/// The source of the task, in AutoGen and here.
pub(crate) const USER: &str = "user";
/// The new name of an agent that is called [`USER`] in the JSON.
pub(crate) const RENAMED_USER: &str = "User";

#[derive(Default)]
pub(crate) struct Participants {
    /// The participants' names in the JSON.
    pub(crate) json_names: BTreeSet<String>,
    /// The new names of all whose messages the chat can hold, including agents of inner teams.
    pub(crate) speakers: BTreeSet<String>,
}

impl Participants {
    /// Returns the team file's name for the agent that the JSON calls `name`.
    pub(crate) fn agent_name<'a>(&self, name: &'a str) -> &'a str {
        if name == USER && self.json_names.contains(USER) { RENAMED_USER } else { name }
    }

    /// Returns the team file's name for the target of a handoff. In AutoGen any unknown name stands
    /// for whoever is outside the team, and here that is `user`.
    pub(crate) fn handoff_target<'a>(&self, target: &Node<'a>) -> Result<&'a str> {
        let name = target.text()?;
        if name == USER || self.json_names.contains(name) {
            return Ok(self.agent_name(name));
        }
        target.warn(
            format!("`{name}` is no agent of this team, so a handoff to it goes to the user"),
            "name an agent, or `user`",
        );
        Ok(USER)
    }

    /// Returns the team file's names for the source of a message. If an agent is called `user`, that
    /// source means both the task and the agent.
    pub(crate) fn message_sources<'a>(&self, name: &'a str) -> Vec<&'a str> {
        let renamed = self.agent_name(name);
        if renamed == name { vec![name] } else { vec![name, renamed] }
    }
}
