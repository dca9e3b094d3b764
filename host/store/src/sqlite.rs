//! The journal in one SQLite file.

mod deletion;
#[cfg(feature = "postgres")]
pub(crate) mod dump;
mod memories;
mod owner;
mod reading;
mod schema;
mod worker;
mod writing;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::journal::{
    Deletion, Entry, Journal, RunQuery, RunSummary, Store, StoreError, Succession, Taker,
};
use rusqlite::ErrorCode;

use crate::rows::Row;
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

    fn journal(&self, claim: Claim, taker: Taker) -> Box<dyn Journal> {
        let is_own = matches!(taker, Taker::Process);
        Box::new(SqliteJournal { worker: Arc::clone(&self.worker), claim, is_own })
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn create(
        &self,
        run: &str,
        place: Option<Succession>,
        opening: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        let (run, rows) = (run.to_owned(), Row::encode(opening));
        let create = move |database: &_| writing::create(database, &run, place.as_ref(), &rows);
        Ok(self.journal(self.worker.run(Access::Write, create).await?, Taker::Process))
    }

    async fn take(
        &self,
        run: &str,
        known: usize,
        taker: Taker,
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
            reading::entries(database, &reading::find(database, &prefix)?, known)
        };
        self.worker.run(Access::Read, read).await
    }

    async fn delete(&self, which: Deletion) -> Result<Vec<String>, StoreError> {
        self.worker.run(Access::Write, move |database| deletion::delete(database, &which)).await
    }
}

struct SqliteJournal {
    worker: Arc<Worker>,
    claim: Claim,
    /// Whether the run is this process's to give up.
    is_own: bool,
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let (claim, rows) = (self.claim, Row::encode(entries));
        self.worker
            .run(Access::Write, move |database| writing::append(database, claim, &rows))
            .await
    }

    async fn hand_over(mut self: Box<Self>) -> Result<(), StoreError> {
        let claim = self.claim;
        self.worker
            .run(Access::Write, move |database| writing::leave(database, claim, Some(WORKERS)))
            .await?;
        self.is_own = false;
        Ok(())
    }
}

impl Drop for SqliteJournal {
    fn drop(&mut self) {
        let claim = self.claim;
        if self.is_own {
            // If this fails too, the run is free once the process has ended.
            drop(
                self.worker
                    .post(Access::Write, move |database| writing::leave(database, claim, None)),
            );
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

fn advice(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "; another program has held it for 10 seconds",
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "; make room on its disk, and resume the run"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "; it is damaged, so restore it from a backup or move it away"
        }
        _ => "",
    }
}
