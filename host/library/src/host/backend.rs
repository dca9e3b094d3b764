//! The kinds of store.

use std::sync::Arc;

use folkmoot_core::journal::{MemoryStore, Store};
use folkmoot_store::SqliteStore;

pub(super) enum Backend {
    Sqlite(Arc<SqliteStore>),
    #[cfg(feature = "postgres")]
    Postgres(Arc<folkmoot_store::PostgresStore>),
}

pub(super) trait Storage: Store + MemoryStore {}

impl<T: Store + MemoryStore> Storage for T {}

impl Backend {
    pub(super) fn store(&self) -> Arc<dyn Storage> {
        match self {
            Self::Sqlite(store) => Arc::clone(store) as _,
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => Arc::clone(store) as _,
        }
    }
}

impl super::Host {
    /// The path of its store, or the URL with no password.
    #[doc(hidden)]
    pub fn store_name(&self) -> String {
        match &self.0.backend {
            Backend::Sqlite(store) => store.name().into(),
            #[cfg(feature = "postgres")]
            Backend::Postgres(store) => store.name().into(),
        }
    }

    /// Copies the runs and memories of a SQLite file into this host's PostgreSQL store. What is
    /// there already is passed over, so it is safe to repeat.
    ///
    /// # Errors
    ///
    /// If this store is not on PostgreSQL, one of the file's runs is going, or either store cannot be used.
    #[cfg(feature = "postgres")]
    pub async fn copy_from(
        &self,
        file: impl AsRef<std::path::Path>,
    ) -> Result<crate::Copied, crate::Error> {
        let (Backend::Postgres(store), file) = (&self.0.backend, file.as_ref()) else {
            return Err(crate::Error::Usage(
                "to copy a store, FOLKMOOT_STORE must be the postgres:// URL that it goes to"
                    .into(),
            ));
        };
        file.metadata().map_err(|error| crate::FileError::new(file, error))?;
        Ok(store.copy_from(&SqliteStore::new(file)).await?)
    }
}
