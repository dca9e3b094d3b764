//! A host's settings, and their defaults from the environment.

use std::{
    any, env, fmt,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use bytesize::ByteSize;
use etcetera::BaseStrategy as _;
use folkmoot_core::{
    journal::{MemoryStore, Store, WorkspaceStore},
    run::{RunServices, Scheduler},
    types::Preparation,
};
use folkmoot_store::SqliteStore;

use super::{Backend, Host, HostInner, ProgressListener};
use crate::{error::Error, protection::ProtectedFiles, run::FolderCopies};

const DEFAULT_TOTAL_MEMORY: u64 = 4 << 30;

/// Describes a [`Host`].
///
/// ```
/// use folkmoot_host::Host;
///
/// let host = Host::builder()
///     .store("data/runs.db")
///     .cache("data/cache")
///     .total_memory(2 << 30)
///     .build()?;
/// assert!(host.cache()?.ends_with("cache"));
/// # Ok::<(), folkmoot_host::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    store: Option<StoreLocation>,
    memory_store: Option<Arc<dyn MemoryStore>>,
    is_store_blocking: bool,
    cache: Option<PathBuf>,
    total_memory: Option<u64>,
    workspaces: Option<PathBuf>,
    bucket: Option<String>,
    scheduler: Option<Arc<dyn Scheduler>>,
    on_progress: Option<Box<ProgressListener>>,
}

enum StoreLocation {
    File(PathBuf),
    Memory,
    #[cfg(feature = "postgres")]
    Postgres(String),
    Custom(Backend),
}

impl HostBuilder {
    /// Keeps runs in this SQLite file. The default is `FOLKMOOT_STORE`, or else `folkmoot/runs.db`
    /// in the user's data folder.
    pub fn store(mut self, path: impl Into<PathBuf>) -> Self {
        self.store = Some(StoreLocation::File(path.into()));
        self
    }

    /// Keeps runs in the PostgreSQL database at this URL.
    #[cfg(feature = "postgres")]
    pub fn store_in_postgres(mut self, url: impl Into<String>) -> Self {
        self.store = Some(StoreLocation::Postgres(url.into()));
        self
    }

    /// Keeps runs and memories only as long as the host lasts.
    pub fn store_in_memory(mut self) -> Self {
        self.store = Some(StoreLocation::Memory);
        self
    }

    /// Keeps runs in a [store of your own](crate::store). Pass an `Arc` to go on using it yourself.
    ///
    /// The tools `remember` and `recall` then fail, unless you also call
    /// [`memories_in`](Self::memories_in).
    pub fn store_in<S: Store + 'static>(mut self, store: S) -> Self {
        let backend = Backend::Custom { store: Arc::new(store), type_name: any::type_name::<S>() };
        self.store = Some(StoreLocation::Custom(backend));
        self
    }

    /// Keeps the facts of [`remember` and `recall`](crate::memory) in a store of your own. By
    /// default they are in the same SQLite or PostgreSQL database as the runs.
    pub fn memories_in(mut self, store: impl MemoryStore + 'static) -> Self {
        self.memory_store = Some(Arc::new(store));
        self
    }

    /// Lets a SQLite file be read and written on the calling thread, which blocks the runtime, for as
    /// long as there is at most one run.
    ///
    /// Use this only if the runtime has nothing but runs to attend to. A lone run waits for each write
    /// anyway, and saves the cost of waking another thread for it.
    pub fn blocking_store(mut self) -> Self {
        self.is_store_blocking = true;
        self
    }

    /// Keeps runtimes and compiled code in this folder, which only trusted users should be able to
    /// write. The default is `FOLKMOOT_CACHE`, or else `folkmoot` in the user's cache folder.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Sets how many bytes of memory all plugins and scripts may use together. A call waits while
    /// none is free. The default is `FOLKMOOT_TOTAL_MEMORY`, or else 4 GiB.
    pub fn total_memory(mut self, bytes: u64) -> Self {
        self.total_memory = Some(bytes);
        self
    }

    /// Gives each run that runs code a workspace under this folder.
    ///
    /// The default is `FOLKMOOT_WORKSPACES`, or else depends on the store. It is `workspaces` beside
    /// a SQLite file, the temporary folder for [`store_in_memory`](Self::store_in_memory), and
    /// `folkmoot/workspaces` in the user's data folder for any other store.
    pub fn workspaces(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspaces = Some(folder.into());
        self
    }

    /// Also keeps workspaces' files at `s3://BUCKET/PREFIX`, so that they follow a run to another
    /// machine. The `AWS_` variables say how to reach the bucket. The default is
    /// `FOLKMOOT_WORKSPACES`, if that is such a URL.
    #[cfg(feature = "s3")]
    pub fn workspaces_in_s3(mut self, url: impl Into<String>) -> Self {
        self.bucket = Some(url.into());
        self
    }

    /// Submits the runs that the host starts or resumes to [workers](Host::worker), and follows them.
    /// Such runs emit a [`TextDelta`](crate::event::Event::TextDelta) only on PostgreSQL, and do not
    /// wait for their events to be read.
    #[cfg(feature = "temporal")]
    pub fn temporal(mut self, temporal: folkmoot_temporal::Temporal) -> Self {
        self.scheduler = Some(Arc::new(temporal));
        self
    }

    /// Calls `listener` during each slow step of preparing a sandbox or indexing documents, and with
    /// `None` when that step is over.
    pub fn on_progress(
        mut self,
        listener: impl Fn(Option<&Preparation>) + Send + Sync + 'static,
    ) -> Self {
        self.on_progress = Some(Box::new(listener));
        self
    }

    /// Makes the host. Nothing is opened until it is needed.
    ///
    /// # Errors
    ///
    /// If a default needs a home folder and there is none, or if a URL or a `FOLKMOOT_` variable is
    /// invalid.
    pub fn build(mut self) -> Result<Host, Error> {
        self.read_workspaces_variable();
        let location = match self.store {
            Some(location) => location,
            None => default_store()?,
        };
        let store_file = location.file();
        let default_workspaces = location.default_workspaces();
        let backend = location.into_backend(self.is_store_blocking)?;
        let workspaces = match self.workspaces {
            Some(folder) => folder,
            None => default_workspaces?,
        };
        let total_memory = match self.total_memory {
            Some(bytes) => bytes,
            None => default_total_memory()?,
        };
        Ok(Host(Arc::new(HostInner {
            protected_files: Arc::new(ProtectedFiles::new(store_file, workspaces.clone())),
            services: RunServices {
                store: backend.store(),
                workspaces,
                workspace_store: self.bucket.as_deref().map(workspace_store).transpose()?,
                folder_versions: Some(Arc::new(FolderCopies)),
                scheduler: self.scheduler,
                notifier: backend.notifier(),
            },
            memory_store: self.memory_store.or_else(|| backend.memory_store()),
            backend,
            cache: self.cache.or_else(default_cache),
            total_memory,
            on_progress: self.on_progress.unwrap_or_else(|| Box::new(|_| {})),
            runtime: OnceLock::new(),
        })))
    }

    /// `FOLKMOOT_WORKSPACES` names a folder or a bucket. It is ignored once a folder has been chosen.
    fn read_workspaces_variable(&mut self) {
        if self.workspaces.is_some() {
            return;
        }
        match variable("FOLKMOOT_WORKSPACES") {
            Some(url) if url.to_string_lossy().contains("://") => {
                self.bucket.get_or_insert(url.display().to_string());
            }
            folder => self.workspaces = folder,
        }
    }
}

