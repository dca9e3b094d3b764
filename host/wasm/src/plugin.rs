//! A compiled component, and the roles that it can play.

mod call;
mod roles;

use std::{fs, path::Path, sync::Arc};

use folkmoot_core::{Agent, Selector, Tool};
use wasmtime::component::{Component, InstancePre};

use crate::{
    Limits, Runtime,
    guest::{
        Guest,
        bindings::{agent, selector, tools},
    },
    raw,
};

/// Compiling cannot be interrupted, so its input is bounded instead.
const SIZE_LIMIT: u64 = 256 << 20;

/// A plugin, ready to be called. Cloning it copies nothing.
#[derive(Clone)]
pub struct Plugin(Arc<Compiled>);

struct Compiled {
    name: String,
    hash: blake3::Hash,
    limits: Limits,
    runtime: Arc<Runtime>,
    linked: InstancePre<Guest>,
}

/// Why a file cannot be used as a plugin.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file cannot be read.
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    /// The file is too large.
    #[error("it is larger than the limit of 256 MiB")]
    TooLarge,
    /// The file is WebAssembly of the older kind.
    #[error("it is a core module, not a component; build it for wasm32-wasip2")]
    CoreModule,
    /// The file is not WebAssembly, or is damaged.
    #[error("it is not a valid component: {0}")]
    Invalid(String),
    /// The component needs something that this host does not have.
    #[error("it needs something that this host lacks: {0}")]
    Unlinkable(String),
    /// The component failed when it was asked for its tools.
    #[error("its tools cannot be listed: {0}")]
    Definitions(String),
}

impl Plugin {
    /// Loads a component, compiling it unless it is cached. This blocks, and runs none of its code.
    ///
    /// # Errors
    ///
    /// If the file is not a component that this host can link.
    pub fn load(
        runtime: &Arc<Runtime>,
        name: &str,
        path: &Path,
        limits: Limits,
    ) -> Result<Self, LoadError> {
        if fs::metadata(path)?.len() > SIZE_LIMIT {
            return Err(LoadError::TooLarge);
        }
        let wasm = fs::read(path)?;
        if wasm.starts_with(b"\0asm\x01\0\0\0") {
            return Err(LoadError::CoreModule);
        }
        let hash = blake3::hash(&wasm);
        let component = compile(runtime, &wasm, &hash).map_err(|error| {
            LoadError::Invalid(
                error.root_cause().to_string().lines().next().unwrap_or_default().into(),
            )
        })?;
        let linked = runtime.linker().instantiate_pre(&component);
        let linked = linked.map_err(|error| LoadError::Unlinkable(format!("{error:#}")))?;
        Ok(Self(Arc::new(Compiled {
            name: name.into(),
            hash,
            limits,
            runtime: Arc::clone(runtime),
            linked,
        })))
    }

    /// Its name in the team file.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The BLAKE3 hash of its file, in hexadecimal.
    pub fn hash(&self) -> String {
        self.0.hash.to_string()
    }

    /// Its tools, if it has any.
    ///
    /// # Errors
    ///
    /// If it fails to list them.
    pub async fn tools(&self) -> Result<Vec<Arc<dyn Tool>>, LoadError> {
        let Ok(export) = tools::GuestIndices::new(&self.0.linked) else { return Ok(Vec::new()) };
        roles::tools(self, export).await.map_err(|error| LoadError::Definitions(error.to_string()))
    }

    /// The plugin as a selector, if it is one.
    pub fn selector(&self) -> Option<impl Selector + use<>> {
        let export = selector::GuestIndices::new(&self.0.linked).ok()?;
        Some(roles::Role { plugin: self.clone(), export })
    }

    /// The plugin as an agent, if it is one.
    pub fn agent(&self) -> Option<impl Agent + use<>> {
        let export = agent::GuestIndices::new(&self.0.linked).ok()?;
        Some(roles::Role { plugin: self.clone(), export })
    }
}

/// A cache that cannot be written costs time and nothing more.
fn compile(runtime: &Runtime, wasm: &[u8], hash: &blake3::Hash) -> wasmtime::Result<Component> {
    let write = |draft: &Path| Ok(fs::write(draft, runtime.engine.precompile_component(wasm)?)?);
    let cached = runtime.cache.file(runtime.compiled_name(hash), write);
    cached.and_then(|path| raw::load_component(&runtime.engine, &path)).or_else(|error| {
        let component = Component::from_binary(&runtime.engine, wasm)?;
        tracing::warn!("compiled code was not cached: {error:#}");
        Ok(component)
    })
}
