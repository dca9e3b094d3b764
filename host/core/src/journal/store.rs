//! The traits of the store that keeps runs' journals.

use std::{fmt, str::FromStr, time::SystemTime};

use async_trait::async_trait;
use auto_impl::auto_impl;
use serde::{
    Deserialize as _,
    de::value::{Error as ParseError, StrDeserializer},
};

use super::{CallUsage, Entry, StoreError};
use crate::types::StopKind;

/// Holds the journals of many runs.
///
/// A run has at most one owner, who holds its [`Journal`] and alone may append to it.
///
/// A store keeps each record as its JSON, with the keys in their order, and any text may hold any
/// character. It must also read a few records. The first two entries give a run's team, user and
/// task. `Finished` sets the run's status and releases it at once, and `Resumed` makes it
/// unfinished again.
///
/// Where a method takes the prefix of an id, the prefix is literal and case-sensitive. The error is
/// [`NoSuchRun`](StoreError::NoSuchRun) if it is empty or matches nothing, and
/// [`Ambiguous`](StoreError::Ambiguous) if it matches several runs.
#[async_trait]
#[auto_impl(Arc)]
pub trait Store: Send + Sync {
    /// Adds a run with its first entries, and makes the caller its owner.
    ///
    /// # Errors
    ///
    /// [`Exists`](StoreError::Exists) if the id is taken. With a `link`, [`Busy`](StoreError::Busy)
    /// if the run that it follows is not the session's latest or a process owns that run,
    /// [`WithWorkers`](StoreError::WithWorkers) if workers have it, and
    /// [`NoSuchRun`](StoreError::NoSuchRun) if it follows a run and the session has none.
    async fn create(
        &self,
        run: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError>;

    /// Makes the caller the owner of the run whose id starts with `run`, and returns the entries
    /// after the first `known`.
    ///
    /// # Errors
    ///
    /// [`Busy`](StoreError::Busy) if a live process owns the run.
    /// [`WithWorkers`](StoreError::WithWorkers) if workers have it and the claimant is not one of
    /// them. [`Overtaken`](StoreError::Overtaken) if a later run has continued its session.
    /// [`Superseded`](StoreError::Superseded) if the claimant is a worker that comes too late.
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

    /// The model calls of the runs with these whole ids, in any order. An unknown id is skipped.
    ///
    /// Each `Replied` record is a call, unless its model is `hook` or it is among the
    /// [entries that a fork has copied](super::Header::kept_entries).
    async fn usage(&self, runs: &[String]) -> Result<Vec<CallUsage>, StoreError>;

    /// The entries of the one run whose id starts with `prefix`, in the order written. The first
    /// `known` are left out.
    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError>;

    /// Replaces the users with whom the run with this whole id is shared. No name is given twice.
    ///
    /// # Errors
    ///
    /// [`NoSuchRun`](StoreError::NoSuchRun) if there is no such run.
    async fn share(&self, run: &str, readers: &[String]) -> Result<(), StoreError>;

    /// Deletes runs for good, and returns their ids in any order. Call [`reclaim`](Self::reclaim)
    /// afterwards. If a session's latest run is deleted, the one before it becomes the latest.
    ///
    /// # Errors
    ///
    /// As [`claim`](Self::claim) by a process, for a run that is named. [`DeleteRuns::IdleSince`]
    /// skips running sessions without an error.
    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError>;

    /// Erases what deleted runs have left on the disk, unless the database does that by itself.
    async fn reclaim(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// The owner's handle on one run's journal. Dropping it releases the run.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Stores all of `entries` or none.
    ///
    /// # Errors
    ///
    /// [`Superseded`](StoreError::Superseded) once the run has a newer owner or has been deleted,
    /// even if its id has been used again.
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError>;

    /// Hands the run to the workers. It then counts as running until it stops, even if they die.
    /// This changes nothing if the run has stopped or has a newer owner.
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
        /// a worker has claimed the run with the same time or a later one. A claim with `None`
        /// always wins.
        scheduled_at: Option<i64>,
    },
}

/// Which runs to list. A number converts into one for that many.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunQuery {
    /// How many at most.
    pub limit: u32,
    /// Only the run with this whole id.
    pub id: Option<String>,
    /// Only those that began before the run with this whole id. An unknown id matches nothing.
    pub before: Option<String>,
    /// Only those of the team of this name.
    pub team: Option<String>,
    /// Only those that are for this user.
    pub user: Option<String>,
    /// Only those that are [shared](Store::share) with this user.
    pub shared_with: Option<String>,
    /// Only the forks of the run with this whole id.
    pub forked_from: Option<String>,
    /// Only those that have not stopped: they are running, or were interrupted.
    pub is_unfinished: bool,
    /// Only those with this status.
    pub status: Option<RunStatus>,
    /// Only those whose header has this session id.
    pub session: Option<String>,
    /// Only the trials of evaluations, or only the other runs.
    pub is_evaluation: Option<bool>,
    /// Only those that have an entry from this time or later.
    pub since: Option<SystemTime>,
    /// Only those that began before this time.
    pub until: Option<SystemTime>,
    /// Only those whose [usage](Store::usage) has a call of this model.
    pub model: Option<String>,
    /// Only those whose records have all the [words](super::Words) of this text.
    pub text: Option<String>,
}

impl From<u32> for RunQuery {
    fn from(limit: u32) -> Self {
        Self {
            limit,
            id: None,
            before: None,
            team: None,
            user: None,
            shared_with: None,
            forked_from: None,
            is_unfinished: false,
            status: None,
            session: None,
            is_evaluation: None,
            since: None,
            until: None,
            model: None,
            text: None,
        }
    }
}

/// Which runs to delete. A run that is still running is never deleted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DeleteRuns {
    /// The run whose id starts this way. It is refused if a later run continues its session.
    Run(String),
    /// That run, and all the others of its session.
    SessionOf(String),
    /// The sessions to which nothing has been appended since this time, unless their latest run
    /// waits for a person. A run with no session counts as a session by itself.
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
    /// The id of the session that it is part of.
    pub session: Option<String>,
    /// Whether it is a trial of an evaluation.
    pub is_evaluation: bool,
    /// The id of the run that it is a fork of.
    pub forked_from: Option<String>,
    /// The users with whom it is shared, in the order of their names' bytes.
    pub readers: Vec<String>,
}

impl RunSummary {
    /// A summary with these fields, for a [`Store`] to list. Set the other fields afterwards.
    pub fn new(
        id: String,
        team: String,
        user: Option<String>,
        task: String,
        started: SystemTime,
        status: RunStatus,
    ) -> Self {
        Self {
            id,
            team,
            user,
            task,
            started,
            status,
            session: None,
            is_evaluation: false,
            forked_from: None,
            readers: Vec::new(),
        }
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

/// Reads what `Display` writes.
impl FromStr for RunStatus {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "running" => Ok(Self::Running),
            "interrupted" => Ok(Self::Interrupted),
            "overtaken" => Ok(Self::Overtaken),
            _ => StopKind::deserialize(StrDeserializer::<ParseError>::new(text))
                .map(Self::Finished)
                .map_err(|error| format!("{error}, `running`, `interrupted`, `overtaken`")),
        }
    }
}
