//! The stores of journals, memories and runs' files.

#[cfg(feature = "s3")]
mod bucket;
pub mod conformance;
mod custody;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
mod sqlite;
mod vectors;
mod words;

#[cfg(feature = "s3")]
pub use bucket::Bucket;
#[cfg(feature = "postgres")]
pub use postgres::{Copied, PostgresStore};
pub use sqlite::SqliteStore;
