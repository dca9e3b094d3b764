//! Keeps a client's own retries from starting the team again.
//!
//! OpenAI's clients and LangChain send a request again when it times out, and LangChain also does
//! when it fails. They send no idempotency key, so a retry is known only by being the same request.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use blake3::Hash;
use folkmoot_host::{ResumeOptions, RunHandle, RunOptions, StopKind, Team};
use tokio::time::{Instant, sleep_until};

use crate::{App, Fault, desk::lock};

/// How long a run goes on without its caller. OpenAI's clients pause for at most 8 seconds.
const WAIT_AFTER_HANG_UP: Duration = Duration::from_secs(10);
/// How long a failed run is kept for a retry. LangChain pauses for up to 64 seconds.
const WAIT_AFTER_FAILURE: Duration = Duration::from_secs(120);

/// Takes over the run of an earlier attempt at this request, or else starts one. Gives its id.
pub(super) async fn attempt(
    app: Arc<App>,
    team: Team,
    options: RunOptions,
    request: Hash,
    is_streamed: bool,
) -> Result<(String, Caller), Fault> {
    let run = match app.unanswered.take(&request) {
        Some(run) if can_answer(&app, &team, &run).await => run,
        _ => app.desk.start(&team, options).await?.0,
    };
    let caller = Caller {
        unanswered: Arc::clone(&app.unanswered),
        attempt: Some((request.into(), run.clone())),
        handle: app.desk.handle(&run),
        may_retry: !is_streamed,
    };
    Ok((run, caller))
}

/// Whether the run of an earlier attempt can serve this one. One that has failed is resumed.
async fn can_answer(app: &App, team: &Team, run: &str) -> bool {
    let Ok(run) = app.recording(run).await else { return false };
    match run.stop().map(|stop| stop.kind) {
        Some(StopKind::Error) => app.desk.resume(team, run, ResumeOptions::new()).await.is_ok(),
        Some(StopKind::Cancelled) => false,
        Some(_) => true,
        // If nobody here has it, its end could not be stored.
        None => app.desk.handle(run.id()).is_some(),
    }
}

/// The digest of a request, and the id of its run.
type Attempt = ([u8; blake3::OUT_LEN], String);

/// The runs whose callers got no answer, each with the time until which a retry may take it over.
#[derive(Default)]
pub(crate) struct Unanswered(Mutex<BTreeMap<Attempt, Instant>>);

impl Unanswered {
    /// The id of a run of this request, which is then the new caller's alone.
    fn take(&self, request: &Hash) -> Option<String> {
        let mut attempts = lock(&self.0);
        let (attempt, _) = attempts.range((*request.as_bytes(), String::new())..).next()?;
        if attempt.0 != *request.as_bytes() {
            return None;
        }
        let attempt = attempt.clone();
        attempts.remove(&attempt);
        Some(attempt.1)
    }

    /// Cancels the run after `wait`, unless it has been taken by then.
    fn keep(self: &Arc<Self>, attempt: Attempt, handle: Option<RunHandle>, wait: Duration) {
        let deadline = Instant::now() + wait;
        lock(&self.0).insert(attempt.clone(), deadline);
        let unanswered = Arc::clone(self);
        tokio::spawn(async move {
            sleep_until(deadline).await;
            let mut attempts = lock(&unanswered.0);
            // With another deadline, it was taken and has been left again.
            if attempts.get(&attempt) == Some(&deadline) {
                attempts.remove(&attempt);
                handle.iter().for_each(RunHandle::cancel);
            }
        });
    }
}

/// The one who waits for a run. This is dropped early if they hang up.
pub(super) struct Caller {
    unanswered: Arc<Unanswered>,
    /// `None` once the run has ended.
    attempt: Option<Attempt>,
    handle: Option<RunHandle>,
    /// No client retries a stream that has begun, and a person who stops one wants the run to stop.
    may_retry: bool,
}

impl Caller {
    pub(super) fn hears_end(&mut self, kind: StopKind) {
        let Some(attempt) = self.attempt.take() else { return };
        if kind == StopKind::Error && self.may_retry {
            self.unanswered.keep(attempt, None, WAIT_AFTER_FAILURE);
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        let Some(attempt) = self.attempt.take() else { return };
        if self.may_retry {
            self.unanswered.keep(attempt, self.handle.take(), WAIT_AFTER_HANG_UP);
        } else if let Some(handle) = &self.handle {
            handle.cancel();
        }
    }
}
