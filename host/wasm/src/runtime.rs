//! The engine that all of a host's plugins share.

mod cache;
mod ticker;

use std::path::PathBuf;

use wasmtime::{Config, Engine, component::Linker};

pub(crate) use cache::Cache;
pub(crate) use ticker::Ticker;

use crate::guest::{self, Guest};

/// Compiles and runs plugins.
pub struct Runtime {
    pub(crate) engine: Engine,
    pub(crate) linker: Linker<Guest>,
    pub(crate) cache: Cache,
    pub(crate) ticker: Ticker,
}

impl Runtime {
    /// Starts an engine that keeps compiled code under `cache`.
    ///
    /// # Errors
    ///
    /// If this machine cannot run WebAssembly.
    pub fn new(cache: PathBuf) -> Result<Self, String> {
        let start = || {
            let mut config = Config::new();
            config.consume_fuel(true).epoch_interruption(true).wasm_exceptions(true);
            let engine = Engine::new(&config)?;
            let (linker, cache) = (guest::linker(&engine)?, Cache::new(&engine, cache));
            wasmtime::Result::<_>::Ok(Self {
                ticker: Ticker::start(&engine)?,
                engine,
                linker,
                cache,
            })
        };
        start().map_err(|error| format!("the WebAssembly engine cannot start: {error:#}"))
    }
}
