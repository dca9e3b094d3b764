//! The store, the cache and the plugin engine that a program's teams share.

use std::{
    env,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use etcetera::BaseStrategy as _;
use folkmoot_core::journal::{self, Store};
use folkmoot_store::SqliteStore;
use folkmoot_wasm::Runtime;

use crate::{
    Error, Event, Plugin, PluginLimits, Run, RunOptions, RunSummary, StoreError, Team, TeamFile,
};

/// Loads and runs teams. Make one and share it; cloning it copies nothing.
///
/// It needs a tokio runtime with time and I/O enabled.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

struct Shared {
    store: Arc<dyn Store>,
    cache: Option<PathBuf>,
    /// Started by the first plugin.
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
        HostBuilder { store: None, cache: None }
    }

    /// Starts loading a `.toml` file, or the `team.toml` in a folder.
    pub fn team_file(&self, path: impl Into<PathBuf>) -> TeamFile {
        TeamFile::new(self.clone(), path.into())
    }

    /// Loads a `.wasm` plugin, for a team that is built in code.
    ///
    /// # Errors
    ///
    /// If the file is not a component that this host can run.
    pub async fn plugin(
        &self,
        path: impl Into<PathBuf>,
        limits: PluginLimits,
    ) -> Result<Plugin, Error> {
        Plugin::load(self, path.into(), limits).await
    }

    /// Starts a run. Whatever goes wrong from here on is told by its last event.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, or if the system has no random numbers.
    pub fn run(&self, team: &Team, task: impl Into<RunOptions>) -> Run {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("the system has random numbers");
        folkmoot_core::start(team, task.into(), Arc::clone(&self.0.store), seed)
    }

    /// The latest stored runs, newest first.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn runs(&self, limit: u32) -> Result<Vec<RunSummary>, Error> {
        Ok(self.0.store.list(limit).await?)
    }

    /// The events of a stored run, found by its id or the start of it.
    ///
    /// # Errors
    ///
    /// If there is not exactly one such run, or the store cannot be read.
    pub async fn events(&self, run: &str) -> Result<Vec<Event>, Error> {
        journal::story(self.0.store.read(run).await?).map_err(|key| {
            StoreError::unusable(
                format!("of run {run}"),
                format!("the reply at {} is missing", key.as_str()),
            )
            .into()
        })
    }

    pub(crate) fn runtime(&self) -> Result<Arc<Runtime>, Error> {
        let start = || {
            let cache =
                self.0.cache.clone().ok_or("there is no home folder; set FOLKMOOT_CACHE")?;
            Runtime::new(cache).map(Arc::new)
        };
        self.0.runtime.get_or_init(start).clone().map_err(Error::Environment)
    }
}

/// Describes a [`Host`].
#[must_use]
pub struct HostBuilder {
    store: Option<SqliteStore>,
    cache: Option<PathBuf>,
}

impl HostBuilder {
    /// Keeps runs in this SQLite file. The default is `FOLKMOOT_STORE`, or else `folkmoot/runs.db`
    /// in the user's data folder.
    pub fn store(mut self, path: impl Into<PathBuf>) -> Self {
        self.store = Some(SqliteStore::new(path));
        self
    }

    /// Keeps runs only as long as the host lasts.
    pub fn store_in_memory(mut self) -> Self {
        self.store = Some(SqliteStore::in_memory());
        self
    }

    /// Keeps compiled code in this folder, which only trusted users may be able to write. The
    /// default is `FOLKMOOT_CACHE`, or else `folkmoot` in the user's cache folder.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Makes the host. Nothing is opened until it is needed.
    ///
    /// # Errors
    ///
    /// If there is no place for the store.
    pub fn build(self) -> Result<Host, Error> {
        let home = etcetera::choose_base_strategy().ok();
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = self.cache.or_else(|| variable("FOLKMOOT_CACHE"));
        let cache = cache.or_else(|| Some(home.as_ref()?.cache_dir().join("folkmoot")));
        let store = match (self.store, variable("FOLKMOOT_STORE"), home) {
            (Some(store), ..) => store,
            (_, Some(url), _) if url.to_string_lossy().contains("://") => {
                return Err(Error::Environment(
                    "FOLKMOOT_STORE must be the path of a SQLite file, not a URL".into(),
                ));
            }
            (_, Some(path), _) => SqliteStore::new(path),
            (.., Some(home)) => SqliteStore::new(home.data_dir().join("folkmoot").join("runs.db")),
            _ => {
                return Err(Error::Environment(
                    "there is no home folder; set FOLKMOOT_STORE".into(),
                ));
            }
        };
        Ok(Host(Arc::new(Shared { store: Arc::new(store), cache, runtime: OnceLock::new() })))
    }
}
