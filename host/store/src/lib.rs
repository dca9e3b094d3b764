//! Where Folkmoot keeps journals, memories and runs' files.
//!
//! [`SqliteStore`] and `PostgresStore` (feature `postgres`) hold journals, memories and the
//! server's accounts. `Bucket` (feature `s3`) holds the files of workspaces. [`conformance`] tests a
//! store of your own.

mod accounts;
#[cfg(feature = "s3")]
mod bucket;
pub mod conformance;
mod lease;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
mod search;
mod sqlite;
mod vectors;

pub use accounts::{AccountStore, ApiKey, AuditAction, AuditEntry, Budget, Spending};
#[cfg(feature = "s3")]
pub use bucket::Bucket;
#[cfg(feature = "postgres")]
pub use postgres::{Copied, PostgresStore};
pub use sqlite::SqliteStore;
