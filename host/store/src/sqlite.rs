//! The store in one SQLite file.
//!
//! Each call becomes a job, which [`db_thread`] queues and [`batch`] commits together with others.
//! The SQL is in [`reading`], [`listing`], [`writing`], [`deletion`], [`words`], [`memories`] and
//! [`accounts`].

mod accounts;
mod batch;
mod db_thread;
mod deletion;
#[cfg(feature = "postgres")]
pub(crate) mod dump;
mod error;
mod job;
mod journal;
mod listing;
mod memories;
mod process_lock;
mod reading;
mod schema;
mod words;
mod writing;

use std::{fmt, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::journal::{
    CallUsage, Claimant, DeleteRuns, Entry, Journal, RunQuery, RunSummary, SessionLink, Store,
    StoreError,
};

use crate::{
    lease::Lease,
    rows::{NewRow, SummaryColumns},
};
use db_thread::DbThread;
use job::Access;
use journal::SqliteJournal;
use reading::StoredEntries;

/// A store in a SQLite file, which several processes may share.
///
/// The file is not opened until the store is first used, and not created until it is first written.
pub struct SqliteStore {
    db: Arc<DbThread>,
}

impl SqliteStore {
    /// Uses the file at `path`, from a thread of its own.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { db: Arc::new(DbThread::new(Some(path.into()), false)) }
    }

    /// Uses the file at `path`, and blocks the caller's thread while there is at most one run.
    ///
    /// A lone run waits for its writes anyway. Waking another thread for each write would take a
    /// quarter of its CPU time.
    pub fn blocking(path: impl Into<PathBuf>) -> Self {
        Self { db: Arc::new(DbThread::new(Some(path.into()), true)) }
    }

    /// Creates a store that lasts only as long as this value.
    pub fn in_memory() -> Self {
        Self { db: Arc::new(DbThread::new(None, false)) }
    }

    /// Returns the file's path, or `in memory`.
    pub fn name(&self) -> &str {
        &self.db.name
    }

    fn journal(&self, lease: Lease, claimant: Claimant) -> Box<dyn Journal> {
        Box::new(SqliteJournal::new(Arc::clone(&self.db), lease, claimant))
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("SqliteStore").field(&self.name()).finish()
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn create(
        &self,
        run: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        let run = run.to_owned();
        let summary = SummaryColumns::of(first_entries);
        let rows = NewRow::encode_first(first_entries);
        let access = Access::to_store(&rows);
        let create =
            move |database: &_| writing::create(database, &run, link.as_ref(), &summary, &rows);
        let lease = self.db.run(access, create).await?;
        Ok(self.journal(lease, Claimant::Process))
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        claimant: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let run = run.to_owned();
        let claim = move |database: &_| writing::claim(database, &run, known, claimant);
        let (lease, entries) = self.db.run(Access::Write, claim).await?;
        Ok((self.journal(lease, claimant), entries))
    }

    async fn latest(&self, session: &str) -> Result<Option<String>, StoreError> {
        let session = session.to_owned();
        let latest = self.db.run(Access::Read, move |database| reading::latest(database, &session));
        Ok(latest.await?.map(|run| run.id))
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        self.db.run(Access::Read, move |database| listing::list(database, &query)).await
    }

    async fn usage(&self, runs: &[String]) -> Result<Vec<CallUsage>, StoreError> {
        let runs = runs.to_vec();
        self.db.run(Access::Read, move |database| listing::model_calls(database, &runs)).await
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        let prefix = prefix.to_owned();
        let read = move |database: &_| {
            let run = reading::find(database, &prefix)?;
            StoredEntries::read(database, &run, known)
        };
        self.db.run(Access::Read, read).await?.decode()
    }

    async fn share(&self, run: &str, readers: &[String]) -> Result<(), StoreError> {
        let run = run.to_owned();
        let readers = readers.to_vec();
        self.db.run(Access::Synced, move |database| writing::share(database, &run, &readers)).await
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        deletion::delete(&self.db, which).await
    }

    async fn reclaim(&self) -> Result<(), StoreError> {
        deletion::reclaim(&self.db).await
    }
}
