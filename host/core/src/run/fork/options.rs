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
    pub(super) task: Option<String>,
    pub(super) message: Option<Content>,
    pub(super) speaker: Option<String>,
    pub(super) session: Option<String>,
    pub(super) for_task: TaskOptions,
}

impl ForkOptions {
    /// Keeps the turns before this one, and takes it afresh. Turns are counted from 1.
    pub fn at(turn: u32) -> Self {
        Self {
            turn,
            task: None,
            message: None,
            speaker: None,
            session: None,
            for_task: TaskOptions::default(),
        }
    }

    /// Replaces the text of the task. Only a fork at turn 1 can, since later turns answer that task.
    pub fn task(mut self, text: impl Into<String>) -> Self {
        self.task = Some(text.into());
        self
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
            .field("task", &self.task)
            .field("message", &self.message)
            .field("speaker", &self.speaker)
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
