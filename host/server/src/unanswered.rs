//! Remembers the runs whose callers got no answer, so that a retried request can take one over.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use folkmoot_host::run::RunHandle;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

#[derive(Default)]
pub(crate) struct UnansweredRuns {
    /// The time until which a retry may take over each attempt's run.
    deadlines: Mutex<BTreeMap<Attempt, Instant>>,
}

/// A request and the run that it started. Attempts sort by request first, so those of one request
/// are next to each other.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Attempt {
    pub(crate) request_digest: [u8; blake3::OUT_LEN],
    pub(crate) run_id: String,
}

impl UnansweredRuns {
    /// Removes one run of this request and returns its id, so that only one retry gets it.
    pub(crate) fn take(&self, request_digest: blake3::Hash) -> Option<String> {
        let first = Attempt { request_digest: request_digest.into(), run_id: String::new() };
        let mut deadlines = self.deadlines.lock();
        let (attempt, _) = deadlines.range(&first..).next()?;
        if attempt.request_digest != first.request_digest {
            return None;
        }
        let attempt = attempt.clone();
        deadlines.remove(&attempt);
        Some(attempt.run_id)
    }

    /// Offers a run to retries for this long. If none takes it, `handle` is cancelled.
    pub(crate) fn keep(
        self: &Arc<Self>,
        attempt: Attempt,
        handle: Option<RunHandle>,
        duration: Duration,
    ) {
        let deadline = Instant::now() + duration;
        self.deadlines.lock().insert(attempt.clone(), deadline);
        let unanswered = Arc::clone(self);
        tokio::spawn(async move {
            sleep_until(deadline).await;
            let mut deadlines = unanswered.deadlines.lock();
            // A different deadline means that a retry took the run, and has disconnected too.
            if deadlines.get(&attempt) == Some(&deadline) {
                deadlines.remove(&attempt);
                if let Some(handle) = handle {
                    handle.cancel();
                }
            }
        });
    }
}
