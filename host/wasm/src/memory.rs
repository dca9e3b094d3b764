//! Limits the memory of each instance, and of all of a host's instances together.

mod pool;

use async_trait::async_trait;
use wasmtime::ResourceLimiterAsync;

pub use pool::MemoryAccount;
pub(crate) use pool::MemoryPool;

/// Counts all of a store's memories and tables against one limit, and against the host's total.
/// Wasmtime's own limiter only limits each memory separately.
#[derive(Debug)]
pub struct MemoryBudget {
    bytes_left: usize,
    account: Option<MemoryAccount>,
    exceeded: Option<MemoryLimit>,
}

/// Which limit an allocation exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryLimit {
    /// The limit on this one instance.
    Instance,
    /// The limit on all of the host's instances together.
    Host,
}

impl MemoryBudget {
    /// Creates a budget of `bytes`. Without an account, it does not count toward the host's total.
    pub fn new(bytes: u64, account: Option<MemoryAccount>) -> Self {
        Self { bytes_left: bytes.try_into().unwrap_or(usize::MAX), account, exceeded: None }
    }

    /// Takes bytes from the budget, and returns whether it had them. This waits while the host has
    /// none to spare.
    pub async fn take(&mut self, bytes: usize) -> bool {
        let Some(bytes_left) = self.bytes_left.checked_sub(bytes) else {
            self.exceeded = Some(MemoryLimit::Instance);
            return false;
        };
        if let Some(account) = &self.account
            && !account.take(bytes as u64).await
        {
            self.exceeded = Some(MemoryLimit::Host);
            return false;
        }
        self.bytes_left = bytes_left;
        true
    }

    /// The bytes that it can still give.
    pub fn bytes_left(&self) -> usize {
        self.bytes_left
    }

    /// Returns a budget of what is left of this one, for an instance that this one starts and waits
    /// for. That instance's memory goes back to the host when it ends.
    pub fn for_child(&self) -> Self {
        let account = self.account.as_ref().map(MemoryAccount::open_nested);
        Self { bytes_left: self.bytes_left, account, exceeded: None }
    }

    /// Takes note of a limit that such an instance has reached.
    pub fn note_refusal(&mut self, child: &Self) {
        self.exceeded = child.exceeded.or(self.exceeded);
    }

    /// The limit that last refused an allocation, if any has.
    ///
    /// A guest that is refused memory usually traps later, and the trap does not say why.
    pub fn exceeded(&self) -> Option<MemoryLimit> {
        self.exceeded
    }
}

#[async_trait]
impl ResourceLimiterAsync for MemoryBudget {
    async fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.take(desired.saturating_sub(current)).await)
    }

    async fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.take(desired.saturating_sub(current).saturating_mul(size_of::<usize>())).await)
    }

    fn instances(&self) -> usize {
        1000
    }

    fn tables(&self) -> usize {
        100
    }

    /// This is low because each memory reserves gigabytes of address space, however small it is.
    fn memories(&self) -> usize {
        16
    }
}
