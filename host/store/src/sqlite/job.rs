//! One caller's work on the database, and the channel on which it gets the result.

use folkmoot_core::journal::StoreError;
use tokio::sync::oneshot;

use super::{error::DbError, schema::Database};
use crate::rows::NewRow;

/// A write of more bytes than this is [`Access::Bulk`].
const BULK_BYTES: usize = 1 << 20;

/// Work whose result may be of any type.
pub(super) trait Job: Send {
    fn access(&self) -> Access;

    /// Fails only if the batch must be rolled back. The job may then be executed again.
    fn execute(&mut self, database: &Database) -> Result<(), DbError>;

    /// Sends the result to the caller. `commit_error` says why the batch did not commit.
    fn reply(self: Box<Self>, commit_error: Option<String>);
}

/// What a job needs from its commit. Each level includes the ones before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Write,
    /// The write is on the disk before the caller gets a reply.
    Synced,
    /// The job commits alone, and the write-ahead log is emptied before and after it. So it can use
    /// all the free disk space, keeps none if it fails, and leaves nothing that it deletes in the log.
    Bulk,
}

impl Access {
    pub(super) fn to_store(rows: &[NewRow]) -> Self {
        if rows.iter().map(|row| row.body.len()).sum::<usize>() > BULK_BYTES {
            Self::Bulk
        } else if rows.iter().any(|row| row.needs_sync) {
            Self::Synced
        } else {
            Self::Write
        }
    }
}

pub(super) enum Reply<T> {
    /// The batch committed. The job itself may still have been refused.
    Committed(Result<T, StoreError>),
    /// The database failed, for this reason.
    Failed(String),
}

/// Wraps a closure as a job.
pub(super) fn new<T: Send + 'static>(
    access: Access,
    work: impl FnMut(&Database) -> Result<T, DbError> + Send + 'static,
) -> (Box<dyn Job>, oneshot::Receiver<Reply<T>>) {
    let (sender, receiver) = oneshot::channel();
    (Box::new(FnJob { access, work, result: None, sender }), receiver)
}

struct FnJob<T, F> {
    access: Access,
    work: F,
    result: Option<Result<T, StoreError>>,
    sender: oneshot::Sender<Reply<T>>,
}

impl<T: Send, F: FnMut(&Database) -> Result<T, DbError> + Send> Job for FnJob<T, F> {
    fn access(&self) -> Access {
        self.access
    }

    fn execute(&mut self, database: &Database) -> Result<(), DbError> {
        self.result = match (self.work)(database) {
            Ok(value) => Some(Ok(value)),
            Err(DbError::Refused(error)) => Some(Err(error)),
            Err(error) => return Err(error),
        };
        Ok(())
    }

    fn reply(self: Box<Self>, commit_error: Option<String>) {
        let reply = match (commit_error, self.result) {
            (Some(cause), _) => Reply::Failed(cause),
            (None, Some(result)) => Reply::Committed(result),
            (None, None) => return,
        };
        // Sending fails if the caller was cancelled, and then nobody needs the reply.
        _ = self.sender.send(reply);
    }
}
