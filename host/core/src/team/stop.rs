//! When a chat should end.
//!
//! To add a kind of condition:
//!
//! 1. Add a [`Rule`] and its constructor here. The compiler then points to each `match` to extend.
//! 2. In `stop/check.rs`, refuse values that make no sense, and say whether it takes `from`.
//! 3. In `stop/evaluate.rs`, say when it holds, and which `StopKind` it reports.
//! 4. Test it in `tests/turn_loop/stopping.rs`.
//! 5. Give it a key in the library's `team_file/stop.rs`, and a row in `docs/reference/team-file.md`.
//!    `host/cli/tests/e2e/team_file.rs` tests the keys' errors.

mod check;
mod evaluate;

use std::time::Duration;

pub(super) use check::KnownNames;
pub(crate) use evaluate::StopInput;

use crate::types::Cost;

/// A reason to end a run. Conditions are checked after whole turns, and one that has held stays held.
///
/// A condition on messages sees every message that ends a turn, and never the task. That includes a
/// person's answer to a handoff, and the note that Folkmoot writes for a member whose turn failed.
///
/// ```
/// # use folkmoot_core::team::StopCondition;
/// let approved = StopCondition::marker("APPROVED").only_from(["Critic"]);
/// let stop = StopCondition::any([approved, StopCondition::tokens(50_000)]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct StopCondition {
    rule: Rule,
    from: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Text(String),
    Marker(String),
    Messages(u32),
    Tokens(TokenKind, u64),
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
enum TokenKind {
    All,
    Input,
    Output,
}

impl TokenKind {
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

    /// The last line of a member's message is exactly this marker. Markdown emphasis and closing
    /// punctuation are ignored, but a question mark is not.
    pub fn marker(marker: impl Into<String>) -> Self {
        Self::new(Rule::Marker(marker.into()))
    }

    /// The chat has this many messages, the task included.
    pub fn messages(count: u32) -> Self {
        Self::new(Rule::Messages(count))
    }

    /// Model calls, the selector's included, have used this many tokens.
    pub fn tokens(count: u64) -> Self {
        Self::new(Rule::Tokens(TokenKind::All, count))
    }

    /// Model calls have been sent this many tokens.
    pub fn input_tokens(count: u64) -> Self {
        Self::new(Rule::Tokens(TokenKind::Input, count))
    }

    /// Model calls have written this many tokens.
    pub fn output_tokens(count: u64) -> Self {
        Self::new(Rule::Tokens(TokenKind::Output, count))
    }

    /// Model calls have cost this much. Every model must have a [`Price`](crate::types::Price), as the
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

    /// A member has ended a turn with text, and not on a tool's result or a handoff.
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

    /// Whether it holds sooner or later in every run. A team without such a condition gets a limit
    /// on turns.
    pub(super) fn is_sure_to_hold(&self, spends_tokens: bool, spends_money: bool) -> bool {
        let is_sure = |inner: &Self| inner.is_sure_to_hold(spends_tokens, spends_money);
        match &self.rule {
            Rule::Messages(_) | Rule::Timeout(_) => true,
            Rule::Tokens(..) => spends_tokens,
            Rule::Cost(_) => spends_money,
            Rule::Any(conditions) => conditions.iter().any(is_sure),
            Rule::All(conditions) => conditions.iter().all(is_sure),
            Rule::Text(_)
            | Rule::Marker(_)
            | Rule::Source(_)
            | Rule::Reply
            | Rule::Handoff(_)
            | Rule::Tool(_)
            | Rule::Call(_) => false,
        }
    }

    /// Whether any part of it is about a handoff to this receiver.
    pub(super) fn has_handoff_to(&self, receiver: &str) -> bool {
        self.leaves().iter().any(|leaf| matches!(&leaf.rule, Rule::Handoff(to) if to == receiver))
    }

    /// The texts and markers that it looks for.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.leaves().into_iter().filter_map(|leaf| match &leaf.rule {
            Rule::Text(word) | Rule::Marker(word) => Some(word.as_str()),
            _ => None,
        })
    }

    /// The conditions in it that are not `any` or `all`, depth first. Checkpoints hold their indexes.
    fn leaves(&self) -> Vec<&Self> {
        match &self.rule {
            Rule::Any(conditions) | Rule::All(conditions) => {
                conditions.iter().flat_map(Self::leaves).collect()
            }
            _ => vec![self],
        }
    }
}
