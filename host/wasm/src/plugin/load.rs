//! Turns a file into a plugin, or says exactly why it cannot be one.

use std::{fs, path::Path, sync::Arc};

use wasmtime::component::Component;

use super::{Compiled, Plugin, exports};
use crate::{Grants, Limits, Runtime, network::Network, raw};

/// The version of `folkmoot:plugin` that this host has.
const WIT: &str = "1.0.0";

/// How the parsers put it, by where the cut falls.
const ENDS_EARLY: [&str; 3] = ["unexpected end", "section too large", "is out of bounds"];

/// Why a file cannot be used as a plugin.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file is something else.
    #[error("it is not WebAssembly")]
    NotWasm,
    /// The file ends too soon.
    #[error("it is truncated; copy or build it again")]
    Truncated,
    /// The file is WebAssembly of the older kind.
    #[error(
        "it is a core module, not a component; build it for wasm32-wasip2, or wrap it with `wasm-tools component new`"
    )]
    CoreModule,
    /// The file is damaged, or uses a feature that this host lacks.
    #[error("it is not a valid component: {0}")]
    Invalid(String),
    /// The component was built for a later Folkmoot.
    #[error(
        "it was built for the newer WIT folkmoot:plugin@{0}, and this host has {WIT}; upgrade Folkmoot"
    )]
    NewerWit(String),
    /// The component needs something that this host does not have.
    #[error("it has an import that this host does not provide: {0}")]
    UnknownImport(String),
    /// The component failed when it was asked to describe itself.
    #[error("it failed as it was loaded: {0}")]
    Start(String),
    /// It may not have what it was granted.
    #[error("{0}")]
    Grant(String),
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
        wasm: &[u8],
        limits: Limits,
        grants: Grants,
    ) -> Result<Self, LoadError> {
        let hash = blake3::hash(wasm);
        let component = match wasm[..] {
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => return Err(LoadError::CoreModule),
            _ if wasm.iter().zip(b"\0asm").all(|(byte, magic)| byte == magic) => {
                compile(runtime, wasm, &hash).map_err(|error| invalid(&error))?
            }
            _ => return Err(LoadError::NotWasm),
        };
        // A plugin for a later 1.x loads, so long as it uses nothing new.
        let newer = newer_wit(&component);
        let linked = match (runtime.linker().instantiate_pre(&component), newer) {
            (Ok(linked), newer)
                if newer.as_ref().is_none_or(|version| version.starts_with("1.")) =>
            {
                linked
            }
            (result, newer) => {
                let unknown = || {
                    LoadError::UnknownImport(
                        result.err().map(|error| format!("{error:#}")).unwrap_or_default(),
                    )
                };
                return Err(newer.map_or_else(unknown, LoadError::NewerWit));
            }
        };
        for mount in grants.mounts.iter().filter(|mount| mount.is_writable) {
            runtime
                .cache
                .keep_out_of(&mount.host)
                .map_err(|error| LoadError::Grant(error.to_string()))?;
        }

        let exports = exports::find(&component);
        let docs = if exports.is_empty() { Default::default() } else { exports::Docs::read(wasm) };
        let network =
            Arc::new(Network::new(&grants.http, &grants.secrets, format!("[plugins.{name}]")));
        let (name, grants, runtime) = (name.into(), Arc::new(grants), Arc::clone(runtime));
        Ok(Self(Arc::new(Compiled {
            name,
            hash,
            limits,
            grants,
            network,
            runtime,
            linked,
            exports,
            docs,
        })))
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

fn invalid(error: &wasmtime::Error) -> LoadError {
    match error.root_cause().to_string().lines().next().unwrap_or_default() {
        cause if ENDS_EARLY.iter().any(|sign| cause.contains(sign)) => LoadError::Truncated,
        cause => LoadError::Invalid(cause.into()),
    }
}

fn newer_wit(component: &Component) -> Option<String> {
    let (kind, engine) = (component.component_type(), component.engine());
    let names = kind.imports(engine).chain(kind.exports(engine)).map(|(name, _)| name);
    let versions =
        names.filter_map(|name| Some(name.strip_prefix("folkmoot:plugin/")?.split_once('@')?.1));
    versions.filter(|version| *version > WIT).max().map(Into::into)
}
