//! The variables of a team's instructions, which get their values when a run starts.
//!
//! Only a name that the team declares is replaced, so other braces in instructions are plain text.

use std::collections::BTreeMap;

use super::{Member, Team, TeamBuilder};
use crate::types::{
    ConfigPath, TeamError,
    text::{quoted, shorten, suggest},
};

/// Values by name.
pub(crate) type Variables = BTreeMap<String, String>;
/// Each variable's default, by its name. One with no default must be given.
pub(super) type Declared = BTreeMap<String, Option<String>>;

impl Team {
    /// The variables of its instructions that have no default, and that a run must therefore be given.
    pub fn required_variables(&self) -> impl Iterator<Item = &str> {
        self.0.variables.iter().filter(|(_, default)| default.is_none()).map(|(name, _)| &**name)
    }

    /// Fails if a name is not that of one of its variables.
    pub(crate) fn check_variable_names(&self, given: &Variables) -> Result<(), String> {
        let Some(unknown) = given.keys().find(|name| !self.0.variables.contains_key(*name)) else {
            return Ok(());
        };
        let hint = suggest(unknown, self.0.variables.keys().map(String::as_str));
        let hint = hint.as_deref().unwrap_or("it declares none under [variables]");
        Err(format!("the team has no variable `{}`; {hint}", shorten(unknown, 100)))
    }

    /// The value of each of its variables: the given one, or else its default.
    pub(crate) fn resolve_variables(&self, given: &Variables) -> Result<Variables, String> {
        let mut values = Variables::new();
        let mut missing = Vec::new();
        for (name, default) in &self.0.variables {
            match given.get(name).or(default.as_ref()) {
                Some(value) => _ = values.insert(name.clone(), value.clone()),
                None => missing.push(name),
            }
        }
        match missing[..] {
            [] => Ok(values),
            [name] => Err(format!("the run was given no value for the variable `{name}`")),
            _ => Err(format!("the run was given no values for the variables {}", quoted(missing))),
        }
    }
}

/// Replaces each `{NAME}` that has a value. A value is never searched for more names.
pub(super) fn fill(mut text: &str, values: &Variables) -> String {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once('{') {
        filled += before;
        let found = values.iter().find_map(|(name, value)| {
            Some((value.as_str(), after.strip_prefix(name.as_str())?.strip_prefix('}')?))
        });
        let (replacement, rest) = found.unwrap_or(("{", after));
        filled += replacement;
        text = rest;
    }
    filled + text
}

/// The variables of a team and of those inside it. The outer team's default takes priority.
pub(super) fn declared(team: &TeamBuilder) -> Result<Declared, TeamError> {
    for name in team.variables.keys() {
        let path = ConfigPath::top("variables").key(name);
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        {
            return Err(TeamError::new(path, "a variable's name has only letters, digits and `_`"));
        }
        let placeholder = format!("{{{name}}}");
        if !team.members.iter().any(|member| mentions(member, &placeholder)) {
            return Err(TeamError::new(
                path,
                format!("no agent's instructions have {placeholder}"),
            ));
        }
    }
    let inner = team.inner_teams().flat_map(|inner| inner.0.variables.clone());
    Ok(inner.chain(team.variables.clone()).collect())
}

fn mentions(member: &Member, placeholder: &str) -> bool {
    member.instructions().contains(placeholder)
        || member.inner_teams().flat_map(Team::members).any(|inner| mentions(inner, placeholder))
}
