//! How to fork a run.

use std::fmt;

use crate::{
    run::options::{TaskOptions, task_setters},
    types::Content,
};

/// Where a fork starts, and what is to be different.
///
/// ```
/// # use folkmoot_core::run::ForkOptions;
/// let again = ForkOptions::at(3).say("Mind the budget.").speaker("Critic");
/// ```
#[must_use]
pub struct ForkOptions {
    pub(super) turn: u32,
    pub(super) message: Option<Content>,
    pub(super) speaker: Option<String>,
    pub(super) session: Option<String>,
    pub(super) for_task: TaskOptions,
}

impl ForkOptions {
    /// Keeps the turns before this one, and takes it afresh. Turns are counted from 1.
    pub fn at(turn: u32) -> Self {
        Self { turn, message: None, speaker: None, session: None, for_task: TaskOptions::default() }
    }

    /// Adds a message from the user before that turn.
    pub fn say(mut self, message: impl Into<Content>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// Gives that turn to this member, without asking the selectors.
    pub fn speaker(mut self, member: impl Into<String>) -> Self {
        self.speaker = Some(member.into());
        self
    }

    /// Begins a new session with the fork, so that later runs can carry its conversation on.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.session = Some(id.into());
        self
    }

    task_setters!();
}

impl fmt::Debug for ForkOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ForkOptions")
            .field("turn", &self.turn)
            .field("message", &self.message)
            .field("speaker", &self.speaker)
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
