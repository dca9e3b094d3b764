//! The store, the cache and the plugin engine that a program's teams share.

mod backend;
mod builder;
mod runs;
mod workspaces;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use crate::sandbox::PrepareError;
use folkmoot_core::{journal::WorkspaceStore, run::Scheduler};
use folkmoot_wasm::Runtime;

use backend::Backend;
pub use builder::HostBuilder;
pub(crate) use workspaces::is_workspace_name;

use crate::{
    Error, Fact, FileError, Memory, Plugin, PluginOptions, Preparation, Sandbox, SandboxOptions,
    TeamFile, Tools, files::Files, folder::Folder, protection::ProtectedFiles,
};

/// Loads and runs teams. Make one and share it; cloning it copies nothing.
///
/// It needs a tokio runtime with time and I/O enabled.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

type Listener = dyn Fn(Option<&Preparation>) + Send + Sync;

struct Shared {
    backend: Backend,
    cache: Option<PathBuf>,
    total_memory: u64,
    workspaces: PathBuf,
    protected: Arc<ProtectedFiles>,
    workspace_store: Option<Arc<dyn WorkspaceStore>>,
    scheduler: Option<Arc<dyn Scheduler>>,
    on_progress: Option<Box<Listener>>,
    /// Started by the first plugin or sandbox.
    runtime: OnceLock<Result<Arc<Runtime>, String>>,
}

impl Host {
    /// A host with the same store and cache as the `folkmoot` command.
    ///
    /// # Errors
    ///
    /// If there is no place for the store.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts describing a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// Starts loading a `.toml` file, the `team.toml` in a folder, or AutoGen's `.json`.
    pub fn team_file(&self, path: impl Into<PathBuf>) -> TeamFile {
        TeamFile::new(self.clone(), path.into())
    }

    /// Loads a `.wasm` or `.py` plugin, for a team that is built in code.
    ///
    /// # Errors
    ///
    /// If the file is not a plugin that this host can run.
    pub async fn plugin(
        &self,
        path: impl Into<PathBuf>,
        options: PluginOptions,
    ) -> Result<Plugin, Error> {
        Plugin::load(self, &Files::Disk, path.into(), options).await
    }

    /// Loads a folder's tools, with nothing granted.
    ///
    /// # Errors
    ///
    /// If there is no such folder. A broken file is among the result's warnings instead.
    pub async fn tools(&self, folder: impl Into<PathBuf>) -> Result<Tools, Error> {
        let path = folder.into();
        path.read_dir().map_err(|error| FileError::new(&path, error))?;
        let mut folder = Folder::list(&Files::Disk, &path)?;
        folder.load(self, &Files::Disk, |_| Some(PluginOptions::default())).await?;
        Ok(Tools::new(self.clone(), &path, &folder.catalog(), folder.problems()))
    }

    /// Makes a Python sandbox. The first on a machine downloads and compiles the runtime, which
    /// takes minutes.
    ///
    /// # Errors
    ///
    /// If the runtime, a package or a font cannot be had.
    pub async fn sandbox(&self, mut options: SandboxOptions) -> Result<Sandbox, Error> {
        options.settings.grants.policy = Some(self.protected_files());
        let (runtime, host) = (self.runtime()?, self.clone());
        let prepare = tokio::task::spawn_blocking(move || {
            let report = host.0.on_progress.as_deref().unwrap_or(&|_| {});
            Sandbox::prepare(runtime, options.settings, &options.source, report)
        });
        match prepare.await.map_err(|panic| Error::Environment(panic.to_string()))? {
            Ok(sandbox) => Ok(sandbox),
            Err(PrepareError::Runtime(cause)) => Err(Error::Environment(cause)),
            Err(PrepareError::Settings(cause)) => Err(Error::Usage(cause)),
        }
    }

    /// The tools `remember` and `recall`, on this host's store.
    pub fn memory(&self) -> Memory {
        Memory::new(self.0.backend.store())
    }

    /// All that has been remembered, oldest first.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn facts(&self) -> Result<Vec<Fact>, Error> {
        Ok(self.0.backend.store().facts(None).await?)
    }

    /// What has been remembered for one user, oldest first.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn facts_of(&self, user: &str) -> Result<Vec<Fact>, Error> {
        Ok(self.0.backend.store().facts(Some(user)).await?)
    }

    /// Deletes the facts of these ids, and gives how many there were.
    ///
    /// # Errors
    ///
    /// If the store cannot be written.
    pub async fn forget(&self, ids: impl IntoIterator<Item = i64>) -> Result<u64, Error> {
        let ids = Vec::from_iter(ids);
        if ids.is_empty() {
            return Ok(0);
        }
        Ok(self.0.backend.store().forget(ids).await?)
    }

    /// The folder of runtimes, build tools and compiled code. It may not exist yet.
    ///
    /// # Errors
    ///
    /// If there is no place for it.
    #[doc(hidden)]
    pub fn cache(&self) -> Result<&Path, Error> {
        let homeless = || Error::Environment("there is no home folder; set FOLKMOOT_CACHE".into());
        self.0.cache.as_deref().ok_or_else(homeless)
    }

    pub(crate) fn runtime(&self) -> Result<Arc<Runtime>, Error> {
        let cache = self.cache()?;
        let start = || Runtime::new(cache, self.0.total_memory).map(Arc::new);
        self.0.runtime.get_or_init(start).clone().map_err(Error::Environment)
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Host").field("store", &self.store_name()).finish_non_exhaustive()
    }
}

fn seed() -> [u8; 32] {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).expect("the system has random numbers");
    seed
}
