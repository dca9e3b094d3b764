//! The owner's handle on one run.

use std::sync::{Arc, atomic::Ordering};

use async_trait::async_trait;
use folkmoot_core::journal::{Claimant, Entry, Journal, StoreError};
use parking_lot::Mutex;

use super::{db_thread::DbThread, job::Access, process_lock::WORKERS, writing};
use crate::{
    lease::Lease,
    rows::{NewRow, UnstoredEnd},
};

pub(super) struct SqliteJournal {
    db: Arc<DbThread>,
    lease: Lease,
    state: Mutex<JournalState>,
}

struct JournalState {
    /// This is false for a worker's journal, and once the run has stopped or been handed over.
    releases_on_drop: bool,
    unstored_end: UnstoredEnd,
}

impl SqliteJournal {
    pub(super) fn new(db: Arc<DbThread>, lease: Lease, claimant: Claimant) -> Self {
        db.open_runs.fetch_add(1, Ordering::Relaxed);
        let releases_on_drop = matches!(claimant, Claimant::Process);
        Self { db, lease, state: Mutex::new(JournalState { releases_on_drop, unstored_end: None }) }
    }
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let lease = self.lease;
        let rows: Arc<[NewRow]> = NewRow::encode(entries).into();
        let append = {
            let rows = Arc::clone(&rows);
            move |database: &_| writing::append(database, lease, &rows)
        };
        let stored = self.db.run(Access::to_store(&rows), append).await;
        if rows.iter().any(NewRow::stops_run) {
            let mut state = self.state.lock();
            match stored {
                Ok(()) => state.releases_on_drop = false,
                Err(_) => state.unstored_end = Some(rows),
            }
        }
        stored
    }

    async fn hand_over(mut self: Box<Self>) -> Result<(), StoreError> {
        let lease = self.lease;
        let hand_over = move |database: &_| writing::set_owner(database, lease, Some(WORKERS));
        self.db.run(Access::Write, hand_over).await?;
        self.state.get_mut().releases_on_drop = false;
        Ok(())
    }
}

impl Drop for SqliteJournal {
    fn drop(&mut self) {
        self.db.open_runs.fetch_sub(1, Ordering::Relaxed);
        let state = self.state.get_mut();
        if state.releases_on_drop {
            self.db.release(self.lease, state.unstored_end.take());
        }
    }
}
