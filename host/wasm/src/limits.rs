//! What one call of a plugin may use.

use std::time::Duration;

use wasmtime::ResourceLimiter;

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
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 20_000_000_000,
            memory: 256 << 20,
            timeout: Duration::from_secs(30),
            max_calls: 100,
        }
    }
}

/// Counts all of a store's memories and tables against one budget. Wasmtime's own limiter bounds
/// each memory alone.
pub(crate) struct MemoryBudget {
    left: usize,
    /// A guest that is refused memory usually traps later, for no visible reason.
    pub(crate) exceeded: bool,
}

impl MemoryBudget {
    pub(crate) fn new(bytes: u64) -> Self {
        Self { left: bytes.try_into().unwrap_or(usize::MAX), exceeded: false }
    }

    /// Takes bytes from the budget, if it has them.
    pub(crate) fn take(&mut self, bytes: usize) -> bool {
        let left = self.left.checked_sub(bytes);
        self.left = left.unwrap_or(self.left);
        self.exceeded |= left.is_none();
        left.is_some()
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.take(desired.saturating_sub(current)))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.take(desired.saturating_sub(current).saturating_mul(size_of::<usize>())))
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
