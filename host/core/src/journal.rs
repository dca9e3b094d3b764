//! The journal: a run's only state, and the store that keeps it.

mod interruption;
mod key;
mod past;
mod record;
mod recording;
mod story;

use std::{fmt, time::SystemTime};

use async_trait::async_trait;

pub use key::Key;
pub(crate) use past::Past;
pub use record::{
    Changes, Checkpoint, Committed, Ending, Entry, Files, Header, Provenance, Record, Replied,
    Said, ToolStarted, Visit, Words,
};
pub(crate) use record::{is_too_deep, storable};
pub use recording::Recording;
pub(crate) use story::Storyteller;

use crate::StopKind;

/// Holds the journals of many runs.
#[async_trait]
pub trait Store: Send + Sync {
    /// Adds a run with its first entries, owned by the caller. In a conversation, it is refused
    /// unless the run that it follows is still the latest, and has no live owner.
    async fn create(
        &self,
        run: &str,
        place: Option<Succession>,
        opening: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError>;

    /// Makes the caller a run's owner, and gives the entries after the first `known`. It is refused
    /// if the run has a live owner of another kind, or its conversation a later run.
    async fn take(
        &self,
        run: &str,
        known: usize,
        taker: Taker,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError>;

    /// The id of a conversation's latest run.
    async fn latest(&self, conversation: &str) -> Result<Option<String>, StoreError>;

    /// The latest runs, newest first.
    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError>;

    /// The entries of the one run whose id starts with `prefix`, in the order written, but for
    /// the first `known`.
    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError>;

    /// Deletes runs for good, and gives their ids. Call [`reclaim`](Self::reclaim) afterwards.
    async fn delete(&self, which: Deletion) -> Result<Vec<String>, StoreError>;

    /// Erases what deleted runs have left on the disk, unless the database does that by itself.
    async fn reclaim(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Who takes a run.
#[derive(Clone, Copy, Debug)]
pub enum Taker {
    /// This process, which has it to itself for as long as it lives.
    Process,
    /// One of the workers, in place of whichever had it. The run stays the workers' afterwards.
    Worker {
        /// When the scheduler gave it the turn, in microseconds since 1970. It is refused if
        /// another has come with a later ticket. One with no ticket goes before all.
        ticket: Option<i64>,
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

/// Which runs to delete. One that is going never is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Deletion {
    /// The run whose id starts this way. It is refused if a later run carries its conversation on.
    Run(String),
    /// That run, and all the others of its conversation.
    ConversationOf(String),
    /// The runs and whole conversations in which nothing has happened since this time, and which
    /// wait for nobody.
    IdleSince(SystemTime),
}

/// A new run's place in a conversation.
#[derive(Clone, Debug)]
pub struct Succession {
    /// Tells the conversation from every other in the store.
    pub conversation: String,
    /// The run that the new one follows.
    pub follows: Option<String>,
}

/// The owner's handle on one run's journal. Dropping it gives the run up.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Stores all of `entries` or none. Refused once the run has a newer owner.
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError>;

    /// Leaves the run to the workers. It counts as going until it stops, whichever of them lives.
    async fn hand_over(self: Box<Self>) -> Result<(), StoreError>;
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
    /// Where it stands.
    pub status: RunStatus,
}

impl RunSummary {
    #[doc(hidden)]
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

/// Where a stored run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunStatus {
    /// Its owner is alive, or workers have it.
    Running,
    /// Its owner died before it ended, or cannot store its end.
    Interrupted,
    /// It had more to do and had not failed, and a later run has carried its conversation on.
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
    /// A run of this id is stored already.
    #[error("the run {0} has been started already")]
    Exists(String),
    /// Another process has taken the run over.
    #[error("another process has taken this run over")]
    Superseded,
    /// This run, or another of its conversation, is still going.
    #[error("the run {0} is still going; wait for it to end")]
    Busy(String),
    /// As [`Busy`](Self::Busy), for a run whose turns workers take.
    #[error("the run {0} is still going, on Temporal; wait for it to end")]
    WithWorkers(String),
    /// This later run has carried the conversation on.
    #[error("the run {0} has carried this conversation on since")]
    Overtaken(String),
    /// A run's records do not make sense together.
    #[error("the run {run} is damaged: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// Which run.
        run: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The store cannot be opened, read or written.
    #[error("cannot use the store {store}: {cause}")]
    #[non_exhaustive]
    Unusable {
        /// Which store.
        store: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A run's files cannot be read or written.
    #[error("cannot use the run's files in {place}: {cause}")]
    #[non_exhaustive]
    Workspace {
        /// A folder or a bucket.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl StoreError {
    #[doc(hidden)]
    pub fn unusable(store: impl ToString, cause: impl ToString) -> Self {
        Self::Unusable { store: store.to_string(), cause: cause.to_string() }
    }

    #[doc(hidden)]
    pub fn workspace(place: impl ToString, cause: impl ToString) -> Self {
        Self::Workspace { place: place.to_string(), cause: cause.to_string() }
    }

    #[doc(hidden)]
    pub fn damaged(run: impl ToString, cause: impl ToString) -> Self {
        Self::Damaged { run: run.to_string(), cause: cause.to_string() }
    }
}
