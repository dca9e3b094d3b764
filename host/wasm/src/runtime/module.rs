//! A compiled module that is loaded only when it is first needed.

use std::{fs::File, sync::OnceLock};

use wasmtime::{Engine, Module, Result};

use super::raw;

/// A module in the cache. Its file is kept open, so the cache may be deleted in the meantime.
#[derive(Debug)]
pub struct CompiledModule {
    engine: Engine,
    file: File,
    loaded: OnceLock<Module>,
}

impl CompiledModule {
    pub(super) fn new(engine: Engine, file: File) -> Self {
        Self { engine, file, loaded: OnceLock::new() }
    }

    /// Maps the code, which takes a few milliseconds the first time.
    pub fn load(&self) -> Result<&Module> {
        if let Some(module) = self.loaded.get() {
            return Ok(module);
        }
        let module = raw::load_module(&self.engine, &self.file)?;
        Ok(self.loaded.get_or_init(|| module))
    }
}
