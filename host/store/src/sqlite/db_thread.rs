//! Executes jobs on the database: on its own thread, or while there is only one run, on the caller's.

use std::{
    iter,
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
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
    committer: Arc<Mutex<Committer>>,
    /// Whether a caller may execute its own job, and so block, while there is at most one run.
    may_block: bool,
    /// How many journals are open.
    pub(super) open_runs: AtomicUsize,
    /// The first job that needs the thread starts it.
    worker: OnceLock<Worker>,
}

struct Worker {
    /// Each caller waits for its reply, so the queue is no longer than the number of callers.
    queue: mpsc::Sender<Box<dyn Job>>,
    thread: Option<JoinHandle<()>>,
}

impl DbThread {
    /// With no `path`, the database is in memory.
    pub(super) fn new(path: Option<PathBuf>, may_block: bool) -> Self {
        let name = match &path {
            Some(path) => path.display().to_string(),
            None => "in memory".into(),
        };
        let pending_releases = PendingReleases::default();
        Self {
            name,
            committer: Arc::new(Mutex::new(Committer::new(path, pending_releases.clone()))),
            pending_releases,
            may_block,
            open_runs: AtomicUsize::new(0),
            worker: OnceLock::new(),
        }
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
        // Any write also commits the pending releases, so an empty one is enough. It goes to the
        // thread, which tries again if it fails.
        let (job, _) = job::new(Access::Write, |_| Ok(()));
        self.enqueue(job);
    }

    /// The job is executed whether or not anyone waits for its reply.
    fn submit(&self, job: Box<dyn Job>) {
        if self.may_block
            && self.open_runs.load(Ordering::Relaxed) <= 1
            && let Some(mut committer) = self.committer.try_lock()
        {
            committer.run_jobs(vec![job]);
        } else {
            self.enqueue(job);
        }
    }

    fn enqueue(&self, job: Box<dyn Job>) {
        let worker = self.worker.get_or_init(|| {
            let (queue, jobs) = mpsc::channel();
            let committer = Arc::clone(&self.committer);
            let builder = thread::Builder::new().name("folkmoot-store".into());
            // If the thread cannot start, each job finds the queue closed and reports that.
            Worker { queue, thread: builder.spawn(move || serve(&committer, &jobs)).ok() }
        });
        _ = worker.queue.send(job);
    }
}

impl Drop for DbThread {
    /// Waits for the jobs that are left. Closing the database then moves its write-ahead log into the
    /// main file.
    fn drop(&mut self) {
        if let Some(Worker { queue, thread: Some(thread) }) = self.worker.take() {
            drop(queue);
            _ = thread.join();
        }
    }
}

fn serve(committer: &Mutex<Committer>, jobs: &mpsc::Receiver<Box<dyn Job>>) {
    let mut last_retry = Instant::now();
    let mut has_pending_releases = false;
    loop {
        let next = if has_pending_releases {
            jobs.recv_timeout(RETRY_INTERVAL)
        } else {
            jobs.recv().map_err(RecvTimeoutError::from)
        };
        let mut committer = committer.lock();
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
        has_pending_releases = committer.has_pending_releases();
    }
}
