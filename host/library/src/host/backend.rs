//! The kinds of store that a host can have.

use std::sync::Arc;

use folkmoot_core::journal::{MemoryStore, Notifier, Store};
use folkmoot_store::{AccountStore, SqliteStore};

pub(super) enum Backend {
    Sqlite(Arc<SqliteStore>),
    #[cfg(feature = "postgres")]
    Postgres(Arc<folkmoot_store::PostgresStore>),
    /// The embedder's own store.
    Custom {
        store: Arc<dyn Store>,
        type_name: &'static str,
    },
}

impl Backend {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Sqlite(store) => store.name(),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => store.name(),
            Self::Custom { type_name, .. } => type_name,
        }
    }

    pub(super) fn store(&self) -> Arc<dyn Store> {
        match self {
            Self::Sqlite(store) => store.clone(),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => store.clone(),
            Self::Custom { store, .. } => store.clone(),
        }
    }

    pub(super) fn account_store(&self) -> Option<&dyn AccountStore> {
        match self {
            Self::Sqlite(store) => Some(&**store),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => Some(&**store),
            Self::Custom { .. } => None,
        }
    }

    pub(super) fn notifier(&self) -> Option<Arc<dyn Notifier>> {
        match self {
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => Some(store.notifier()),
            Self::Sqlite(_) | Self::Custom { .. } => None,
        }
    }

    pub(super) fn memory_store(&self) -> Option<Arc<dyn MemoryStore>> {
        match self {
            Self::Sqlite(store) => Some(store.clone()),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => Some(store.clone()),
            Self::Custom { .. } => None,
        }
    }
}
