//! The one thread that uses the database, and its queue of jobs.

use std::{
    iter,
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use folkmoot_core::journal::StoreError;
use parking_lot::Mutex;

use super::{
    batch::Committer,
    error::DbError,
    job::{self, Access, Job, Reply},
    process_lock::PendingReleases,
    schema::Database,
};
use crate::{lease::Lease, rows::UnstoredEnd};

const BATCH_LIMIT: usize = 512;
/// How often the thread tries again to write the pending releases.
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct DbThread {
    /// The store's name in errors.
    pub(super) name: String,
    pending_releases: PendingReleases,
    mode: DbMode,
}

enum DbMode {
    /// Both fields are options so that `drop` can close the queue and then join the thread.
    Thread {
        /// Each caller waits for its reply, so the queue is no longer than the number of callers.
        queue: Option<mpsc::Sender<Box<dyn Job>>>,
        thread: Option<JoinHandle<()>>,
    },
    /// There is no thread. Each caller executes its own job, and so blocks.
    Blocking(Box<Mutex<Committer>>),
}

impl DbThread {
    /// With no `path`, the database is in memory.
    pub(super) fn spawn(path: Option<PathBuf>) -> Self {
        let name = match &path {
            Some(path) => path.display().to_string(),
            None => "in memory".into(),
        };
        let (queue, jobs) = mpsc::channel();
        let pending_releases = PendingReleases::default();
        let committer = Committer::new(path, pending_releases.clone());
        let builder = thread::Builder::new().name("folkmoot-store".into());
        // If the thread cannot start, each job finds the queue closed and reports that.
        let thread = builder.spawn(move || serve(committer, &jobs)).ok();
        Self { name, pending_releases, mode: DbMode::Thread { queue: Some(queue), thread } }
    }

    pub(super) fn blocking(path: PathBuf) -> Self {
        let name = path.display().to_string();
        let pending_releases = PendingReleases::default();
        let committer = Committer::new(Some(path), pending_releases.clone());
        Self { name, pending_releases, mode: DbMode::Blocking(Box::new(Mutex::new(committer))) }
    }

    /// Calls `work` in a transaction, and returns once that has committed. If the transaction is
    /// rolled back because another job failed, `work` is called again.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnMut(&Database) -> Result<T, DbError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (job, reply) = job::new(access, work);
        self.submit(job);
        match reply.await {
            Ok(Reply::Committed(result)) => result,
            Ok(Reply::Failed(cause)) => Err(StoreError::unusable(&self.name, cause)),
            Err(_) => Err(StoreError::unusable(&self.name, "its thread is gone")),
        }
    }

    /// Frees a run: at once for this process, and for others as soon as the file can be written.
    pub(super) fn release(&self, lease: Lease, end: UnstoredEnd) {
        self.pending_releases.lock().insert(lease, end);
        // Any write also commits the pending releases, so an empty one is enough.
        let (job, _) = job::new(Access::Write, |_| Ok(()));
        self.submit(job);
    }

    /// The job is executed whether or not anyone waits for its reply.
    fn submit(&self, job: Box<dyn Job>) {
        match &self.mode {
            DbMode::Thread { queue: Some(queue), .. } => _ = queue.send(job),
            DbMode::Thread { queue: None, .. } => {}
            DbMode::Blocking(committer) => committer.lock().run_jobs(vec![job]),
        }
    }
}

impl Drop for DbThread {
    /// Waits for the database to close, which moves its write-ahead log into the main file.
    fn drop(&mut self) {
        if let DbMode::Thread { queue, thread } = &mut self.mode {
            *queue = None;
            if let Some(thread) = thread.take() {
                _ = thread.join();
            }
        }
    }
}

fn serve(mut committer: Committer, jobs: &mpsc::Receiver<Box<dyn Job>>) {
    let mut last_retry = Instant::now();
    loop {
        let next = if committer.has_pending_releases() {
            jobs.recv_timeout(RETRY_INTERVAL)
        } else {
            jobs.recv().map_err(RecvTimeoutError::from)
        };
        match next {
            Ok(first) => {
                let waiting = iter::once(first).chain(jobs.try_iter()).take(BATCH_LIMIT);
                committer.run_jobs(waiting.collect());
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        // This goes by the clock, because a stream of reads may keep the queue from timing out.
        if committer.has_pending_releases() && last_retry.elapsed() >= RETRY_INTERVAL {
            committer.write_pending_releases();
            last_retry = Instant::now();
        }
    }
}
