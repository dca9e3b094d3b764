//! Turns a file into a plugin, or says exactly why it cannot be one.

use std::{fs, io, sync::Arc, time::Duration};

use semver::Version;
use wasmtime::component::Component;

use super::{Compiled, Plugin, exports};
use crate::{
    Grants, Limits, Runtime,
    network::Network,
    raw,
    runtime::compiler::{self, CompileError},
};

/// The version of `folkmoot:plugin` that this host has.
const WIT: Version = Version::new(1, 0, 0);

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
    /// It was not compiled within this time.
    #[error(
        "it was not compiled within the limit of {} (`compile_timeout` in its table)",
        humantime::format_duration(*.0)
    )]
    CompileTimeout(Duration),
    /// The process that compiles it could not be started, or died.
    #[error("it cannot be compiled: {0}")]
    Compiler(#[from] io::Error),
    /// The component was built for a later Folkmoot.
    #[error(
        "it was built for the newer WIT folkmoot:plugin@{0}, and this host has {WIT}; upgrade Folkmoot"
    )]
    NewerWit(Version),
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
    /// Loads a component, compiling it unless it is cached. This runs none of its code, and
    /// dropping the future stops the compiler.
    ///
    /// # Errors
    ///
    /// If the file is not a component that this host can link.
    pub async fn load(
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
                let compiling = compile(runtime, wasm, &hash);
                let compiled = tokio::time::timeout(limits.compile_timeout, compiling).await;
                compiled.map_err(|_| LoadError::CompileTimeout(limits.compile_timeout))??
            }
            _ => return Err(LoadError::NotWasm),
        };
        // A plugin for a later 1.x loads, so long as it uses nothing new.
        let newer = newer_wit(&component);
        let linked = match (runtime.linker().instantiate_pre(&component), newer) {
            (Ok(linked), newer)
                if newer.as_ref().is_none_or(|version| version.major == WIT.major) =>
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
async fn compile(
    runtime: &Arc<Runtime>,
    wasm: &[u8],
    hash: &blake3::Hash,
) -> Result<Component, LoadError> {
    let name = runtime.compiled_name(hash);
    let cached = || raw::load_component(&runtime.engine, &runtime.cache.existing(&name)?).ok();
    if let Some(component) = cached() {
        return Ok(component);
    }
    let _claim = runtime.cache.claim(&name).await;
    if let Some(component) = cached() {
        return Ok(component);
    }
    let code = compiler::compile(wasm).await.map_err(|error| match error {
        CompileError::Invalid(cause) => invalid(&cause),
        CompileError::Process(error) => error.into(),
    })?;

    let runtime = Arc::clone(runtime);
    let keep = tokio::task::spawn_blocking(move || {
        let cached = runtime.cache.file(name, |draft| Ok(fs::write(draft, &code)?));
        cached.and_then(|path| raw::load_component(&runtime.engine, &path)).or_else(|error| {
            tracing::warn!("compiled code was not cached: {error:#}");
            raw::load_compiled(&runtime.engine, &code)
        })
    });
    keep.await.map_err(io::Error::from)?.map_err(|error| invalid(&error.root_cause().to_string()))
}

fn invalid(cause: &str) -> LoadError {
    match cause.lines().next().unwrap_or_default() {
        cause if ENDS_EARLY.iter().any(|sign| cause.contains(sign)) => LoadError::Truncated,
        cause => LoadError::Invalid(cause.into()),
    }
}

fn newer_wit(component: &Component) -> Option<Version> {
    let (kind, engine) = (component.component_type(), component.engine());
    let names = kind.imports(engine).chain(kind.exports(engine)).map(|(name, _)| name);
    let versions =
        names.filter_map(|name| Some(name.strip_prefix("folkmoot:plugin/")?.split_once('@')?.1));
    versions
        .filter_map(|version| Version::parse(version).ok())
        .filter(|version| *version > WIT)
        .max()
}
