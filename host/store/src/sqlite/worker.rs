//! The one thread that touches the database, and its queue of jobs.

use std::{
    path::PathBuf,
    sync::{
        Mutex, PoisonError,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use folkmoot_core::journal::StoreError;
use tokio::sync::oneshot;

use super::{Claim, Fault, batch::Committer, owner::Abandoned, schema::Database};
use crate::rows::{Row, UnstoredEnd};

const BATCH_LIMIT: usize = 512;
/// How often it tries again to free the runs that this process has given up.
const RETRY: Duration = Duration::from_millis(500);
/// A write of more bytes than this is [`Access::Bulk`].
const BULK_BYTES: usize = 1 << 20;

/// What a job needs of its commit. Each includes the one before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Write,
    /// It is on the disk before it is answered.
    Synced,
    /// It commits alone, and the log is emptied before and after. So it can use all the room that
    /// there is, and keeps none if it fails. What it deletes does not stay in the log.
    Bulk,
}

impl Access {
    pub(super) fn to_store(rows: &[Row]) -> Self {
        if rows.iter().map(|row| row.body.len()).sum::<usize>() > BULK_BYTES {
            Self::Bulk
        } else if rows.iter().any(|row| row.needs_sync) {
            Self::Synced
        } else {
            Self::Write
        }
    }
}

pub(super) struct Worker {
    pub(super) name: String,
    abandoned: Abandoned,
    way: Way,
}

enum Way {
    Thread {
        /// Each caller waits for its answer, so the queue is no longer than the number of callers.
        jobs: Option<mpsc::Sender<Box<dyn Job>>>,
        thread: Option<JoinHandle<()>>,
    },
    /// Each caller does its own job, and so blocks its thread.
    Direct(Box<Mutex<Committer>>),
}

impl Worker {
    pub(super) fn new(path: Option<PathBuf>) -> Self {
        let name = path.as_ref().map_or("in memory".into(), |path| path.display().to_string());
        let (jobs, queue) = mpsc::channel();
        let abandoned = Abandoned::default();
        let committer = Committer::new(path, abandoned.clone());
        let thread = thread::Builder::new().name("folkmoot-store".into());
        // Without a thread, each job finds the queue closed and says so.
        let thread = thread.spawn(move || serve(committer, &queue)).ok();
        Self { name, abandoned, way: Way::Thread { jobs: Some(jobs), thread } }
    }

    pub(super) fn direct(path: PathBuf) -> Self {
        let name = path.display().to_string();
        let abandoned = Abandoned::default();
        let committer = Committer::new(Some(path), abandoned.clone());
        Self { name, abandoned, way: Way::Direct(Box::new(Mutex::new(committer))) }
    }

    /// Does `work` in a transaction, and answers once that has committed. If the transaction is
    /// rolled back for another job's sake, `work` is done again.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnMut(&Database) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StoreError> {
        let answer = self.post(access, work).await;
        let answer = answer.unwrap_or_else(|_| Err("its thread is gone".into()));
        answer.map_err(|cause| StoreError::unusable(&self.name, cause))?
    }

    /// Frees a run: at once for this process, and for others as soon as the file can be written.
    pub(super) fn abandon(&self, claim: Claim, end: UnstoredEnd) {
        self.abandoned.claims().insert(claim, end);
        drop(self.post(Access::Write, |_| Ok(())));
    }

    /// Queues `work`, which is done whether or not anyone waits for the answer.
    fn post<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnMut(&Database) -> Result<T, Fault> + Send + 'static,
    ) -> oneshot::Receiver<Answer<T>> {
        let (reply, answer) = oneshot::channel();
        let job = Box::new(Request { access, work, result: None, reply });
        match &self.way {
            Way::Thread { jobs, .. } => _ = jobs.as_ref().map(|jobs| jobs.send(job)),
            Way::Direct(committer) => {
                committer.lock().unwrap_or_else(PoisonError::into_inner).settle(vec![job]);
            }
        }
        answer
    }
}

impl Drop for Worker {
    /// Waits for the database to close, which folds its log back into the one file.
    fn drop(&mut self) {
        if let Way::Thread { jobs, thread } = &mut self.way {
            *jobs = None;
            _ = thread.take().map(JoinHandle::join);
        }
    }
}

fn serve(mut committer: Committer, queue: &mpsc::Receiver<Box<dyn Job>>) {
    let mut tried = Instant::now();
    loop {
        let next = if committer.has_abandoned_runs() {
            queue.recv_timeout(RETRY)
        } else {
            queue.recv().map_err(RecvTimeoutError::from)
        };
        match next {
            Ok(first) => committer
                .settle(std::iter::once(first).chain(queue.try_iter()).take(BATCH_LIMIT).collect()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        // By the clock, since reads alone may keep the queue busy.
        if committer.has_abandoned_runs() && tried.elapsed() >= RETRY {
            committer.free_abandoned_runs();
            tried = Instant::now();
        }
    }
}

/// A [`Request`] of any type.
pub(super) trait Job: Send {
    fn access(&self) -> Access;

    /// Fails if the batch must be rolled back.
    fn work(&mut self, database: &Database) -> Result<(), Fault>;

    /// `failure` is why the batch did not commit.
    fn answer(self: Box<Self>, failure: Option<String>);
}

/// The outer error is the database's, and the inner the request's own.
type Answer<T> = Result<Result<T, StoreError>, String>;

struct Request<T, F> {
    access: Access,
    work: F,
    result: Option<Answer<T>>,
    reply: oneshot::Sender<Answer<T>>,
}

impl<T: Send, F: FnMut(&Database) -> Result<T, Fault> + Send> Job for Request<T, F> {
    fn access(&self) -> Access {
        self.access
    }

    fn work(&mut self, database: &Database) -> Result<(), Fault> {
        self.result = Some(match (self.work)(database) {
            Ok(value) => Ok(Ok(value)),
            Err(Fault::Refused(error)) => Ok(Err(error)),
            Err(fault) => return Err(fault),
        });
        Ok(())
    }

    fn answer(self: Box<Self>, failure: Option<String>) {
        if let Some(answer) = failure.map(Err).or(self.result) {
            // A caller that was cancelled no longer listens.
            _ = self.reply.send(answer);
        }
    }
}
