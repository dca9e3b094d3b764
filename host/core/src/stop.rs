//! When a chat should end.

mod watch;

use std::time::Duration;

pub(crate) use watch::Facts;

use crate::{Cost, Mistake, Place};

/// A reason to end a run. Conditions are checked after whole turns, and one that has held stays held.
#[derive(Clone, Debug, PartialEq)]
pub struct StopCondition {
    rule: Rule,
    from: Option<Vec<String>>,
}

/// What a team's conditions may name, its inner teams' included.
pub(crate) struct Names<'a> {
    pub(crate) speakers: Vec<&'a str>,
    pub(crate) tools: Vec<&'a str>,
    pub(crate) receivers: Vec<&'a str>,
    /// A model that has no price.
    pub(crate) unpriced: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Text(String),
    Marker(String),
    Messages(u32),
    Tokens(Counted, u64),
    Cost(Cost),
    Timeout(Duration),
    Source(Vec<String>),
    Reply,
    Handoff(String),
    Tool(String),
    Call(String),
    Any(Vec<StopCondition>),
    All(Vec<StopCondition>),
}

/// Which tokens a budget counts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Counted {
    All,
    Input,
    Output,
}

impl Counted {
    fn key(self) -> &'static str {
        match self {
            Self::All => "tokens",
            Self::Input => "input_tokens",
            Self::Output => "output_tokens",
        }
    }
}

