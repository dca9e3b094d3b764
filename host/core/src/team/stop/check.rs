//! Refuses a stop condition with an unknown name, an empty text or a count of zero.

use std::slice;

use super::{Rule, StopCondition};
use crate::types::{ConfigPath, Cost, TeamError, strip_emphasis};

/// What a team's conditions may refer to, its inner teams included.
#[derive(Default)]
pub(in crate::team) struct KnownNames<'a> {
    pub(in crate::team) speakers: Vec<&'a str>,
    pub(in crate::team) tools: Vec<&'a str>,
    pub(in crate::team) receivers: Vec<&'a str>,
    /// A model that has no price, if there is one.
    pub(in crate::team) unpriced_model: Option<&'a str>,
}

impl StopCondition {
    pub(in crate::team) fn check(
        &self,
        path: &ConfigPath,
        known: &KnownNames,
    ) -> Result<(), TeamError> {
        let refuse = |key, problem| Err(TeamError::of_key(path, key, problem));
        let agents = |key, names| check_names(path, key, "agent", names, &known.speakers);
        let tool = |key, name| check_names(path, key, "tool", slice::from_ref(name), &known.tools);
        if let Some(from) = &self.from {
            match self.rule {
                Rule::Text(_) | Rule::Marker(_) => agents("from", from)?,
                Rule::Reply => agents("reply", from)?,
                Rule::Messages(_)
                | Rule::Tokens(..)
                | Rule::Cost(_)
                | Rule::Timeout(_)
                | Rule::Source(_)
                | Rule::Handoff(_)
                | Rule::Tool(_)
                | Rule::Call(_)
                | Rule::Any(_)
                | Rule::All(_) => {
                    return refuse("from", "goes only beside `text`, `marker` or `reply`");
                }
            }
        }
        match &self.rule {
            Rule::Text(text) if text.trim().is_empty() => refuse("text", "is empty"),
            Rule::Marker(marker) if strip_emphasis(marker).is_empty() => {
                refuse("marker", "needs a word")
            }
            Rule::Marker(marker) if marker.trim().contains('\n') => {
                refuse("marker", "must be one line")
            }
            Rule::Messages(0) => refuse("messages", "must be at least 1"),
            Rule::Tokens(kind, 0) => refuse(kind.key(), "must be at least 1"),
            Rule::Cost(Cost(0)) => refuse("cost", "must be more than 0"),
            Rule::Cost(_) => check_prices(path, known),
            Rule::Handoff(name) => {
                check_names(path, "handoff", "handoff to", slice::from_ref(name), &known.receivers)
            }
            Rule::Source(names) => agents("source", names),
            Rule::Tool(name) => tool("tool", name),
            Rule::Call(name) => tool("call", name),
            Rule::Any(conditions) => check_each(path, "any", conditions, known),
            Rule::All(conditions) => check_each(path, "all", conditions, known),
            Rule::Text(_)
            | Rule::Marker(_)
            | Rule::Messages(_)
            | Rule::Tokens(..)
            | Rule::Timeout(_)
            | Rule::Reply => Ok(()),
        }
    }
}

fn check_names(
    path: &ConfigPath,
    key: &str,
    what: &str,
    names: &[String],
    known: &[&str],
) -> Result<(), TeamError> {
    if names.is_empty() {
        return Err(TeamError::of_key(path, key, format!("names no {what}")));
    }
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(TeamError::unknown(path.key(key), what, name, known.to_vec())),
        None => Ok(()),
    }
}

fn check_prices(path: &ConfigPath, known: &KnownNames) -> Result<(), TeamError> {
    let Some(model) = known.unpriced_model else { return Ok(()) };
    Err(TeamError::of_key(path, "cost", format!("cannot be counted, since {model} has no price"))
        .or_hint("give it one for a million tokens, as in price = { input = 0.15, output = 0.6 }"))
}

fn check_each(
    path: &ConfigPath,
    key: &str,
    conditions: &[StopCondition],
    known: &KnownNames,
) -> Result<(), TeamError> {
    if conditions.is_empty() {
        return Err(TeamError::of_key(path, key, "needs at least one condition"));
    }
    for (index, condition) in conditions.iter().enumerate() {
        condition.check(&path.key(key).index(index), known)?;
    }
    Ok(())
}
