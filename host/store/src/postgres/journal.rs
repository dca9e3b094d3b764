//! The owner's handle on one run.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::journal::{Claimant, Entry, Journal, StoreError};
use tokio::sync::Mutex;

use super::{
    database::Database,
    process_lock::{PendingRelease, ProcessLock},
    reading::WORKERS,
    writing,
};
use crate::{
    lease::Lease,
    rows::{NewRow, UnstoredEnd},
};

pub(super) struct PostgresJournal {
    database: Arc<Database>,
    process_lock: Arc<ProcessLock>,
    lease: Lease,
    /// This is locked during an append, so that batches are stored in the order of their numbers.
    state: Mutex<JournalState>,
}

struct JournalState {
    last_batch: i64,
    /// This is false for a worker's journal, and once the run has stopped or been handed over.
    releases_on_drop: bool,
    unstored_end: UnstoredEnd,
}

impl PostgresJournal {
    pub(super) fn new(
        database: Arc<Database>,
        process_lock: Arc<ProcessLock>,
        lease: Lease,
        claimant: Claimant,
    ) -> Self {
        let releases_on_drop = matches!(claimant, Claimant::Process);
        let state = JournalState { last_batch: 0, releases_on_drop, unstored_end: None };
        Self { database, process_lock, lease, state: Mutex::new(state) }
    }
}

#[async_trait]
impl Journal for PostgresJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let rows = NewRow::encode(entries);
        let times = writing::times_now(rows.len());
        let mut state = self.state.lock().await;
        state.last_batch += 1;
        let batch = state.last_batch;
        let append = || async {
            let mut connection = self.database.connection().await?;
            writing::append(&mut connection, self.lease, batch, &rows, &times).await
        };
        let stored = self.database.with_retry(append).await;
        if rows.iter().any(NewRow::stops_run) {
            match stored {
                Ok(()) => state.releases_on_drop = false,
                Err(_) => state.unstored_end = Some(rows.into()),
            }
        }
        stored
    }

    async fn hand_over(mut self: Box<Self>) -> Result<(), StoreError> {
        let hand_over = || async {
            let mut connection = self.database.connection().await?;
            writing::set_owner(&mut connection, self.lease, Some(WORKERS)).await
        };
        self.database.with_retry(hand_over).await?;
        self.state.get_mut().releases_on_drop = false;
        Ok(())
    }
}

impl Drop for PostgresJournal {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if state.releases_on_drop {
            self.process_lock.release(PendingRelease {
                lease: self.lease,
                last_batch: state.last_batch,
                unstored_end: state.unstored_end.take(),
            });
        }
    }
}
