//! The memory that all of a host's instances share. An instance is charged as it grows, and waits
//! when there is no room. [`ledger`] decides who goes on.

mod clock;
mod ledger;
#[cfg(test)]
mod tests;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use clock::Clock;
use ledger::{Id, Ledger};

/// The longest wait for memory. It ends a deadlock that the ledger cannot see, such as one through
/// a remote agent that this same host serves.
const WAIT_LIMIT: Duration = Duration::from_secs(600);

tokio::task_local! {
    /// The instance whose request the host is serving.
    static CALLER: Account;
}

#[derive(Clone)]
pub(crate) struct MemoryPool(Arc<Mutex<Ledger>>);

impl MemoryPool {
    pub(crate) fn new(limit: u64) -> Self {
        Self(Arc::new(Mutex::new(Ledger::new(limit))))
    }

    pub(crate) fn limit(&self) -> u64 {
        self.ledger().limit
    }

    /// An account for a new instance. Inside [`Account::serve`], it is nested in that account.
    pub(crate) fn open(&self) -> Account {
        let caller = CALLER.try_with(Account::clone).ok();
        let caller = caller.filter(|caller| Arc::ptr_eq(&caller.0.pool.0, &self.0));
        let id = self.ledger().open(caller.as_ref().map(|caller| caller.0.id));
        let clock = caller.as_ref().map(|caller| Arc::clone(&caller.0.clock)).unwrap_or_default();
        Account(Arc::new(Open { pool: self.clone(), id, clock, _caller: caller }))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What one instance holds of the pool, until the last clone of this is dropped.
#[derive(Clone)]
pub(crate) struct Account(Arc<Open>);

struct Open {
    pool: MemoryPool,
    id: Id,
    /// Shared with its callers, so that its waits use up none of their time either.
    clock: Arc<Clock>,
    /// The ledger needs a caller's account for as long as this one.
    _caller: Option<Account>,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.pool.ledger().close(self.id);
    }
}

impl Account {
    /// Waits until the pool has these bytes, and takes them. Gives false if it never will.
    pub(crate) async fn take(&self, bytes: u64) -> bool {
        let Open { pool, id, clock, .. } = &*self.0;
        let answer = pool.ledger().request(*id, bytes);
        let _paused = clock.pause();
        let Ok(answer) = tokio::time::timeout(WAIT_LIMIT, answer).await else {
            pool.ledger().withdraw(*id);
            return false;
        };
        answer.unwrap_or(false)
    }

    /// Does work that this instance waits for, such as its tool call.
    pub(crate) async fn serve<T>(&self, work: impl Future<Output = T>) -> T {
        CALLER.scope(self.clone(), work).await
    }

    /// Waits for a slot that other instances hold. Gives `None` if others are waiting for this
    /// call's memory, since they may be the ones that hold the slots.
    pub(crate) async fn queue_for<T>(&self, slot: impl Future<Output = T>) -> Option<T> {
        let Open { pool, id, .. } = &*self.0;
        let mut slot = std::pin::pin!(slot);
        if let Some(slot) = futures_util::FutureExt::now_or_never(&mut slot) {
            return Some(slot);
        }
        let go_ahead = pool.ledger().queue(*id);
        let slot = tokio::select! {
            biased;
            slot = slot => Some(slot),
            _ = go_ahead => None,
        };
        pool.ledger().withdraw(*id);
        slot
    }

    /// The reading of a clock that stands still during waits for memory.
    pub(crate) fn now(&self) -> Duration {
        self.0.clock.now()
    }

    /// Sleeps until [`now`](Self::now) gives `deadline`.
    pub(crate) async fn sleep_until(&self, deadline: Duration) {
        self.0.clock.sleep_until(deadline).await;
    }
}
