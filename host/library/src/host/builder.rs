//! Where a host keeps things.

use std::{
    env,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use etcetera::BaseStrategy as _;
use folkmoot_store::SqliteStore;

use super::{Host, Listener, Shared};
use crate::{Error, Preparation};

/// Describes a [`Host`].
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    store: Option<Location>,
    cache: Option<PathBuf>,
    workspaces: Option<PathBuf>,
    on_progress: Option<Box<Listener>>,
}

enum Location {
    File(PathBuf),
    Memory,
}

impl HostBuilder {
    /// Keeps runs in this SQLite file. The default is `FOLKMOOT_STORE`, or else `folkmoot/runs.db`
    /// in the user's data folder.
    pub fn store(mut self, path: impl Into<PathBuf>) -> Self {
        self.store = Some(Location::File(path.into()));
        self
    }

    /// Keeps runs only as long as the host lasts.
    pub fn store_in_memory(mut self) -> Self {
        self.store = Some(Location::Memory);
        self
    }

    /// Keeps runtimes and compiled code in this folder, which only trusted users may be able to
    /// write. The default is `FOLKMOOT_CACHE`, or else `folkmoot` in the user's cache folder.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Gives each run that runs code a workspace under this folder. The default is `workspaces`
    /// beside the store, or the system's temporary folder if the store is in memory.
    pub fn workspaces(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspaces = Some(folder.into());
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
    /// If there is no place for the store.
    pub fn build(self) -> Result<Host, Error> {
        let (store, workspaces) = match self.store.map_or_else(default_store, Ok)? {
            Location::File(path) => (SqliteStore::new(&path), path.with_file_name("workspaces")),
            Location::Memory => (SqliteStore::in_memory(), env::temp_dir()),
        };
        let usual_cache =
            || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("folkmoot"));
        let store = Arc::new(store);
        Ok(Host(Arc::new(Shared {
            memories: Arc::clone(&store) as _,
            store,
            cache: self.cache.or_else(|| variable("FOLKMOOT_CACHE")).or_else(usual_cache),
            workspaces: self.workspaces.unwrap_or(workspaces),
            on_progress: self.on_progress,
            runtime: OnceLock::new(),
        })))
    }
}

fn default_store() -> Result<Location, Error> {
    let refuse = |fault: &str| Err(Error::Environment(fault.into()));
    match (variable("FOLKMOOT_STORE"), etcetera::choose_base_strategy()) {
        (Some(url), _) if url.to_string_lossy().contains("://") => {
            refuse("FOLKMOOT_STORE must be the path of a SQLite file, not a URL")
        }
        (Some(path), _) => Ok(Location::File(path)),
        (None, Ok(home)) => Ok(Location::File(home.data_dir().join("folkmoot/runs.db"))),
        (None, Err(_)) => refuse("there is no home folder; set FOLKMOOT_STORE"),
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
