//! Loads compiled code and memory images from the cache, and makes those that it lacks.

use std::{
    fmt::Display,
    fs,
    hash::{DefaultHasher, Hash as _, Hasher as _},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_os::files::open_code;
use wasmtime::{Engine, Result, component::Component};

use super::{
    CompileError, CompiledModule, MemoryImage, Runtime, bundled,
    child::{self, Job},
    raw,
};

impl Runtime {
    /// Loads a component whose bytes have this hash. If it is not in the cache, it is compiled in a
    /// child process, which is killed if the future is dropped.
    pub async fn load_component(
        self: &Arc<Self>,
        wasm: &[u8],
        hash: &blake3::Hash,
    ) -> Result<Component, CompileError> {
        let name = compiled_name(&self.plugin_engine, hash);
        let cached = || raw::load_component(&self.plugin_engine, &self.cache.existing(&name)?).ok();
        if let Some(component) = cached() {
            return Ok(component);
        }
        let _claim = self.cache.claim(&name).await;
        if let Some(component) = cached() {
            return Ok(component);
        }
        let code = child::run(Job::Compile, wasm).await?;

        let runtime = Arc::clone(self);
        let saving = tokio::task::spawn_blocking(move || runtime.save_and_load(&name, &code));
        let component = saving.await.map_err(io::Error::from)?;
        component.map_err(|error| CompileError::Invalid(error.root_cause().to_string()))
    }

    /// Deletes a component's compiled code from the cache.
    pub fn forget_component(&self, wasm: &[u8]) {
        self.cache.remove(&compiled_name(&self.plugin_engine, blake3::hash(wasm)));
    }

    /// If the cache cannot be written, this loads the code from memory instead.
    fn save_and_load(&self, name: &Path, code: &[u8]) -> Result<Component> {
        let saved = self.cache.file(name, |temporary| Ok(fs::write(temporary, code)?));
        saved.and_then(|path| raw::load_component(&self.plugin_engine, &path)).or_else(|error| {
            tracing::warn!("compiled code was not cached: {error:#}");
            raw::load_compiled(&self.plugin_engine, code)
        })
    }

    /// Opens the core module that `key` identifies. If it is neither in the cache nor bundled with
    /// this program, this compiles the bytes that `wasm` returns, which blocks and has no time limit.
    pub fn open_module(
        &self,
        key: &str,
        wasm: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<CompiledModule> {
        let name = compiled_name(&self.engine, key);
        let path = self.cache.file(&name, |temporary| {
            if !bundled::unpack(&name, temporary)? {
                fs::write(temporary, self.engine.precompile_module(&wasm()?)?)?;
            }
            Ok(())
        })?;
        Ok(CompiledModule::new(self.engine.clone(), open_code(&path)?))
    }

    /// Opens the memory image with this name. If it is not in the cache, `make` is called first to
    /// [write](MemoryImage::write) it at a temporary path.
    pub fn load_memory_image(
        &self,
        name: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<MemoryImage> {
        Ok(MemoryImage::open(&self.cache.file(name, make)?)?)
    }
}

/// Each version and configuration of an engine has a folder of its own.
fn compiled_name(engine: &Engine, key: impl Display) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    format!("compiled/{:016x}/{key}.cwasm", hasher.finish()).into()
}
