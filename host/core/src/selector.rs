//! The selector role: who speaks next.

mod chain;
mod eligible;
mod model;
mod names;
mod random;

use std::sync::Arc;

use async_trait::async_trait;

pub(crate) use chain::{Decision, choose, would_end};
pub use model::ModelSelector;
pub(crate) use names::{fold, mentioned};
pub use random::RandomSelector;

use crate::{Context, TurnError, run::Part};

/// Chooses who speaks next.
///
/// A team asks its selectors in order until one decides. If none does, the next candidate in the
/// team's order speaks, so a team with no selector is a round robin.
#[async_trait]
pub trait Selector: Send + Sync {
    /// Its name in events.
    fn name(&self) -> &str;

    /// Decides, or leaves the choice to the next selector.
    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError>;

    /// Whether it ever answers [`Choice::End`]. If so, it is asked once more when the turns have
    /// run out, so that a chat that finished on its last turn counts as complete.
    fn may_end(&self) -> bool {
        true
    }
}

#[async_trait]
impl<S: Selector + ?Sized> Selector for Arc<S> {
    fn name(&self) -> &str {
        S::name(self)
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        S::select(self, selection).await
    }

    fn may_end(&self) -> bool {
        S::may_end(self)
    }
}

/// A selector's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// These candidates speak, side by side if there are several.
    Speak(Vec<String>),
    /// The next selector chooses among these.
    Narrow(Vec<String>),
    /// The next selector chooses.
    Defer,
    /// The chat is complete.
    End,
}

impl Choice {
    /// This one candidate speaks.
    pub fn speaker(name: impl Into<String>) -> Self {
        Self::Speak(vec![name.into()])
    }
}

/// The question put to a selector.
pub struct Selection {
    context: Context,
    candidates: Vec<Arc<str>>,
    reason: Option<String>,
    /// Empty before a team's first turn. An inner team's may be that of its last chat.
    pub(crate) last_turn: Arc<[Part]>,
    /// Whether this chat has had no turn yet.
    pub(crate) is_opening: bool,
}

impl Selection {
    /// The members who may speak now, in the team's order. There is at least one.
    pub fn candidates(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.candidates.iter().map(|name| &**name)
    }

    /// The transcript, state and log.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The same, to change the state or take a step.
    pub fn context_mut(&mut self) -> &mut Context {
        &mut self.context
    }

    /// Gives the reason for the coming choice, for the run's events.
    pub fn explain(&mut self, reason: &str) {
        let reason = self.context.recorder().secrets().scrub(reason);
        self.reason = Some(crate::text::shorten(&reason, 1000).into_owned());
    }
}
