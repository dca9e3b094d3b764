//! Turns a file into a plugin, or says exactly why it cannot be one.

use std::{io, sync::Arc, time::Duration};

use folkmoot_core::role::TurnError;
use folkmoot_wasm::{CompileError, Grants, Runtime, SourceLines, network::Network};
use semver::Version;
use wasmtime::component::{Component, InstancePre, Linker};

use super::{Plugin, PluginInner, exports};
use crate::{
    guest::{self, Guest, GuestConfig},
    limits::Limits,
};

/// The version of `folkmoot:plugin` that this host has.
const WIT_VERSION: Version = Version::new(1, 0, 0);

const MAGIC: &[u8] = b"\0asm";
const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";

/// The parsers' messages for a truncated file. Which one they give depends on where it ends.
const TRUNCATION_MESSAGES: [&str; 3] = ["unexpected end", "section too large", "is out of bounds"];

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
        if wasm.starts_with(CORE_MODULE_HEADER) {
            return Err(LoadError::CoreModule);
        }
        // A file that ends inside the magic number is reported as truncated.
        if !wasm.starts_with(MAGIC) && !MAGIC.starts_with(wasm) {
            return Err(LoadError::NotWasm);
        }
        let hash = blake3::hash(wasm);
        let compiling = runtime.load_component(wasm, &hash);
        let component = tokio::time::timeout(limits.compile_timeout, compiling)
            .await
            .map_err(|_| LoadError::CompileTimeout(limits.compile_timeout))??;
        let linked = link(runtime, &component)?;
        for mount in grants.mounts.iter().filter(|mount| mount.is_writable) {
            runtime
                .cache()
                .ensure_outside(&mount.host_path)
                .map_err(|error| LoadError::Grant(error.to_string()))?;
        }

        let exports = exports::find(&component);
        let docs = if exports.is_empty() { Default::default() } else { exports::Docs::read(wasm) };
        let source_lines = SourceLines::new(wasm);
        let network = Network::new(&grants.http, &grants.secrets, format!("[plugins.{name}]"));
        let config = GuestConfig {
            runtime: Arc::clone(runtime),
            limits,
            grants: Arc::new(grants),
            network: Arc::new(network),
        };
        Ok(Self(Arc::new(PluginInner {
            name: name.into(),
            hash,
            config,
            linked,
            exports,
            docs,
            source_lines,
        })))
    }
}

/// A plugin that was built for a later 1.x links, as long as it uses nothing new.
fn link(runtime: &Runtime, component: &Component) -> Result<InstancePre<Guest>, LoadError> {
    let linker = runtime.singleton::<Linker<Guest>>();
    let linker = linker.get_or_init(|| {
        guest::linker(runtime.plugin_engine()).expect("each import is defined once")
    });
    let linked = linker.instantiate_pre(component);
    if let Some(version) = newer_wit_version(component)
        && (linked.is_err() || version.major != WIT_VERSION.major)
    {
        return Err(LoadError::NewerWit(version));
    }
    linked.map_err(|error| LoadError::UnknownImport(format!("{error:#}")))
}

fn newer_wit_version(component: &Component) -> Option<Version> {
    let component_type = component.component_type();
    let engine = component.engine();
    let interfaces = component_type.imports(engine).chain(component_type.exports(engine));
    interfaces
        .filter_map(|(name, _)| name.strip_prefix("folkmoot:plugin/")?.split_once('@'))
        .filter_map(|(_, version)| Version::parse(version).ok())
        .filter(|version| *version > WIT_VERSION)
        .max()
}

/// Why a file cannot be used as a plugin.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file is not WebAssembly at all.
    #[error("it is not WebAssembly")]
    NotWasm,
    /// The file ends too soon.
    #[error("it is truncated; copy or build it again")]
    Truncated,
    /// The file is a core module and not a component.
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
        "it was built for the newer WIT folkmoot:plugin@{0}, and this host has {WIT_VERSION}; upgrade Folkmoot"
    )]
    NewerWit(Version),
    /// The component needs something that this host does not have.
    #[error("it has an import that this host does not provide: {0}")]
    UnknownImport(String),
    /// The component failed when it was asked to describe itself.
    #[error("it failed as it was loaded: {0}")]
    Start(String),
    /// One of its writable mounts cannot be used.
    #[error("{0}")]
    Grant(String),
}

impl LoadError {
    pub(super) fn start(error: TurnError) -> Self {
        Self::Start(error.to_string())
    }
}

impl From<CompileError> for LoadError {
    fn from(error: CompileError) -> Self {
        match error {
            CompileError::Process(error) => Self::Compiler(error),
            CompileError::Invalid(cause) => {
                let cause = cause.lines().next().unwrap_or_default();
                if TRUNCATION_MESSAGES.iter().any(|message| cause.contains(message)) {
                    Self::Truncated
                } else {
                    Self::Invalid(cause.into())
                }
            }
        }
    }
}
