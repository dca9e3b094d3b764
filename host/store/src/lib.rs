//! The journal's stores.

mod sqlite;

pub use sqlite::SqliteStore;
