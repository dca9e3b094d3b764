//! Why work on the database failed, and whether trying again can help.

use std::{string::FromUtf8Error, time::Duration};

use folkmoot_core::journal::StoreError;

#[derive(Debug, thiserror::Error)]
pub(super) enum DbError {
    /// The request itself is wrong, and the database is fine.
    #[error(transparent)]
    Refused(#[from] StoreError),
    #[error("{}", message(.0))]
    Postgres(#[from] sqlx::Error),
    #[error(
        "{0}; in its URL, sslrootcert=FILE names an authority to trust, and sslmode=disable goes without TLS"
    )]
    Tls(sqlx::Error),
    #[error("it has not answered for {} seconds", .0.as_secs())]
    TimedOut(Duration),
    #[error("a row cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("a row cannot be read: {0}")]
    Utf8(#[from] FromUtf8Error),
    /// This release cannot use the database, or cannot do what was asked.
    #[error("{0}")]
    Unsupported(String),
}

impl DbError {
    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Postgres(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => true,
            // Class 08 is a lost connection, and 57P is a server that is stopping or starting.
            Self::Postgres(sqlx::Error::Database(error)) => {
                error.code().is_some_and(|code| code.starts_with("08") || code.starts_with("57P"))
            }
            _ => false,
        }
    }
}

/// Returns the server's own message if there is one, without the driver's words around it.
fn message(error: &sqlx::Error) -> String {
    match error.as_database_error() {
        Some(error) => error.message().into(),
        None => error.to_string(),
    }
}
