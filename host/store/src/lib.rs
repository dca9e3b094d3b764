//! The journal's stores.

#[cfg(feature = "postgres")]
mod postgres;
mod rows;
mod sqlite;
mod vectors;
mod words;

#[cfg(feature = "postgres")]
pub use postgres::{Copied, PostgresStore};
pub use sqlite::SqliteStore;
