//! The one thread that touches the database. Writes that wait together commit together.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError, mpsc},
    thread::{self, JoinHandle},
};

use folkmoot_core::journal::StoreError;
use tokio::sync::oneshot;

use super::{Fault, schema::Database};

const BATCH_LIMIT: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

pub(super) struct Worker {
    pub(super) name: String,
    way: Way,
}

enum Way {
    Thread {
        /// Each caller waits for its answer, so the queue is no longer than the number of callers.
        jobs: Option<mpsc::Sender<Box<dyn Job>>>,
        thread: Option<JoinHandle<()>>,
    },
    /// Each caller does its own job, and so blocks its thread.
    Direct(PathBuf, Box<Mutex<Option<Database>>>),
}

impl Worker {
    pub(super) fn new(path: Option<PathBuf>) -> Self {
        let name = path.as_ref().map_or("in memory".into(), |path| path.display().to_string());
        let (jobs, queue) = mpsc::channel();
        let thread = thread::Builder::new().name("folkmoot-store".into());
        // Without a thread, each job finds the queue closed and says so.
        let thread = thread.spawn(move || serve(path.as_deref(), &queue)).ok();
        Self { name, way: Way::Thread { jobs: Some(jobs), thread } }
    }

    pub(super) fn direct(path: PathBuf) -> Self {
        Self { name: path.display().to_string(), way: Way::Direct(path, Box::default()) }
    }

    /// Does `work` in a transaction, and answers once that has committed.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnMut(&Database) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StoreError> {
        let answer = self.post(access, work).await;
        let answer = answer.unwrap_or_else(|_| Err("its thread is gone".into()));
        answer.map_err(|cause| StoreError::unusable(&self.name, cause))?
    }

    /// Queues `work`, which is done whether or not anyone waits for the answer.
    pub(super) fn post<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnMut(&Database) -> Result<T, Fault> + Send + 'static,
    ) -> oneshot::Receiver<Answer<T>> {
        let (reply, answer) = oneshot::channel();
        let job = Box::new(Request { access, work, result: None, reply });
        match &self.way {
            Way::Thread { jobs, .. } => _ = jobs.as_ref().map(|jobs| jobs.send(job)),
            Way::Direct(path, open) => settle(
                Some(path),
                &mut open.lock().unwrap_or_else(PoisonError::into_inner),
                vec![job],
            ),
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

fn serve(path: Option<&Path>, queue: &mpsc::Receiver<Box<dyn Job>>) {
    let mut open = None;
    while let Ok(first) = queue.recv() {
        settle(
            path,
            &mut open,
            std::iter::once(first).chain(queue.try_iter()).take(BATCH_LIMIT).collect(),
        );
    }
}

fn settle(path: Option<&Path>, open: &mut Option<Database>, mut batch: Vec<Box<dyn Job>>) {
    let failure = commit(path, open, &mut batch).err().map(|fault| fault.to_string());
    batch.into_iter().for_each(|job| job.answer(failure.clone()));
}

fn commit(
    path: Option<&Path>,
    open: &mut Option<Database>,
    batch: &mut [Box<dyn Job>],
) -> Result<(), Fault> {
    let writes = batch.iter().any(|job| job.access() == Access::Write);
    let empty;
    let database = match open {
        Some(database) => &*database,
        // A store that does not exist reads as an empty one.
        None if !writes && path.is_some_and(|path| !path.exists()) => {
            empty = Database::open(None)?;
            &empty
        }
        None => open.insert(Database::open(path)?),
    };
    let execute =
        |sql| Ok::<_, Fault>(database.connection.prepare_cached(sql)?.execute([]).map(drop)?);
    execute(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
    let result =
        batch.iter_mut().try_for_each(|job| job.work(database)).and_then(|()| execute("COMMIT"));
    // After some errors SQLite has rolled back already.
    result.inspect_err(|_| _ = execute("ROLLBACK"))
}

/// A [`Request`] of any type.
trait Job: Send {
    fn access(&self) -> Access;

    /// Fails if the batch must be rolled back.
    fn work(&mut self, database: &Database) -> Result<(), Fault>;

    /// `failure` is why the batch did not commit.
    fn answer(self: Box<Self>, failure: Option<String>);
}

/// The outer error is the database's, and the inner the request's own.
pub(super) type Answer<T> = Result<Result<T, StoreError>, String>;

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
            Err(fault) if self.access == Access::Read => Err(fault.to_string()),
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
