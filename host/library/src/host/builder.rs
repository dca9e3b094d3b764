//! Where a host keeps things.

use std::{
    env,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use bytesize::ByteSize;
use etcetera::BaseStrategy as _;
use folkmoot_core::{journal::WorkspaceStore, run::Scheduler};
use folkmoot_store::SqliteStore;

use super::{Backend, Host, Listener, Shared};
use crate::{Error, Preparation, protection::ProtectedFiles};

const TOTAL_MEMORY: u64 = 4 << 30;

/// Describes a [`Host`].
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    store: Option<Location>,
    is_for_one_run: bool,
    cache: Option<PathBuf>,
    total_memory: Option<u64>,
    workspaces: Option<PathBuf>,
    bucket: Option<String>,
    scheduler: Option<Arc<dyn Scheduler>>,
    on_progress: Option<Box<Listener>>,
}

enum Location {
    File(PathBuf),
    Memory,
    #[cfg(feature = "postgres")]
    Postgres(String),
}

impl HostBuilder {
    /// Keeps runs in this SQLite file. The default is `FOLKMOOT_STORE`, or else `folkmoot/runs.db`
    /// in the user's data folder.
    pub fn store(mut self, path: impl Into<PathBuf>) -> Self {
        self.store = Some(Location::File(path.into()));
        self
    }

    /// Keeps runs in the PostgreSQL database at this URL.
    #[cfg(feature = "postgres")]
    pub fn store_in_postgres(mut self, url: impl Into<String>) -> Self {
        self.store = Some(Location::Postgres(url.into()));
        self
    }

    /// Keeps runs only as long as the host lasts.
    pub fn store_in_memory(mut self) -> Self {
        self.store = Some(Location::Memory);
        self
    }

    /// Lets a SQLite store block the runtime, on which there is nothing else to do.
    #[doc(hidden)]
    pub fn for_one_run(mut self) -> Self {
        self.is_for_one_run = true;
        self
    }

    /// Keeps runtimes and compiled code in this folder, which only trusted users may be able to
    /// write. The default is `FOLKMOOT_CACHE`, or else `folkmoot` in the user's cache folder.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// The bytes of memory that all plugins and scripts have between them. One that finds none
    /// free waits. The default is `FOLKMOOT_TOTAL_MEMORY`, or else 4 GiB.
    pub fn total_memory(mut self, bytes: u64) -> Self {
        self.total_memory = Some(bytes);
        self
    }

    /// Gives each run that runs code a workspace under this folder. The default is
    /// `FOLKMOOT_WORKSPACES`, or else `workspaces` beside a SQLite file, `folkmoot/workspaces` in the
    /// user's data folder for PostgreSQL, and the temporary folder for a store in memory.
    pub fn workspaces(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspaces = Some(folder.into());
        self
    }

    /// Also keeps their files at `s3://BUCKET/PREFIX`, so that they follow a run to another machine.
    /// The `AWS_` variables say how to reach it. The default is `FOLKMOOT_WORKSPACES`, if that is
    /// such a URL.
    #[cfg(feature = "s3")]
    pub fn workspaces_in_s3(mut self, url: impl Into<String>) -> Self {
        self.bucket = Some(url.into());
        self
    }

    /// Submits the runs that it starts or resumes to [workers](Host::worker), and follows them.
    /// They have no [`TextDelta`](crate::Event::TextDelta), and do not wait for their reader.
    #[cfg(feature = "temporal")]
    pub fn temporal(mut self, temporal: crate::Temporal) -> Self {
        self.scheduler = Some(Arc::new(temporal));
        self
    }

    /// Hears of the slow steps of a first use, and `None` when each is over.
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
    /// If there is no place for the store, or a `FOLKMOOT_` variable cannot be used.
    pub fn build(self) -> Result<Host, Error> {
        let location = self.store.map_or_else(default_store, Ok)?;
        let store_file =
            if let Location::File(path) = &location { Some(path.clone()) } else { None };
        let (backend, usual_workspaces) = match location {
            Location::File(path) => (
                Backend::Sqlite(Arc::new(if self.is_for_one_run {
                    SqliteStore::blocking(&path)
                } else {
                    SqliteStore::new(&path)
                })),
                Ok(path.with_file_name("workspaces")),
            ),
            Location::Memory => {
                (Backend::Sqlite(SqliteStore::in_memory().into()), Ok::<_, Error>(env::temp_dir()))
            }
            #[cfg(feature = "postgres")]
            Location::Postgres(url) => (
                Backend::Postgres(folkmoot_store::PostgresStore::new(&url)?.into()),
                in_data_folder("workspaces", "FOLKMOOT_WORKSPACES"),
            ),
        };
        let usual_cache =
            || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("folkmoot"));
        let (folder, bucket) =
            match variable("FOLKMOOT_WORKSPACES").filter(|_| self.workspaces.is_none()) {
                Some(url) if url.to_string_lossy().contains("://") => {
                    (None, Some(url.display().to_string()))
                }
                folder => (folder, None),
            };
        let workspaces = self.workspaces.or(folder).map_or(usual_workspaces, Ok)?;
        Ok(Host(Arc::new(Shared {
            backend,
            cache: self.cache.or_else(|| variable("FOLKMOOT_CACHE")).or_else(usual_cache),
            total_memory: self.total_memory.map_or_else(default_total_memory, Ok)?,
            protected: Arc::new(ProtectedFiles::new(store_file, workspaces.clone())),
            workspaces,
            workspace_store: self.bucket.or(bucket).as_deref().map(workspace_store).transpose()?,
            scheduler: self.scheduler,
            on_progress: self.on_progress,
            runtime: OnceLock::new(),
        })))
    }
}

fn default_store() -> Result<Location, Error> {
    let Some(place) = variable("FOLKMOOT_STORE") else {
        return in_data_folder("runs.db", "FOLKMOOT_STORE").map(Location::File);
    };
    let refuse = |fault: &str| Err(Error::Environment(format!("FOLKMOOT_STORE {fault}")));
    let text = place.to_string_lossy().into_owned();
    match text.split_once("://") {
        None => Ok(Location::File(place)),
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => Ok(Location::Postgres(text)),
        #[cfg(not(feature = "postgres"))]
        Some(("postgres" | "postgresql", _)) => {
            refuse("names PostgreSQL, and this program was built without the feature `postgres`")
        }
        Some(_) => refuse("must be the path of a SQLite file, or a postgres:// URL"),
    }
}

fn default_total_memory() -> Result<u64, Error> {
    let Some(text) = variable("FOLKMOOT_TOTAL_MEMORY") else { return Ok(TOTAL_MEMORY) };
    // A bare number such as 8 is bytes, which was hardly meant.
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

fn in_data_folder(name: &str, instead: &str) -> Result<PathBuf, Error> {
    let home = etcetera::choose_base_strategy()
        .map_err(|_| Error::Environment(format!("there is no home folder; set {instead}")))?;
    Ok(home.data_dir().join("folkmoot").join(name))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
