//! Keeps a client's automatic retries from running the team again.
//!
//! OpenAI's clients and LangChain resend a request when it times out, and LangChain also resends
//! one that fails. They send no idempotency key, so a retry is recognised only by its digest.

use std::{sync::Arc, time::Duration};

use folkmoot_host::{RunOptions, StopKind, Team, run::RunHandle};

use crate::{
    app::App,
    caller::Caller,
    error::ApiError,
    unanswered::{Attempt, UnansweredRuns},
};

/// How long a run continues without its caller. OpenAI's clients wait up to 8 seconds to retry.
const KEEP_AFTER_DISCONNECT: Duration = Duration::from_secs(10);
/// How long a retry may resume a failed run. LangChain waits up to 64 seconds to retry.
const KEEP_AFTER_FAILURE: Duration = Duration::from_secs(120);

/// Takes over the run of an earlier attempt at this request, or else starts a new run.
pub(super) async fn start_or_take_over(
    app: Arc<App>,
    caller: Caller,
    team: Team,
    user: Option<String>,
    options: RunOptions,
    request_digest: blake3::Hash,
    is_streamed: bool,
) -> Result<CallerGuard, ApiError> {
    let run_id = match app.unanswered.take(request_digest) {
        Some(id) if take_over(&app, &caller, &id).await => id,
        _ => caller.start(team, user, options).await?.id,
    };
    Ok(CallerGuard {
        unanswered: Arc::clone(&app.unanswered),
        handle: app.runs.handle(&run_id),
        attempt: Attempt { request_digest: request_digest.into(), run_id },
        may_retry: !is_streamed,
        is_finished: false,
    })
}

/// Resumes an earlier attempt's run if it has failed. Returns whether the run can answer the retry.
async fn take_over(app: &App, caller: &Caller, id: &str) -> bool {
    let Ok(run) = caller.read(id).await else { return false };
    match run.stop().map(|stop| stop.kind) {
        Some(StopKind::Error) => {
            // A retry of a team that has changed is a new request, since the change may be the fix.
            let is_same = caller.team(run.team()).is_ok_and(|team| run.changes(&team).is_empty());
            is_same && caller.resume(id, false).await.is_ok()
        }
        Some(StopKind::Cancelled) => false,
        Some(_) => true,
        // If this process no longer has the run, it has ended and the store failed to record that.
        None => app.runs.handle(id).is_some(),
    }
}

/// Lives as long as a caller waits for a run. If it is dropped before the run has finished, the
/// caller has disconnected, and the run is kept for a retry or cancelled.
pub(super) struct CallerGuard {
    unanswered: Arc<UnansweredRuns>,
    attempt: Attempt,
    handle: Option<RunHandle>,
    /// This is false for a stream. No client retries a stream that has begun, and a person who
    /// closes one wants the run to stop.
    may_retry: bool,
    is_finished: bool,
}

impl CallerGuard {
    pub(super) fn run_id(&self) -> &str {
        &self.attempt.run_id
    }

    pub(super) fn run_finished(&mut self, kind: StopKind) {
        self.is_finished = true;
        if kind == StopKind::Error && self.may_retry {
            self.unanswered.keep(self.attempt.clone(), None, KEEP_AFTER_FAILURE);
        }
    }
}

impl Drop for CallerGuard {
    fn drop(&mut self) {
        if self.is_finished {
            return;
        }
        if self.may_retry {
            self.unanswered.keep(self.attempt.clone(), self.handle.take(), KEEP_AFTER_DISCONNECT);
        } else if let Some(handle) = &self.handle {
            handle.cancel();
        }
    }
}
