//! The two activities: taking a run's next turns, and ending a run.

#![expect(missing_docs, reason = "Temporal's macros make public items that have none")]

use std::{
    convert::Infallible,
    fmt::{self, Display},
    num::NonZeroUsize,
    sync::Arc,
    time::{Duration, SystemTime},
};

use folkmoot_core::{
    journal::{SessionHistory, StoreError},
    run::{RunLease, RunServices},
    team::Team,
    types::{Stop, StopKind},
};
use lru::LruCache;
use parking_lot::Mutex;
use temporalio_macros::activities;
use temporalio_sdk::{
    ApplicationFailure,
    activities::{ActivityContext, ActivityError, ActivityInfo},
};

use crate::payloads::{TurnOutcome, WorkflowState};

/// Temporal's reply to a heartbeat is also how a worker learns that its turn is cancelled.
pub(crate) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// An activity goes on to another turn only within this time, which is about what Temporal takes to
/// start the next activity. A longer one would delay a request to stop, which waits for its end.
const TIME_SLICE: Duration = Duration::from_millis(100);
/// How many runs a worker caches. For a cached run it reads only the entries that are new.
const CACHED_RUNS: NonZeroUsize = NonZeroUsize::new(1000).expect("it is not zero");

type TeamResolver = dyn Fn(&SessionHistory) -> Result<Team, String> + Send + Sync;
type WarningHandler = dyn Fn(&str) + Send + Sync;

/// The activities of a worker, with everything that they need to take turns.
pub struct Activities {
    services: RunServices,
    resolve_team: Box<TeamResolver>,
    on_warning: Box<WarningHandler>,
    /// The key is the id of the workflow's execution, because a deleted run's id can be used again.
    cache: Mutex<LruCache<String, SessionHistory>>,
}

#[activities]
impl Activities {
    #[activity(name = "folkmoot.turn")]
    pub async fn turn(
        self: Arc<Self>,
        context: ActivityContext,
        state: WorkflowState,
    ) -> Result<TurnOutcome, ActivityError> {
        let result = tokio::select! {
            result = self.take_turns(&state, context.info()) => result,
            () = context.cancelled() => {
                self.warn_given_up(&state.run, "it was cancelled, or has gone to another worker");
                return Err(ActivityError::cancelled());
            }
            never = send_heartbeats(&context) => match never {},
        };
        let outcome = result.map_err(|error| self.activity_error(&state.run, error))?;
        let TurnOutcome::Refused { reason } = outcome else { return Ok(outcome) };
        if state.refusals == 0 {
            (self.on_warning)(&format!("a turn of the run {} is refused: {reason}", state.run));
        }
        let client = context.client();
        let worker = client.connection().identity();
        let reason = format!("the worker {worker} refused the turn: {reason}");
        Ok(TurnOutcome::Refused { reason })
    }

    /// The input is a run's id and its stop. It stays a tuple because histories hold it as one.
    #[activity(name = "folkmoot.end")]
    pub async fn end(
        self: Arc<Self>,
        _: ActivityContext,
        input: (String, Stop),
    ) -> Result<StopKind, ActivityError> {
        let (run, stop) = input;
        let end = async { self.acquire_lease(&run, None, None).await?.end(stop).await };
        end.await.map_err(|error| self.activity_error(&run, error))
    }
}

impl Activities {
    /// `resolve_team` returns a run's team, or the reason why this worker cannot take its turns.
    pub fn new(
        services: RunServices,
        resolve_team: Box<TeamResolver>,
        on_warning: Box<WarningHandler>,
    ) -> Self {
        Self { services, resolve_team, on_warning, cache: Mutex::new(LruCache::new(CACHED_RUNS)) }
    }

    async fn take_turns(
        &self,
        state: &WorkflowState,
        info: &ActivityInfo,
    ) -> Result<TurnOutcome, StoreError> {
        let execution = info.workflow_run_id.as_ref().unwrap_or(&state.run);
        let cached = self.cache.lock().pop(execution);
        let lease = match self.acquire_lease(&state.run, cached, scheduled_at(info)).await {
            Err(StoreError::NoSuchRun(_)) => {
                return Ok(TurnOutcome::Refused { reason: "its store has no such run".into() });
            }
            lease => lease?,
        };
        let history = lease.history().clone();
        if let Some(stop) = history.stop() {
            return Ok(TurnOutcome::Taken { stop: Some(stop.kind) });
        }
        self.cache.lock().put(execution.clone(), history.clone());
        let team = match (self.resolve_team)(&history) {
            Ok(team) => team,
            Err(reason) => return Ok(TurnOutcome::Refused { reason }),
        };

        // If the files are in a bucket, each attempt gets a folder of its own. An earlier attempt
        // that is still running can then do no harm to this one.
        let mut services = self.services.clone();
        let attempt_folder;
        if history.header().workspace_key.is_some() {
            attempt_folder = tempfile::tempdir()
                .map_err(|error| StoreError::workspace("a temporary folder", error))?;
            services.workspaces = attempt_folder.path().into();
        }
        let stop = lease.take_turns(&team, &services, state.accepts_changes, TIME_SLICE).await?;
        if stop.is_some() {
            self.cache.lock().pop(execution);
        }
        Ok(TurnOutcome::Taken { stop })
    }

    async fn acquire_lease(
        &self,
        run: &str,
        cached: Option<SessionHistory>,
        scheduled_at: Option<i64>,
    ) -> Result<RunLease, StoreError> {
        let store = &*self.services.store;
        let history = match cached {
            Some(history) => history,
            None => SessionHistory::read(store, run).await?,
        };
        RunLease::acquire(store, history, scheduled_at).await
    }

    /// Reports a store's error, and tells Temporal whether to retry the activity.
    fn activity_error(&self, run: &str, error: StoreError) -> ActivityError {
        // `Busy` is normal, because the submitter holds a run until Temporal has accepted it.
        if !matches!(error, StoreError::Busy(_)) {
            self.warn_given_up(run, &error);
        }
        ActivityError::application(match error {
            StoreError::Busy(_)
            | StoreError::Superseded
            | StoreError::Unusable { .. }
            | StoreError::Workspace { .. } => ApplicationFailure::new(error),
            _ => ApplicationFailure::non_retryable(error),
        })
    }

    fn warn_given_up(&self, run: &str, reason: impl Display) {
        (self.on_warning)(&format!("a turn of the run {run} is given up: {reason}"));
    }
}

impl fmt::Debug for Activities {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Activities").finish_non_exhaustive()
    }
}

/// Returns when Temporal gave this attempt to a worker, in microseconds since 1970.
fn scheduled_at(info: &ActivityInfo) -> Option<i64> {
    let since_1970 = info.started_time?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    since_1970.as_micros().try_into().ok()
}

async fn send_heartbeats(context: &ActivityContext) -> Infallible {
    loop {
        // Sleeping comes first, because a heartbeat would be most of the cost of a quick turn.
        tokio::time::sleep(HEARTBEAT_INTERVAL).await;
        _ = context.record_heartbeat(()).await;
    }
}
