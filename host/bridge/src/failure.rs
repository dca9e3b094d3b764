//! Why a request failed.

use folkmoot_host::{Error, store::StoreError};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) message: String,
}

/// Each kind is an exception class of its own in the app.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FailureKind {
    /// A team, or one of its files, is invalid.
    Team,
    /// The request cannot be carried out as it was made.
    Usage,
    /// There is no such run or file.
    NotFound,
    /// The store, the machine or the server has failed.
    Host,
    /// A function's call of a model or a tool failed, and the function may go on.
    Step,
    /// The request was cancelled, or the callback that made it is over.
    Cancelled,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub(crate) fn usage(message: impl ToString) -> Self {
        Self::new(FailureKind::Usage, message)
    }

    pub(crate) fn host(message: impl ToString) -> Self {
        Self::new(FailureKind::Host, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(FailureKind::Cancelled, "it was cancelled")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::Invalid(_) | Error::Team(_) | Error::Setting(_) => FailureKind::Team,
            Error::Store(StoreError::NoSuchRun(_) | StoreError::Ambiguous(_)) => {
                FailureKind::NotFound
            }
            Error::Store(
                StoreError::Busy(_) | StoreError::WithWorkers(_) | StoreError::Overtaken(_),
            ) => FailureKind::Usage,
            other if other.is_usage() => FailureKind::Usage,
            _ => FailureKind::Host,
        };
        Self::new(kind, error)
    }
}
