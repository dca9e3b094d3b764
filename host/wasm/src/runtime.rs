//! The engine that all of a host's plugins and scripts share.

mod compiler;
mod image;
mod load;
mod raw;
mod snapshot;
mod ticker;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    hash::{DefaultHasher, Hash as _, Hasher as _},
    path::Path,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use wasmtime::{Config, Engine};

pub use compiler::CompileError;
pub use image::MemoryImage;
pub use snapshot::{MemorySnapshot, SnapshotTooLarge};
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
    /// Differs for each version and configuration of the engine.
    engine_hash: u64,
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
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self {
            engine_hash: hasher.finish(),
            cache: Cache::new(std::path::absolute(cache)?),
            ticker: Ticker::start(&engine)?,
            memory: MemoryPool::new(total_memory),
            singletons: Mutex::default(),
            engine,
        })
    }

    /// The wasmtime engine. Its stores need fuel and an epoch deadline.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The cache folder.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Keeps the engine's epoch advancing until the guard is dropped. Hold one while a guest runs.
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
    let mut config = Config::new();
    config.consume_fuel(true).epoch_interruption(true).wasm_exceptions(true);
    config.max_wasm_stack(STACK_SIZE).async_stack_size(STACK_SIZE + (2 << 20));
    config.wasm_component_model_map(true).wasm_component_model_fixed_length_lists(true);
    // Nothing reads this debugging information, and for Python it takes tens of megabytes.
    config.generate_address_map(false).native_unwind_info(false).wasm_backtrace_max_frames(None);
    Engine::new(&config)
}
