//! The store, the cache and the plugin engine that a program's teams share.
//!
//! Each topic adds its own methods to [`Host`], in its own module: `run.rs` has `Host::run`, for
//! example. This module therefore imports none of them.

mod backend;
mod builder;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use folkmoot_core::{
    journal::{MemoryStore, StoreError},
    run::RunServices,
    types::Preparation,
};
use folkmoot_wasm::Runtime;

use backend::Backend;
pub use builder::HostBuilder;

use crate::{error::Error, protection::ProtectedFiles, workspace_name};

/// Loads and runs teams. Make one and share it, since it is cheap to clone.
///
/// It needs a tokio runtime with time and I/O enabled.
///
/// ```
/// use folkmoot_host::{Host, Member, Scripted, Team};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), folkmoot_host::Error> {
/// let poet = Member::new("Poet").with_model(Scripted::new().says("Poet", "Snow on the pines."));
/// let team = Team::builder("haiku").member(poet).max_turns(1).build()?;
///
/// let host = Host::builder().store_in_memory().build()?;
/// host.run(&team, "Write about winter.").finish().await;
/// assert_eq!(host.runs(10).await?[0].team, "haiku");
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Host(Arc<HostInner>);

type ProgressListener = dyn Fn(Option<&Preparation>) + Send + Sync;

struct HostInner {
    backend: Backend,
    services: RunServices,
    memory_store: Option<Arc<dyn MemoryStore>>,
    cache: Option<PathBuf>,
    total_memory: u64,
    protected_files: Arc<ProtectedFiles>,
    on_progress: Box<ProgressListener>,
    /// The first plugin or sandbox starts this.
    runtime: OnceLock<Result<Arc<Runtime>, String>>,
}

impl Host {
    /// Makes a host with the same store and cache as the `folkmoot` command.
    ///
    /// # Errors
    ///
    /// As [`HostBuilder::build`].
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts describing a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// Names the store for a log or an error message: the SQLite file's path, the PostgreSQL URL
    /// without its password, or the type of a store of your own.
    pub fn store_name(&self) -> String {
        self.0.backend.name().into()
    }

    /// The folder of runtimes, build tools and compiled code. It may not exist yet.
    ///
    /// # Errors
    ///
    /// If no folder was chosen and the user has no home folder.
    pub fn cache(&self) -> Result<&Path, Error> {
        let no_home = || Error::Environment("there is no home folder; set FOLKMOOT_CACHE".into());
        self.0.cache.as_deref().ok_or_else(no_home)
    }

    /// Returns a new path for the workspace of code that runs outside any run, as in an
    /// [`ExecutionRequest`](crate::code::ExecutionRequest). The folder is not created.
    ///
    /// # Panics
    ///
    /// If the system has no random numbers.
    pub fn new_workspace_path(&self) -> PathBuf {
        self.0.services.workspaces.join(workspace_name::standalone(random_seed()))
    }

    /// Copies the runs, memories and accounts of a SQLite file into this host's PostgreSQL store. Whatever is
    /// there already is skipped, so this is safe to repeat.
    ///
    /// # Errors
    ///
    /// If this host's store is not on PostgreSQL, one of the file's runs is still going, or either
    /// store cannot be used.
    #[cfg(feature = "postgres")]
    pub async fn copy_from(&self, file: impl AsRef<Path>) -> Result<folkmoot_store::Copied, Error> {
        let Backend::Postgres(store) = &self.0.backend else {
            return Err(Error::Usage(
                "to copy a store, FOLKMOOT_STORE must be the postgres:// URL that it goes to"
                    .into(),
            ));
        };
        let file = file.as_ref();
        file.metadata().map_err(|error| crate::error::FileError::new(file, error))?;
        Ok(store.copy_from(&folkmoot_store::SqliteStore::new(file)).await?)
    }

    pub(crate) fn services(&self) -> &RunServices {
        &self.0.services
    }

    pub(crate) fn account_store(&self) -> Option<&dyn folkmoot_store::AccountStore> {
        self.0.backend.account_store()
    }

    /// This fails if the embedder gave the host a store for runs and none for memories.
    pub(crate) fn memory_store(&self) -> Result<&dyn MemoryStore, StoreError> {
        let cause = "it keeps no memories; give the host a store for them with `memories_in`";
        self.0.memory_store.as_deref().ok_or_else(|| StoreError::unusable(self.store_name(), cause))
    }

    pub(crate) fn protected_files(&self) -> Arc<ProtectedFiles> {
        Arc::clone(&self.0.protected_files)
    }

    pub(crate) fn progress_listener(&self) -> &ProgressListener {
        &*self.0.on_progress
    }

    pub(crate) fn runtime(&self) -> Result<Arc<Runtime>, Error> {
        let cache = self.cache()?;
        let start = || match Runtime::new(cache, self.0.total_memory) {
            Ok(runtime) => Ok(Arc::new(runtime)),
            Err(error) => Err(error.to_string()),
        };
        self.0.runtime.get_or_init(start).clone().map_err(Error::Environment)
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Host").field("store", &self.store_name()).finish_non_exhaustive()
    }
}

pub(crate) fn random_seed() -> [u8; 32] {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).expect("the system has random numbers");
    seed
}
