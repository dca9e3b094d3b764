//! What one call of a plugin may use.

use std::time::Duration;

/// The limits on one call of a plugin. A call that reaches one fails, and the run goes on.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Fuel, of which each instruction uses about one unit.
    pub fuel: u64,
    /// Bytes in all of its memories.
    pub memory: u64,
    /// Its running time, including sleeps. Time spent waiting for its model or tools does not
    /// count.
    pub timeout: Duration,
    /// How often an agent or a selector may ask its model or call a tool.
    pub max_calls: u32,
    /// How long it may take to compile, which is done once and not for each call.
    pub compile_timeout: Duration,
    /// Bytes in its writable folders.
    pub disk: u64,
    /// Files and folders in its writable folders.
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
