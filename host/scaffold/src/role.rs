use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::embedded;

/// The name of the world that [`write_world`] writes.
pub(crate) const WORLD: &str = "guest";

/// What a plugin does in a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It has functions for agents to call.
    Tool,
    /// It chooses who speaks.
    Selector,
    /// It takes a member's turns.
    Agent,
}

impl Role {
    /// Every role that there is a template for.
    pub const ALL: [Self; 3] = [Self::Tool, Self::Selector, Self::Agent];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Selector => "selector",
            Self::Agent => "agent",
        }
    }

    /// Their names as a list in JSON, which is also Python and JavaScript.
    pub(crate) fn list(roles: &[Self]) -> serde_json::Value {
        roles.iter().map(|role| role.name()).collect()
    }

    /// The roles that are among the words of a text.
    pub(crate) fn named_in(text: &str) -> Vec<Self> {
        let is_named = |role: &Self| text.split_whitespace().any(|word| word == role.name());
        Self::ALL.into_iter().filter(is_named).collect()
    }
}

/// Writes the WIT with a world of these roles and no others, so that a team which wants another
/// from the plugin is refused before it runs. `hint` says how a plugin gets a role.
pub(crate) fn write_world(
    scratch: &Path,
    roles: &[Role],
    imports: &[&str],
    hint: &str,
) -> Result<PathBuf> {
    ensure!(!roles.is_empty(), "it has no tool, selector or agent\nhint: {hint}");
    let folder = scratch.join("wit");
    embedded::unpack("wit", &folder)?;
    let imports = imports.iter().map(|interface| format!("  import {interface};\n"));
    let includes = roles.iter().map(|role| format!("  include {}-plugin;\n", role.name()));
    let items: String = imports.chain(includes).collect();
    embedded::write(&folder.join("guest.wit"), format!("world {WORLD} {{\n{items}}}\n"))?;
    Ok(folder)
}
