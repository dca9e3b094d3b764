//! The journal in a PostgreSQL database, which several machines may share.

mod copying;
mod database;
mod deletion;
mod hash;
mod memories;
mod owner;
mod reading;
mod schema;
mod tls;
mod writing;

use std::{sync::Arc, time::SystemTime};

use async_trait::async_trait;
use folkmoot_core::journal::{
    Claimant, DeleteRuns, Entry, Journal, RunQuery, RunSummary, SessionLink, Store, StoreError,
};
use tokio::sync::Mutex;

pub use copying::Copied;

use crate::rows::{Row, UnstoredEnd, millis};
use database::{Database, Fault};
use hash::Hash;
use owner::{GivenUp, Owner, WORKERS};
use writing::Claim;

/// A store in the schema `folkmoot` of a PostgreSQL database. Nothing is opened until it is first used.
pub struct PostgresStore {
    database: Arc<Database>,
    owner: Arc<Owner>,
}

impl PostgresStore {
    /// The store at this `postgres://` URL.
    ///
    /// # Errors
    ///
    /// If the URL cannot be read. The error does not repeat it, since it may hold a password.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let database = Arc::new(Database::new(url)?);
        Ok(Self { owner: Arc::new(Owner::new(Arc::clone(&database))?), database })
    }

    /// Its URL, with no user, password or query.
    pub fn name(&self) -> &str {
        &self.database.name
    }

    /// Made before the claim commits, so that the run is given up even if the caller goes away.
    fn journal(&self, claim: Claim, taker: Claimant) -> Box<dyn Journal> {
        let (database, owner) = (Arc::clone(&self.database), Arc::clone(&self.owner));
        let progress = Mutex::new(Progress {
            batches: 0,
            is_own: matches!(taker, Claimant::Process),
            end: None,
        });
        Box::new(PostgresJournal { database, owner, claim, progress })
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn create(
        &self,
        run: &str,
        place: Option<SessionLink>,
        opening: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        let create = async {
            let token = self.owner.token().await?;
            let mut transaction = self.database.pool().await?.begin().await?;
            let claim = writing::create(
                &mut transaction,
                run,
                place.as_ref(),
                opening,
                &now(opening),
                Some(token),
            )
            .await?;
            let journal = self.journal(claim, Claimant::Process);
            transaction.commit().await?;
            Ok(journal)
        };
        self.database.once(create).await
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        taker: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let take = async {
            let token = match taker {
                Claimant::Process => self.owner.token().await?,
                Claimant::Worker { .. } => WORKERS,
            };
            let mut transaction = self.database.pool().await?.begin().await?;
            let (claim, tail) = writing::take(&mut transaction, run, known, (taker, token)).await?;
            let journal = self.journal(claim, taker);
            transaction.commit().await?;
            Ok((journal, tail))
        };
        self.database.once(take).await
    }

    async fn latest(&self, conversation: &str) -> Result<Option<String>, StoreError> {
        let conversation = Hash::of_conversation(conversation);
        let latest = || async {
            reading::latest(&mut *self.database.connection().await?, conversation).await
        };
        Ok(self.database.patiently(latest).await?.map(|run| run.id))
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        let list = || async {
            self.owner.release().await?;
            reading::list(&mut *self.database.connection().await?, &query).await
        };
        self.database.patiently(list).await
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
        self.database.patiently(read).await
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        self.database.once(self.owner.release()).await?;
        deletion::delete(&self.database, &which).await
    }
}

struct PostgresJournal {
    database: Arc<Database>,
    owner: Arc<Owner>,
    claim: Claim,
    /// Held during an append, so that they land in the order of their numbers.
    progress: Mutex<Progress>,
}

struct Progress {
    batches: i64,
    /// Whether the run is this process's to give up.
    is_own: bool,
    end: UnstoredEnd,
}

#[async_trait]
impl Journal for PostgresJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let (rows, times, mut progress) =
            (Row::encode(entries), now(entries), self.progress.lock().await);
        progress.batches += 1;
        let batch = progress.batches;
        let append = || async {
            writing::append(
                &mut *self.database.connection().await?,
                self.claim,
                batch,
                &rows,
                &times,
            )
            .await
        };
        let stored = self.database.patiently(append).await;
        if rows.iter().any(Row::stops) {
            match stored {
                Ok(()) => progress.is_own = false,
                Err(_) => progress.end = Some(rows.into()),
            }
        }
        stored
    }

    async fn hand_over(mut self: Box<Self>) -> Result<(), StoreError> {
        let leave = || async {
            writing::leave(&mut *self.database.connection().await?, self.claim, Some(WORKERS)).await
        };
        self.database.patiently(leave).await?;
        self.progress.get_mut().is_own = false;
        Ok(())
    }
}

impl Drop for PostgresJournal {
    fn drop(&mut self) {
        let Progress { batches, is_own, end } = self.progress.get_mut();
        if *is_own {
            self.owner.give_up(GivenUp { claim: self.claim, batch: *batches, end: end.take() });
        }
    }
}

fn now<T>(entries: &[T]) -> Vec<i64> {
    vec![millis(SystemTime::now()); entries.len()]
}

fn text(bytes: Vec<u8>) -> Result<String, Fault> {
    Ok(String::from_utf8(bytes)?)
}
