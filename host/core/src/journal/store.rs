//! The traits of the store that keeps runs' journals.

use std::{fmt, time::SystemTime};

use async_trait::async_trait;
use auto_impl::auto_impl;

use super::{Entry, StoreError};
use crate::types::StopKind;

/// Holds the journals of many runs.
///
/// A run has at most one owner, who holds its [`Journal`] and alone may append to it.
#[async_trait]
#[auto_impl(Arc)]
pub trait Store: Send + Sync {
    /// Adds a run with its first entries, and makes the caller its owner.
    ///
    /// With a `link`, this is refused unless the run that it follows is still the latest of its
    /// session and is not running.
    async fn create(
        &self,
        run: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError>;

    /// Makes the caller a run's owner, and returns the entries after the first `known`.
    ///
    /// This is refused if a live process owns the run, if workers have it and the claimant is not
    /// one of them, or if a later run has continued its session.
    async fn claim(
        &self,
        run: &str,
        known: usize,
        claimant: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError>;

    /// The id of the latest run of a [session](SessionLink::session).
    async fn latest(&self, session: &str) -> Result<Option<String>, StoreError>;

    /// The latest runs, newest first.
    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError>;

    /// The entries of the one run whose id starts with `prefix`, in the order written. The first
    /// `known` are left out.
    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError>;

    /// Deletes runs for good, and returns their ids. Call [`reclaim`](Self::reclaim) afterwards.
    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError>;

    /// Erases what deleted runs have left on the disk, unless the database does that by itself.
    async fn reclaim(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// The owner's handle on one run's journal. Dropping it releases the run.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Stores all of `entries` or none. This is refused once the run has a newer owner.
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError>;

    /// Hands the run to the workers. It then counts as running until it stops, even if they die.
    async fn hand_over(self: Box<Self>) -> Result<(), StoreError>;
}

/// Who claims a run.
#[derive(Clone, Copy, Debug)]
pub enum Claimant {
    /// This process. Nobody else can claim the run while it holds the [`Journal`].
    Process,
    /// A worker, which replaces whichever worker had the run. The run stays with the workers
    /// when it drops the [`Journal`].
    Worker {
        /// When the scheduler gave it the turn, in microseconds since 1970. The claim is refused if
        /// another worker has claimed the run with a later time. A claim with `None` always wins.
        scheduled_at: Option<i64>,
    },
}

/// Which runs to list. A number converts into one for that many.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunQuery {
    /// How many at most.
    pub limit: u32,
    /// Only the run of this id.
    pub id: Option<String>,
    /// Only those that began before the run of this id.
    pub before: Option<String>,
    /// Only those of the team of this name.
    pub team: Option<String>,
    /// Only those that are for this user.
    pub user: Option<String>,
    /// Only those that have not stopped: they are running, or were interrupted.
    pub is_unfinished: bool,
}

impl From<u32> for RunQuery {
    fn from(limit: u32) -> Self {
        Self { limit, id: None, before: None, team: None, user: None, is_unfinished: false }
    }
}

/// Which runs to delete. A run that is still running is never deleted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DeleteRuns {
    /// The run whose id starts this way. It is refused if a later run continues its session.
    Run(String),
    /// That run, and all the others of its session.
    ConversationOf(String),
    /// The runs and whole sessions in which nothing has happened since this time, and which
    /// wait for nobody.
    IdleSince(SystemTime),
}

/// Links a new run to the session that it continues.
#[derive(Clone, Debug)]
pub struct SessionLink {
    /// Identifies the session within the store. It is made of the team, the user and the session's id.
    pub session: String,
    /// The session's latest run, or `None` if the new run is its first.
    pub follows: Option<String>,
}

/// A stored run, as `folkmoot runs list` shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunSummary {
    /// The run's id.
    pub id: String,
    /// The team's name.
    pub team: String,
    /// Whom it is for.
    pub user: Option<String>,
    /// The first 500 characters of the task, followed by `…` if it has more.
    pub task: String,
    /// When it began.
    pub started: SystemTime,
    /// Whether it is running, or how it ended.
    pub status: RunStatus,
}

impl RunSummary {
    /// A summary with these fields, for a [`Store`] to list.
    pub fn new(
        id: String,
        team: String,
        user: Option<String>,
        task: String,
        started: SystemTime,
        status: RunStatus,
    ) -> Self {
        Self { id, team, user, task, started, status }
    }
}

/// The status of a stored run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunStatus {
    /// Its owner is alive, or workers have it.
    Running,
    /// Its owner died before it ended, or cannot store its end.
    Interrupted,
    /// It was interrupted or waiting, and a later run has continued its session.
    Overtaken,
    /// It ended.
    Finished(StopKind),
}

/// `running`, `interrupted`, `overtaken`, or the kind of its stop.
impl fmt::Display for RunStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running => formatter.pad("running"),
            Self::Interrupted => formatter.pad("interrupted"),
            Self::Overtaken => formatter.pad("overtaken"),
            Self::Finished(kind) => formatter.pad(&kind.to_string()),
        }
    }
}
