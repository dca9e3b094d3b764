//! The engines that all of a host's plugins and scripts share.

mod child;
mod image;
mod load;
mod raw;
mod snapshot;
mod source_lines;
mod ticker;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    num::NonZeroUsize,
    path::Path,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use wasmtime::{Config, Engine};

pub use child::CompileError;
pub use image::MemoryImage;
pub use snapshot::{MemorySnapshot, SnapshotTooLarge};
pub use source_lines::{SourceLine, SourceLines};
pub use ticker::TickGuard;

use crate::{
    cache::Cache,
    memory::{MemoryAccount, MemoryPool},
};
use ticker::Ticker;

/// The bytes of stack that a guest's calls may use. This is large because CPython recurses deeply in
/// C. Only the part that a guest reaches takes any memory.
pub const STACK_SIZE: usize = 64 << 20;

/// Compiles and runs WebAssembly.
pub struct Runtime {
    engine: Engine,
    plugin_engine: Engine,
    cache: Cache,
    ticker: Ticker,
    memory: MemoryPool,
    singletons: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Runtime {
    /// Starts an engine that keeps compiled code under `cache`, and whose instances share
    /// `total_memory` bytes.
    ///
    /// # Errors
    ///
    /// If this machine cannot run WebAssembly.
    pub fn new(cache: &Path, total_memory: u64) -> Result<Self, StartError> {
        Self::start(cache, total_memory).map_err(StartError)
    }

    fn start(cache: &Path, total_memory: u64) -> wasmtime::Result<Self> {
        let engine = new_engine()?;
        let plugin_engine = new_plugin_engine()?;
        Ok(Self {
            cache: Cache::new(std::path::absolute(cache)?),
            ticker: Ticker::start([engine.clone(), plugin_engine.clone()])?,
            memory: MemoryPool::new(total_memory),
            singletons: Mutex::default(),
            engine,
            plugin_engine,
        })
    }

    /// The engine for core modules. Its stores need fuel and an epoch deadline.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The engine for components. It is like the other, but its traps have backtraces.
    pub fn plugin_engine(&self) -> &Engine {
        &self.plugin_engine
    }

    /// The cache folder.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Keeps the engines' epochs advancing until the guard is dropped. Hold one while a guest runs.
    pub fn keep_ticking(&self) -> TickGuard {
        self.ticker.keep_ticking()
    }

    /// Opens an account through which a new instance takes its share of the total memory.
    pub fn open_memory_account(&self) -> MemoryAccount {
        self.memory.open()
    }

    /// Describes the limit on the total memory, for the error of an instance that has reached it.
    pub fn describe_total_memory(&self) -> String {
        format!(
            "limit of {} on the memory of all plugins and scripts (FOLKMOOT_TOTAL_MEMORY)",
            bytesize::ByteSize(self.memory.limit())
        )
    }

    /// Returns this runtime's one cell for a value of type `T`.
    ///
    /// The crates above this one keep there what they need to make only once for an engine, such as
    /// a linker.
    pub fn singleton<T: Send + Sync + 'static>(&self) -> Arc<OnceLock<T>> {
        let mut singletons = self.singletons.lock();
        let cell =
            singletons.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(OnceLock::<T>::new()));
        Arc::clone(cell).downcast().expect("each cell is stored under its own type")
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Runtime").field("cache", &self.cache).finish_non_exhaustive()
    }
}

/// Why a [`Runtime`] could not be started.
#[derive(Debug, thiserror::Error)]
#[error("the WebAssembly engine cannot start: {0:#}")]
pub struct StartError(wasmtime::Error);

fn new_engine() -> wasmtime::Result<Engine> {
    Engine::new(&config())
}

/// A backtrace costs nothing until there is a trap.
fn new_plugin_engine() -> wasmtime::Result<Engine> {
    let frame_limit = NonZeroUsize::new(100);
    Engine::new(config().generate_address_map(true).wasm_backtrace_max_frames(frame_limit))
}

fn config() -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).epoch_interruption(true).wasm_exceptions(true);
    config.max_wasm_stack(STACK_SIZE).async_stack_size(STACK_SIZE + (2 << 20));
    config.wasm_component_model_map(true).wasm_component_model_fixed_length_lists(true);
    // For Python's sandbox, this debugging information would take tens of megabytes.
    config.generate_address_map(false).native_unwind_info(false).wasm_backtrace_max_frames(None);
    config
}
