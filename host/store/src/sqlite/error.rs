//! Why a job failed, and what the user can do about it.

use folkmoot_core::journal::StoreError;
use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub(super) enum DbError {
    /// The request itself is wrong. It has written nothing, so the rest of its batch can commit.
    #[error(transparent)]
    Refused(#[from] StoreError),
    #[error("{0}{advice}", advice = advice(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a record cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    /// This release cannot use the file, or cannot do what was asked.
    #[error("{0}")]
    Unsupported(String),
}

impl DbError {
    pub(super) fn is_busy(&self) -> bool {
        self.code() == Some(ErrorCode::DatabaseBusy)
    }

    pub(super) fn is_disk_full(&self) -> bool {
        matches!(self.code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
    }

    fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            _ => None,
        }
    }
}

fn advice(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "; another program has held it for 10 seconds",
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "; make room on its disk, and then resume the run or try again"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "; it is damaged, so restore it from a backup or move it away"
        }
        _ => "",
    }
}
