//! The trait of whatever gives runs' turns to workers.

use std::time::Duration;

use async_trait::async_trait;

/// How long to wait for a scheduler, and for workers to end a cancelled run.
pub(super) const SCHEDULER_TIMEOUT: Duration = Duration::from_secs(5);

/// Decides which worker takes a run's next turn.
#[async_trait]
pub trait Scheduler: Send + Sync {
    /// Asks the workers to continue a run from the end of its journal.
    async fn submit(&self, run: &str, submission: Submission) -> Result<(), SchedulerError>;

    /// Asks the workers to end the run at once.
    async fn cancel(&self, run: &str) -> Result<(), SchedulerError>;

    /// Asks the workers to end the run when its turn is over.
    async fn stop(&self, run: &str) -> Result<(), SchedulerError>;

    /// Why no worker will be given the run again, if that is known to be so.
    async fn why_abandoned(&self, run: &str) -> Option<String>;
}

/// Why a run is submitted.
#[derive(Clone, Copy, Debug)]
pub enum Submission {
    /// It has just been stored. A run that was deleted may have had the same id.
    New,
    /// It is resumed.
    Resumed {
        /// As in [`ResumeOptions`](super::ResumeOptions).
        accepts_changes: bool,
    },
}

/// Why a [`Scheduler`] could not do what was asked. Its text is meant for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SchedulerError(String);

impl SchedulerError {
    /// An error with this cause.
    pub fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
