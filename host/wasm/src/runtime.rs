//! The engines that all of a host's plugins and scripts share.

mod bundled;
mod child;
mod config;
mod image;
mod load;
mod module;
mod raw;
mod snapshot;
mod source_lines;
mod ticker;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    path::Path,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use wasmtime::Engine;

pub use child::CompileError;
pub use image::MemoryImage;
pub use module::CompiledModule;
pub use snapshot::{MemorySnapshot, SnapshotTooLarge};
pub use source_lines::{SourceLine, SourceLines};
pub use ticker::TickGuard;

use crate::{
    cache::Cache,
    memory::{MemoryAccount, MemoryPool},
};
use config::{new_engine, new_plugin_engine};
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
            ticker: Ticker::start(plugin_engine.clone())?,
            memory: MemoryPool::new(total_memory),
            singletons: Mutex::default(),
            engine,
            plugin_engine,
        })
    }

    /// The engine for core modules. Its stores need fuel.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The engine for components. Its stores need an epoch deadline too, and its traps have backtraces.
    pub fn plugin_engine(&self) -> &Engine {
        &self.plugin_engine
    }

    /// The cache folder.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Keeps the plugins' epoch advancing until the guard is dropped. Hold one while a plugin runs.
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