impl StopCondition {
    /// A member's message contains this text. The task does not count.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Rule::Text(text.into()))
    }

    /// This is the whole last line of a member's message, but for Markdown emphasis and closing
    /// punctuation. A question mark is not ignored.
    pub fn marker(marker: impl Into<String>) -> Self {
        Self::new(Rule::Marker(marker.into()))
    }

    /// The chat has this many messages, the task included.
    pub fn messages(count: u32) -> Self {
        Self::new(Rule::Messages(count))
    }

    /// Model calls, the selector's included, have used this many tokens.
    pub fn tokens(count: u64) -> Self {
        Self::new(Rule::Tokens(Counted::All, count))
    }

    /// Model calls have been sent this many tokens.
    pub fn input_tokens(count: u64) -> Self {
        Self::new(Rule::Tokens(Counted::Input, count))
    }

    /// Model calls have written this many tokens.
    pub fn output_tokens(count: u64) -> Self {
        Self::new(Rule::Tokens(Counted::Output, count))
    }

    /// Model calls have cost this much. Every model must have a [`Price`](crate::Price), as the
    /// well-known ones do by default.
    pub fn cost(amount: f64) -> Self {
        Self::new(Rule::Cost(amount.into()))
    }

    /// The run has lasted this long. Only this condition cuts a turn short.
    pub fn timeout(duration: Duration) -> Self {
        Self::new(Rule::Timeout(duration))
    }

    /// One of these members has spoken.
    pub fn source(members: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Rule::Source(members.into_iter().map(Into::into).collect()))
    }

    /// A member has ended a turn in words, and not on a tool's result or a handoff.
    pub fn reply() -> Self {
        Self::new(Rule::Reply)
    }

    /// A member has handed the chat to this receiver.
    pub fn handoff(receiver: impl Into<String>) -> Self {
        Self::new(Rule::Handoff(receiver.into()))
    }

    /// This tool has run without error.
    pub fn tool(name: impl Into<String>) -> Self {
        Self::new(Rule::Tool(name.into()))
    }

    /// This tool has been called, even if the call failed or was refused.
    pub fn call(name: impl Into<String>) -> Self {
        Self::new(Rule::Call(name.into()))
    }

    /// One of these has held.
    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Rule::Any(conditions.into_iter().collect()))
    }

    /// Each of these has held, not necessarily in the same turn.
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Rule::All(conditions.into_iter().collect()))
    }

    fn new(rule: Rule) -> Self {
        Self { rule, from: None }
    }

    /// Limits a [`text`](Self::text), [`marker`](Self::marker) or [`reply`](Self::reply) to these
    /// members.
    #[must_use]
    pub fn only_from(mut self, members: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.from = Some(members.into_iter().map(Into::into).collect());
        self
    }

    /// Whether it is sure to hold in the end.
    pub(crate) fn is_bound(&self, spends_tokens: bool, spends_money: bool) -> bool {
        let is_bound = |inner: &Self| inner.is_bound(spends_tokens, spends_money);
        match &self.rule {
            Rule::Messages(_) | Rule::Timeout(_) => true,
            Rule::Tokens(..) => spends_tokens,
            Rule::Cost(_) => spends_money,
            Rule::Any(conditions) => conditions.iter().any(is_bound),
            Rule::All(conditions) => conditions.iter().all(is_bound),
            _ => false,
        }
    }

    /// Whether any part of it is about a handoff to this receiver.
    pub(crate) fn catches(&self, receiver: &str) -> bool {
        match &self.rule {
            Rule::Handoff(name) => name == receiver,
            Rule::Any(conditions) | Rule::All(conditions) => {
                conditions.iter().any(|inner| inner.catches(receiver))
            }
            _ => false,
        }
    }

    /// Refuses a condition that could never hold, or always would.
    pub(crate) fn check(&self, place: &Place, names: &Names) -> Result<(), Mistake> {
        let Names { speakers: members, tools, receivers, unpriced } = names;
        let known = |key: &'static str, names: &[String], what: &str, known: &[&str]| match names
            .iter()
            .find(|name| !known.contains(&name.as_str()))
        {
            Some(name) => Err(Mistake::unknown(place.key(key), what, name, known.iter().copied())),
            None if names.is_empty() => {
                Err(Mistake::new(place.key(key), format!("`{key}` names no {what}")))
            }
            None => Ok(()),
        };
        let refuse = |key: &'static str, why: &str| {
            Err(Mistake::new(place.key(key), format!("`{key}` {why}")))
        };
        let each = |key: &'static str, conditions: &[Self]| {
            if conditions.is_empty() {
                return refuse(key, "needs at least one condition");
            }
            let mut conditions = conditions.iter().enumerate();
            conditions
                .try_for_each(|(index, inner)| inner.check(&place.key(key).index(index), names))
        };
        match (&self.from, &self.rule) {
            (Some(from), Rule::Text(_) | Rule::Marker(_)) => known("from", from, "agent", members)?,
            (Some(from), Rule::Reply) => known("reply", from, "agent", members)?,
            (Some(_), _) => return refuse("from", "goes only beside `text` or `marker`"),
            (None, _) => {}
        }
        match &self.rule {
            Rule::Text(text) if text.trim().is_empty() => refuse("text", "is empty"),
            Rule::Marker(marker) if watch::bare(marker).is_empty() => {
                refuse("marker", "needs a word")
            }
            Rule::Marker(marker) if marker.trim().contains('\n') => {
                refuse("marker", "must be one line")
            }
            Rule::Messages(0) => refuse("messages", "must be at least 1"),
            Rule::Tokens(counted, 0) => refuse(counted.key(), "must be at least 1"),
            Rule::Cost(Cost(0)) => refuse("cost", "must be more than 0"),
            Rule::Cost(_) => unpriced.map_or(Ok(()), |model| {
                Err(Mistake::new(place.key("cost"), format!("`cost` cannot be counted, since {model} has no price"))
                    .or_hint("give it one for a million tokens, as in price = { input = 0.15, output = 0.6 }"))
            }),
            Rule::Handoff(name) => {
                known("handoff", std::slice::from_ref(name), "handoff to", receivers)
            }
            Rule::Source(names) => known("source", names, "agent", members),
            Rule::Tool(name) => known("tool", std::slice::from_ref(name), "tool", tools),
            Rule::Call(name) => known("call", std::slice::from_ref(name), "tool", tools),
            Rule::Any(conditions) => each("any", conditions),
            Rule::All(conditions) => each("all", conditions),
            _ => Ok(()),
        }
    }
}