/// The store is left out, since its URL may hold a password.
impl fmt::Debug for HostBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("HostBuilder")
            .field("cache", &self.cache)
            .field("total_memory", &self.total_memory)
            .field("workspaces", &self.workspaces)
            .finish_non_exhaustive()
    }
}

impl StoreLocation {
    fn file(&self) -> Option<PathBuf> {
        match self {
            Self::File(path) => Some(path.clone()),
            _ => None,
        }
    }

    fn default_workspaces(&self) -> Result<PathBuf, Error> {
        match self {
            Self::File(path) => Ok(path.with_file_name("workspaces")),
            Self::Memory => Ok(env::temp_dir()),
            _ => in_data_folder("workspaces", "FOLKMOOT_WORKSPACES"),
        }
    }

    fn into_backend(self, may_block: bool) -> Result<Backend, Error> {
        Ok(match self {
            Self::File(path) if may_block => Backend::Sqlite(SqliteStore::blocking(path).into()),
            Self::File(path) => Backend::Sqlite(SqliteStore::new(path).into()),
            Self::Memory => Backend::Sqlite(SqliteStore::in_memory().into()),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => {
                Backend::Postgres(folkmoot_store::PostgresStore::new(&url)?.into())
            }
            Self::Custom(backend) => backend,
        })
    }
}

fn default_store() -> Result<StoreLocation, Error> {
    let Some(value) = variable("FOLKMOOT_STORE") else {
        return in_data_folder("runs.db", "FOLKMOOT_STORE").map(StoreLocation::File);
    };
    let invalid = |reason: &str| Err(Error::Environment(format!("FOLKMOOT_STORE {reason}")));
    let text = value.to_string_lossy().into_owned();
    match text.split_once("://") {
        None => Ok(StoreLocation::File(value)),
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => Ok(StoreLocation::Postgres(text)),
        #[cfg(not(feature = "postgres"))]
        Some(("postgres" | "postgresql", _)) => {
            invalid("names PostgreSQL, and this program was built without the feature `postgres`")
        }
        Some(_) => invalid("must be the path of a SQLite file, or a postgres:// URL"),
    }
}

fn default_cache() -> Option<PathBuf> {
    variable("FOLKMOOT_CACHE")
        .or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("folkmoot")))
}

fn default_total_memory() -> Result<u64, Error> {
    let Some(text) = variable("FOLKMOOT_TOTAL_MEMORY") else { return Ok(DEFAULT_TOTAL_MEMORY) };
    // A bare number such as 8 is read as bytes, so a very small size is almost surely a typo.
    match text.to_string_lossy().trim().parse::<ByteSize>() {
        Ok(size) if size >= ByteSize::mib(1) => Ok(size.as_u64()),
        _ => Err(Error::Environment(
            "FOLKMOOT_TOTAL_MEMORY must be a size of at least 1MiB, such as 8GiB".into(),
        )),
    }
}

#[cfg(feature = "s3")]
fn workspace_store(url: &str) -> Result<Arc<dyn WorkspaceStore>, Error> {
    Ok(Arc::new(folkmoot_store::Bucket::new(url)?))
}

#[cfg(not(feature = "s3"))]
fn workspace_store(_: &str) -> Result<Arc<dyn WorkspaceStore>, Error> {
    Err(Error::Environment(
        "FOLKMOOT_WORKSPACES is a URL, and this program was built without the feature `s3`".into(),
    ))
}

/// If there is no home folder, the error suggests setting `variable_name`.
fn in_data_folder(name: &str, variable_name: &str) -> Result<PathBuf, Error> {
    let home = etcetera::choose_base_strategy()
        .map_err(|_| Error::Environment(format!("there is no home folder; set {variable_name}")))?;
    Ok(home.data_dir().join("folkmoot").join(name))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
