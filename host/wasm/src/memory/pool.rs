//! The memory that all of a host's instances share.
//!
//! An instance is charged as it grows, and waits when there is no room. The [`Ledger`] decides
//! which waiting instance continues.

mod clock;
mod ledger;
#[cfg(test)]
mod tests;

use std::{fmt, sync::Arc, time::Duration};

use futures_util::FutureExt as _;
use parking_lot::{Mutex, MutexGuard};

use clock::Clock;
use ledger::{InstanceId, Ledger};

/// The longest wait for memory. It ends a deadlock that the ledger cannot see, such as one through
/// a remote agent that this same host serves.
const WAIT_LIMIT: Duration = Duration::from_secs(600);

tokio::task_local! {
    /// The account of the instance whose request the host is handling.
    static CALLER: MemoryAccount;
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

    /// Opens an account for a new instance. Inside [`MemoryAccount::run_nested`], the new account
    /// is nested in that one.
    pub(crate) fn open(&self) -> MemoryAccount {
        let caller = CALLER.try_with(MemoryAccount::clone).ok();
        let caller = caller.filter(|caller| Arc::ptr_eq(&caller.0.pool.0, &self.0));
        let id = self.ledger().open(caller.as_ref().map(|caller| caller.0.id));
        let clock = caller.as_ref().map(|caller| Arc::clone(&caller.0.clock)).unwrap_or_default();
        MemoryAccount(Arc::new(AccountInner { pool: self.clone(), id, clock, _caller: caller }))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock()
    }
}

/// One instance's share of the host's memory. It is freed when the last clone is dropped.
#[derive(Clone)]
pub struct MemoryAccount(Arc<AccountInner>);

struct AccountInner {
    pool: MemoryPool,
    id: InstanceId,
    /// The instance's callers share this clock, so its waits do not use up their time either.
    clock: Arc<Clock>,
    /// The ledger needs the caller's account to stay open as long as this one does.
    _caller: Option<MemoryAccount>,
}

impl MemoryAccount {
    /// Waits until the pool has these bytes, and takes them. Returns false if it never will.
    pub(super) async fn take(&self, bytes: u64) -> bool {
        let AccountInner { pool, id, clock, .. } = &*self.0;
        let reply = pool.ledger().request(*id, bytes);
        let _paused = clock.pause();
        let Ok(reply) = tokio::time::timeout(WAIT_LIMIT, reply).await else {
            pool.ledger().stop_waiting(*id);
            return false;
        };
        reply.unwrap_or(false)
    }

    /// Runs work that this instance is waiting for, such as its tool call. Any instance that the
    /// work starts is nested in this one.
    pub async fn run_nested<T>(&self, work: impl Future<Output = T>) -> T {
        CALLER.scope(self.clone(), work).await
    }

    /// Opens an account for an instance that this one waits for.
    pub(super) fn open_nested(&self) -> Self {
        CALLER.sync_scope(self.clone(), || self.0.pool.open())
    }

    /// Waits for a slot that other instances hold.
    ///
    /// Returns `None`, to run without a slot, if other instances are waiting for this call's
    /// memory. They may be the ones that hold the slots, so waiting for them could deadlock.
    pub async fn wait_for_slot<T>(&self, slot: impl Future<Output = T>) -> Option<T> {
        let AccountInner { pool, id, .. } = &*self.0;
        let mut slot = std::pin::pin!(slot);
        if let Some(slot) = (&mut slot).now_or_never() {
            return Some(slot);
        }
        let skip_queue = pool.ledger().wait_for_slot(*id);
        let slot = tokio::select! {
            biased;
            slot = slot => Some(slot),
            _ = skip_queue => None,
        };
        pool.ledger().stop_waiting(*id);
        slot
    }

    /// Reads a clock that stands still during waits for memory. Time limits use this clock.
    pub fn now(&self) -> Duration {
        self.0.clock.now()
    }

    /// Sleeps until [`now`](Self::now) reaches `deadline`.
    pub async fn sleep_until(&self, deadline: Duration) {
        self.0.clock.sleep_until(deadline).await;
    }
}

impl fmt::Debug for MemoryAccount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("MemoryAccount").field("id", &self.0.id).finish_non_exhaustive()
    }
}

impl Drop for AccountInner {
    fn drop(&mut self) {
        self.pool.ledger().close(self.id);
    }
}
