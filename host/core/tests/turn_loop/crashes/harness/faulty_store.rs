//! A store whose appends fail when a test says so.

use std::sync::Arc;

use folkmoot_core::journal::{
    CallUsage, Claimant, DeleteRuns, Entry, Journal, RunQuery, RunSummary, SessionLink, Store,
    StoreError,
};

use super::async_trait;

/// Wraps a store, and asks a function what becomes of each append.
pub(crate) struct FaultyStore {
    inner: Arc<dyn Store>,
    on_write: Arc<OnWrite>,
}

type OnWrite = dyn Fn(&[Entry]) -> WriteOutcome + Send + Sync;

pub(crate) enum WriteOutcome {
    Stored,
    /// The entries are stored, but the run is told that they were not.
    StoredButFails,
    Lost,
}

impl FaultyStore {
    pub(crate) fn new(
        inner: Arc<dyn Store>,
        on_write: impl Fn(&[Entry]) -> WriteOutcome + Send + Sync + 'static,
    ) -> Self {
        Self { inner, on_write: Arc::new(on_write) }
    }

    fn wrap(&self, inner: Box<dyn Journal>) -> Box<dyn Journal> {
        Box::new(FaultyJournal { inner, on_write: Arc::clone(&self.on_write) })
    }
}

#[async_trait]
impl Store for FaultyStore {
    async fn create(
        &self,
        run: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        Ok(self.wrap(self.inner.create(run, link, first_entries).await?))
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        claimant: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let (journal, entries) = self.inner.claim(run, known, claimant).await?;
        Ok((self.wrap(journal), entries))
    }

    async fn latest(&self, session: &str) -> Result<Option<String>, StoreError> {
        self.inner.latest(session).await
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        self.inner.list(query).await
    }

    async fn usage(&self, runs: &[String]) -> Result<Vec<CallUsage>, StoreError> {
        self.inner.usage(runs).await
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        self.inner.read(prefix, known).await
    }

    async fn share(&self, run: &str, readers: &[String]) -> Result<(), StoreError> {
        self.inner.share(run, readers).await
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        self.inner.delete(which).await
    }
}

struct FaultyJournal {
    inner: Box<dyn Journal>,
    on_write: Arc<OnWrite>,
}

#[async_trait]
impl Journal for FaultyJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        match (self.on_write)(entries) {
            WriteOutcome::Stored => self.inner.append(entries).await,
            WriteOutcome::StoredButFails => {
                self.inner.append(entries).await?;
                Err(StoreError::Superseded)
            }
            WriteOutcome::Lost => Err(StoreError::Superseded),
        }
    }

    async fn hand_over(self: Box<Self>) -> Result<(), StoreError> {
        self.inner.hand_over().await
    }
}
