//! The store in a PostgreSQL database, which several machines may share.
//!
//! [`database`] connects and retries. The SQL is in [`reading`], [`listing`], [`writing`],
//! [`deletion`], [`words`], [`memories`] and [`accounts`]. Text from users and models is stored as
//! bytes, because `text` cannot hold a NUL.

mod accounts;
mod copying;
mod database;
mod deletion;
mod error;
mod journal;
mod listing;
mod memories;
mod name_hash;
mod notifier;
mod process_lock;
mod reading;
mod schema;
mod tls;
mod words;
mod writing;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::journal::{
    CallUsage, Claimant, DeleteRuns, Entry, Journal, Notifier, RunQuery, RunSummary, SessionLink,
    Store, StoreError,
};

pub use copying::Copied;

use crate::lease::Lease;
use database::Database;
use journal::PostgresJournal;
use name_hash::NameHash;
use notifier::PostgresNotifier;
use process_lock::ProcessLock;
use reading::WORKERS;

/// A store in the schema `folkmoot` of a PostgreSQL database. It connects when it is first used.
pub struct PostgresStore {
    database: Arc<Database>,
    process_lock: Arc<ProcessLock>,
    notifier: Arc<PostgresNotifier>,
}

impl PostgresStore {
    /// Uses the database at this `postgres://` URL.
    ///
    /// # Errors
    ///
    /// Fails if the URL is invalid. The error does not repeat the URL, which may hold a password.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let database = Arc::new(Database::new(url)?);
        let process_lock = Arc::new(ProcessLock::new(Arc::clone(&database))?);
        let notifier = Arc::new(PostgresNotifier::new(Arc::clone(&database)));
        Ok(Self { database, process_lock, notifier })
    }

    /// Returns the URL without its user, password and query.
    pub fn name(&self) -> &str {
        &self.database.name
    }

    /// Returns what reaches the other processes that use this database.
    pub fn notifier(&self) -> Arc<dyn Notifier> {
        self.notifier.clone()
    }

    /// Call this before the lease is committed. If the caller is then cancelled during the commit,
    /// dropping the journal still releases the lease.
    fn journal(&self, lease: Lease, claimant: Claimant) -> Box<dyn Journal> {
        let database = Arc::clone(&self.database);
        let process_lock = Arc::clone(&self.process_lock);
        Box::new(PostgresJournal::new(database, process_lock, lease, claimant))
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("PostgresStore").field(&self.name()).finish()
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn create(
        &self,
        run: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        let create = async {
            let owner = Some(self.process_lock.token().await?);
            let mut transaction = self.database.begin().await?;
            let times = writing::times_now(first_entries.len());
            let lease =
                writing::create(&mut transaction, run, link.as_ref(), first_entries, &times, owner)
                    .await?;
            let journal = self.journal(lease, Claimant::Process);
            transaction.commit().await?;
            Ok(journal)
        };
        self.database.once(create).await
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        claimant: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let claim = async {
            let owner = match claimant {
                Claimant::Process => self.process_lock.token().await?,
                Claimant::Worker { .. } => WORKERS,
            };
            let mut transaction = self.database.begin().await?;
            let (lease, entries) =
                writing::claim(&mut transaction, run, known, claimant, owner).await?;
            let journal = self.journal(lease, claimant);
            transaction.commit().await?;
            Ok((journal, entries))
        };
        self.database.once(claim).await
    }

    async fn latest(&self, session: &str) -> Result<Option<String>, StoreError> {
        let session = NameHash::of_session(session);
        let latest = || async {
            let mut connection = self.database.connection().await?;
            reading::latest(&mut connection, session).await
        };
        Ok(self.database.with_retry(latest).await?.map(|run| run.id))
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        let list = || async {
            // A store that cannot be written can still be read. Those runs then show as running.
            _ = self.process_lock.write_pending_releases().await;
            let mut connection = self.database.connection().await?;
            listing::list(&mut connection, &query).await
        };
        self.database.with_retry(list).await
    }

    async fn usage(&self, runs: &[String]) -> Result<Vec<CallUsage>, StoreError> {
        let read = || async {
            let mut connection = self.database.connection().await?;
            listing::model_calls(&mut connection, runs).await
        };
        self.database.with_retry(read).await
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        let read = || async {
            let mut connection = self.database.connection().await?;
            let run = reading::find(&mut connection, prefix).await?;
            if run.length == known as i64 {
                return Ok(Vec::new());
            }
            reading::entries(&mut connection, &run, known).await
        };
        self.database.with_retry(read).await
    }

    async fn share(&self, run: &str, readers: &[String]) -> Result<(), StoreError> {
        let share = || async {
            let mut transaction = self.database.begin().await?;
            writing::share(&mut transaction, run, readers).await?;
            Ok(transaction.commit().await?)
        };
        self.database.with_retry(share).await
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        self.database.once(self.process_lock.write_pending_releases()).await?;
        deletion::delete(&self.database, &which).await
    }
}
