//! The engine that all of a host's plugins and code share.

pub(crate) mod cache;
pub(crate) mod compiler;
mod pool;
mod ticker;

use std::{
    hash::{DefaultHasher, Hash as _, Hasher as _},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use wasmtime::{Config, Engine, Module, component::Linker};

pub(crate) use cache::Cache;
pub(crate) use pool::{Account, MemoryPool};
pub(crate) use ticker::Ticker;

use crate::guest::{self, Guest};

/// CPython recurses deeply in C.
const STACK: usize = 8 << 20;

/// Compiles and runs WebAssembly.
pub struct Runtime {
    pub(crate) engine: Engine,
    pub(crate) cache: Cache,
    pub(crate) ticker: Ticker,
    pub(crate) memory: MemoryPool,
    /// Differs for each version and configuration of the engine.
    version: u64,
    linker: OnceLock<Linker<Guest>>,
    /// The interpreter, mapped once for all sandboxes.
    pub(crate) python: OnceLock<Module>,
}

impl Runtime {
    /// Starts an engine that keeps compiled code under `cache`, and whose instances have
    /// `total_memory` bytes between them.
    ///
    /// # Errors
    ///
    /// If this machine cannot run WebAssembly.
    pub fn new(cache: &Path, total_memory: u64) -> Result<Self, String> {
        let start = || {
            let engine = engine()?;
            let mut hasher = DefaultHasher::new();
            engine.precompile_compatibility_hash().hash(&mut hasher);
            let (cache, ticker) =
                (Cache::new(std::path::absolute(cache)?), Ticker::start(&engine)?);
            wasmtime::Result::<_>::Ok(Self {
                engine,
                cache,
                ticker,
                memory: MemoryPool::new(total_memory),
                version: hasher.finish(),
                linker: OnceLock::new(),
                python: OnceLock::new(),
            })
        };
        start().map_err(|error| format!("the WebAssembly engine cannot start: {error:#}"))
    }

    /// Names the limit on all instances together, for one that has reached it.
    pub(crate) fn describe_total_memory(&self) -> String {
        format!(
            "limit of {} on the memory of all plugins and scripts (FOLKMOOT_TOTAL_MEMORY)",
            bytesize::ByteSize(self.memory.limit())
        )
    }

    pub(crate) fn linker(&self) -> &Linker<Guest> {
        self.linker
            .get_or_init(|| guest::linker(&self.engine).expect("each import is defined once"))
    }

    /// The name in the cache of this engine's code for a source with this hash.
    pub(crate) fn compiled_name(&self, hash: impl std::fmt::Display) -> PathBuf {
        format!("compiled/{:016x}/{hash}.cwasm", self.version).into()
    }
}

fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.consume_fuel(true).epoch_interruption(true).wasm_exceptions(true);
    config.max_wasm_stack(STACK).async_stack_size(STACK + (2 << 20));
    config.wasm_component_model_map(true).wasm_component_model_fixed_length_lists(true);
    // Nothing reads these, and for Python they are tens of megabytes.
    config.generate_address_map(false).native_unwind_info(false).wasm_backtrace_max_frames(None);
    Engine::new(&config)
}
