//! The journal in one SQLite file.

mod batch;
mod deletion;
#[cfg(feature = "postgres")]
pub(crate) mod dump;
mod memories;
mod owner;
mod reading;
mod schema;
mod worker;
mod writing;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use folkmoot_core::journal::{
    Claimant, DeleteRuns, Entry, Journal, RunQuery, RunSummary, SessionLink, Store, StoreError,
};
use rusqlite::ErrorCode;

use crate::rows::{Heading, Row, UnstoredEnd};
use owner::WORKERS;
use worker::{Access, Worker};
use writing::Claim;

/// A store in a SQLite file, which several processes may share.
///
/// Nothing is opened until it is first used, and nothing is created until it is first written.
pub struct SqliteStore {
    worker: Arc<Worker>,
}

impl SqliteStore {
    /// The store in this file.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { worker: Arc::new(Worker::new(Some(path.into()))) }
    }

    /// The same, but each call blocks its thread. That is for a process with one run, which waits
    /// for its writes anyway; waking another thread for each would be a quarter of its CPU time.
    pub fn blocking(path: impl Into<PathBuf>) -> Self {
        Self { worker: Arc::new(Worker::direct(path.into())) }
    }

    /// A store that lasts as long as this value.
    pub fn in_memory() -> Self {
        Self { worker: Arc::new(Worker::new(None)) }
    }

    /// Its path.
    pub fn name(&self) -> &str {
        &self.worker.name
    }

    fn journal(&self, claim: Claim, taker: Claimant) -> Box<dyn Journal> {
        let is_own = matches!(taker, Claimant::Process);
        let progress = Mutex::new(Progress { is_own, end: None });
        Box::new(SqliteJournal { worker: Arc::clone(&self.worker), claim, progress })
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn create(
        &self,
        run: &str,
        place: Option<SessionLink>,
        opening: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        let run = run.to_owned();
        let heading = Heading::of(opening);
        let rows = Row::encode(opening);
        let access = Access::to_store(&rows);
        let create =
            move |database: &_| writing::create(database, &run, place.as_ref(), &heading, &rows);
        Ok(self.journal(self.worker.run(access, create).await?, Claimant::Process))
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        taker: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let run = run.to_owned();
        let take = move |database: &_| writing::take(database, &run, known, taker);
        let (claim, tail) = self.worker.run(Access::Write, take).await?;
        Ok((self.journal(claim, taker), tail))
    }

    async fn latest(&self, conversation: &str) -> Result<Option<String>, StoreError> {
        let conversation = conversation.to_owned();
        let latest =
            self.worker.run(Access::Read, move |database| reading::latest(database, &conversation));
        Ok(latest.await?.map(|run| run.id))
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        self.worker.run(Access::Read, move |database| reading::list(database, &query)).await
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        let prefix = prefix.to_owned();
        let read = move |database: &_| {
            reading::Records::read(database, &reading::find(database, &prefix)?, known)
        };
        self.worker.run(Access::Read, read).await?.decode()
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        deletion::delete(&self.worker, which).await
    }

    async fn reclaim(&self) -> Result<(), StoreError> {
        deletion::reclaim(&self.worker).await
    }
}

struct SqliteJournal {
    worker: Arc<Worker>,
    claim: Claim,
    progress: Mutex<Progress>,
}

struct Progress {
    /// Whether the run is this process's to give up.
    is_own: bool,
    end: UnstoredEnd,
}

impl SqliteJournal {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let claim = self.claim;
        let rows: Arc<[Row]> = Row::encode(entries).into();
        let access = Access::to_store(&rows);
        let end = rows.iter().any(Row::stops).then(|| Arc::clone(&rows));
        let append = move |database: &_| writing::append(database, claim, &rows);
        let stored = self.worker.run(access, append).await;
        match (&stored, end) {
            (_, None) => {}
            (Ok(()), Some(_)) => self.progress().is_own = false,
            (Err(_), end) => self.progress().end = end,
        }
        stored
    }

    async fn hand_over(self: Box<Self>) -> Result<(), StoreError> {
        let claim = self.claim;
        self.worker
            .run(Access::Write, move |database| writing::leave(database, claim, Some(WORKERS)))
            .await?;
        self.progress().is_own = false;
        Ok(())
    }
}

impl Drop for SqliteJournal {
    fn drop(&mut self) {
        let mut progress = self.progress();
        if progress.is_own {
            self.worker.abandon(self.claim, progress.end.take());
        }
    }
}

/// Why a piece of work on the database failed.
#[derive(Debug, thiserror::Error)]
enum Fault {
    /// The request's own fault. It has written nothing, and others in its batch go on.
    #[error(transparent)]
    Refused(#[from] StoreError),
    #[error("{0}{advice}", advice = advice(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a record cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("{0}")]
    Format(String),
}

impl Fault {
    fn is_busy(&self) -> bool {
        self.code() == Some(ErrorCode::DatabaseBusy)
    }

    fn is_out_of_room(&self) -> bool {
        matches!(self.code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
    }

    fn code(&self) -> Option<ErrorCode> {
        if let Self::Sqlite(error) = self { error.sqlite_error_code() } else { None }
    }
}

fn advice(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "; another program has held it for 10 seconds",
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "; make room on its disk, and then resume the run or try again"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "; it is damaged, so restore it from a backup or move it away"
        }
        _ => "",
    }
}
