//! A store that keeps everything in this process's memory.
//!
//! It follows every rule of [`Store`] and [`Journal`], so it is also the example to read before
//! you write a store of your own. Each method holds one lock from its first check to its last
//! change. A database would use one transaction for that.

mod facts;
mod runs;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{
    CallUsage, Claimant, DeleteRuns, Entry, Journal, RunQuery, RunSummary, SessionLink, Store,
    StoreError,
};
use facts::Facts;
use runs::{Claim, Owner, Runs};

/// A [`Store`] and [`MemoryStore`](super::MemoryStore) that writes nothing to disk.
///
/// Its clones share its contents, which last until the last clone is dropped. It suits tests, and
/// programs that never resume a run after a restart. Its search of memories matches whole words
/// and does not stem them.
///
/// ```
/// use folkmoot_core::journal::{InMemoryStore, Store, StoreError};
///
/// # async fn example() -> Result<(), StoreError> {
/// let store = InMemoryStore::new();
/// for run in store.list(10.into()).await? {
///     println!("{} is {}", run.id, run.status);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Default)]
pub struct InMemoryStore {
    runs: Arc<Mutex<Runs>>,
    facts: Arc<Mutex<Facts>>,
}

impl InMemoryStore {
    /// Creates an empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn journal(&self, claim: Claim) -> Box<dyn Journal> {
        Box::new(InMemoryJournal { runs: Arc::clone(&self.runs), claim })
    }
}

/// The contents are left out, because they are whole chats.
impl fmt::Debug for InMemoryStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("InMemoryStore").finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for InMemoryStore {
    async fn create(
        &self,
        run: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        let claim = self.runs.lock().create(run, link, first_entries)?;
        Ok(self.journal(claim))
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        claimant: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let mut runs = self.runs.lock();
        let entries = runs.find(run)?.entries_after(known)?;
        let claim = runs.claim(run, claimant)?;
        Ok((self.journal(claim), entries))
    }

    async fn latest(&self, session: &str) -> Result<Option<String>, StoreError> {
        Ok(self.runs.lock().latest(session).map(|run| run.id.clone()))
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        Ok(self.runs.lock().list(&query))
    }

    async fn usage(&self, runs: &[String]) -> Result<Vec<CallUsage>, StoreError> {
        Ok(self.runs.lock().usage(runs))
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        self.runs.lock().find(prefix)?.entries_after(known)
    }

    async fn share(&self, run: &str, readers: &[String]) -> Result<(), StoreError> {
        self.runs.lock().share(run, readers)
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        self.runs.lock().delete(&which)
    }
}

struct InMemoryJournal {
    runs: Arc<Mutex<Runs>>,
    claim: Claim,
}

#[async_trait]
impl Journal for InMemoryJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let mut runs = self.runs.lock();
        let run = runs.claimed(self.claim).ok_or(StoreError::Superseded)?;
        run.append(entries)
    }

    async fn hand_over(self: Box<Self>) -> Result<(), StoreError> {
        // A run that has stopped has no owner. Workers must not get it, as nothing would free it.
        if let Some(run) = self.runs.lock().claimed(self.claim)
            && run.owner.is_some()
        {
            run.owner = Some(Owner::Workers);
        }
        Ok(())
    }
}

impl Drop for InMemoryJournal {
    fn drop(&mut self) {
        // A run that the workers own stays theirs between turns, when none of them has a journal.
        if let Some(run) = self.runs.lock().claimed(self.claim)
            && run.owner == Some(Owner::Process)
        {
            run.owner = None;
        }
    }
}
