//! The journal: a run's only state, and the store that keeps it.

mod key;
mod record;
mod story;

use std::time::SystemTime;

use async_trait::async_trait;

pub use key::Key;
pub use record::{Changes, Checkpoint, Entry, Record, Said, Words};
pub(crate) use record::{is_too_deep, storable};
pub(crate) use story::Storyteller;
pub use story::story;

use crate::StopKind;

/// Holds the journals of many runs.
#[async_trait]
pub trait Store: Send + Sync {
    /// Adds a run with its first entries, owned by the caller.
    async fn create(&self, run: &str, opening: &[Entry]) -> Result<Box<dyn Journal>, StoreError>;

    /// The latest runs, newest first.
    async fn list(&self, limit: u32) -> Result<Vec<RunSummary>, StoreError>;

    /// The entries of the one run whose id starts with `prefix`, in the order written.
    async fn read(&self, prefix: &str) -> Result<Vec<Entry>, StoreError>;
}

/// The owner's handle on one run's journal.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Stores all of `entries` or none. Refused once the run has a newer owner.
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError>;
}

/// A stored run, as `folkmoot runs list` shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunSummary {
    /// The run's id.
    pub id: String,
    /// The team's name.
    pub team: String,
    /// The task.
    pub task: String,
    /// When it began.
    pub started: SystemTime,
    /// Where it stands.
    pub status: RunStatus,
}

impl RunSummary {
    #[doc(hidden)]
    pub fn new(
        id: String,
        team: String,
        task: String,
        started: SystemTime,
        status: RunStatus,
    ) -> Self {
        Self { id, team, task, started, status }
    }
}

/// Where a stored run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunStatus {
    /// Its owner is alive.
    Running,
    /// Its owner died before it ended.
    Interrupted,
    /// It ended.
    Finished(StopKind),
}

/// Why the store could not do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// No run has this id.
    #[error("no stored run has an id that starts with `{0}`")]
    NoSuchRun(String),
    /// Several runs' ids start this way.
    #[error("several stored runs have an id that starts with `{0}`")]
    Ambiguous(String),
    /// Another process has taken the run over.
    #[error("another process has taken this run over")]
    Superseded,
    /// The store cannot be opened, read or written.
    #[error("cannot use the store {store}: {cause}")]
    #[non_exhaustive]
    Unusable {
        /// Which store.
        store: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl StoreError {
    #[doc(hidden)]
    pub fn unusable(store: impl ToString, cause: impl ToString) -> Self {
        Self::Unusable { store: store.to_string(), cause: cause.to_string() }
    }
}
