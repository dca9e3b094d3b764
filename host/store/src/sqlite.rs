//! The journal in one SQLite file.

mod owner;
mod queries;
mod schema;
mod worker;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::journal::{Entry, Journal, RunSummary, Store, StoreError};

use queries::{Claim, Row};
use worker::{Access, Worker};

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

    /// A store that lasts as long as this value.
    pub fn in_memory() -> Self {
        Self { worker: Arc::new(Worker::new(None)) }
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn create(&self, run: &str, opening: &[Entry]) -> Result<Box<dyn Journal>, StoreError> {
        let (run, rows) = (run.to_owned(), Row::encode(opening));
        let claim = self
            .worker
            .run(Access::Write, move |database| queries::create(database, &run, &rows))
            .await?;
        Ok(Box::new(SqliteJournal { worker: Arc::clone(&self.worker), claim }))
    }

    async fn list(&self, limit: u32) -> Result<Vec<RunSummary>, StoreError> {
        self.worker.run(Access::Read, move |database| queries::list(database, limit)).await
    }

    async fn read(&self, prefix: &str) -> Result<Vec<Entry>, StoreError> {
        let prefix = prefix.to_owned();
        self.worker.run(Access::Read, move |database| queries::read(database, &prefix)).await
    }
}

struct SqliteJournal {
    worker: Arc<Worker>,
    claim: Claim,
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let (claim, rows) = (self.claim, Row::encode(entries));
        self.worker
            .run(Access::Write, move |database| queries::append(database, claim, &rows))
            .await
    }
}

/// Why a piece of work on the database failed.
#[derive(Debug, thiserror::Error)]
enum Fault {
    /// The request's own fault. It has written nothing, and others in its batch go on.
    #[error(transparent)]
    Refused(#[from] StoreError),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a record cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("{0}")]
    Format(String),
}
