//! What one call of a plugin may use.

use std::time::Duration;

use async_trait::async_trait;
use wasmtime::ResourceLimiterAsync;

use crate::runtime::Account;

/// The limits on one call of a plugin. A call that reaches one fails, and nothing else does.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// About one unit for each instruction.
    pub fuel: u64,
    /// Bytes in all of its memories.
    pub memory: u64,
    /// Its own time, sleeps included. Time spent waiting for its model or tools does not count.
    pub timeout: Duration,
    /// How often an agent may ask its model or call a tool.
    pub max_calls: u32,
    /// How long it may take to compile, which is done once and not for each call.
    pub compile_timeout: Duration,
    /// Bytes in its writable folders.
    pub disk: u64,
    /// Files and folders in the same.
    pub max_files: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 20_000_000_000,
            memory: 256 << 20,
            timeout: Duration::from_secs(30),
            max_calls: 100,
            compile_timeout: Duration::from_secs(300),
            disk: 1 << 30,
            max_files: 10_000,
        }
    }
}

/// Counts all of a store's memories and tables against one budget, and against the host's pool.
/// Wasmtime's own limiter bounds each memory alone.
pub(crate) struct MemoryBudget {
    left: usize,
    /// `None` only for the host's own Python, which prepares the sandbox.
    pub(crate) account: Option<Account>,
    /// A guest that is refused memory usually traps later, for no visible reason.
    pub(crate) exceeded: Option<MemoryLimit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MemoryLimit {
    Instance,
    Host,
}

impl MemoryBudget {
    pub(crate) fn new(bytes: u64, account: Option<Account>) -> Self {
        Self { left: bytes.try_into().unwrap_or(usize::MAX), account, exceeded: None }
    }

    /// Takes bytes from the budget, if it has them. This waits while the host has none to spare.
    pub(crate) async fn take(&mut self, bytes: usize) -> bool {
        let Some(left) = self.left.checked_sub(bytes) else {
            self.exceeded = Some(MemoryLimit::Instance);
            return false;
        };
        if let Some(account) = &self.account
            && !account.take(bytes as u64).await
        {
            self.exceeded = Some(MemoryLimit::Host);
            return false;
        }
        self.left = left;
        true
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

    /// Each reserves gigabytes of address space, however small it is.
    fn memories(&self) -> usize {
        16
    }
}
