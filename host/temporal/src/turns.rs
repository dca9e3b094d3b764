//! The activities: a turn of a run, and its end.

#![expect(missing_docs, reason = "Temporal's macros make public items that have none")]

use std::{
    convert::Infallible,
    fmt::Display,
    num::NonZeroUsize,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use folkmoot_core::{
    journal::{SessionHistory, StoreError},
    run::{RunLease, RunServices},
    team::Team,
    types::{Stop, StopKind},
};
use lru::LruCache;
use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::{
    ApplicationFailure,
    activities::{ActivityContext, ActivityError, ActivityInfo},
};

use crate::workflow::Docket;

/// Temporal's answer to a heartbeat is also how a worker hears that its turn is cancelled.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(2);
/// How many runs a worker remembers, and so reads only the tail of.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(1000).expect("it is not zero");

type TeamResolver = dyn Fn(&SessionHistory) -> Result<Team, String> + Send + Sync;
type Listener = dyn Fn(&str) + Send + Sync;

/// What a worker needs to take turns.
pub struct Activities {
    setting: RunServices,
    team_of: Box<TeamResolver>,
    warn: Box<Listener>,
    /// By the id of the workflow's execution, since that of a deleted run may be used again.
    remembered: Mutex<LruCache<String, SessionHistory>>,
}

/// What came of offering a turn to a worker.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Taken { stop: Option<StopKind> },
    Refused { reason: String },
}

impl Activities {
    /// `team_of` gives a run's team, or why this worker cannot take its turns.
    pub fn new(setting: RunServices, team_of: Box<TeamResolver>, warn: Box<Listener>) -> Self {
        Self { setting, team_of, warn, remembered: Mutex::new(LruCache::new(REMEMBERED)) }
    }

    async fn take_turn(
        &self,
        docket: &Docket,
        info: &ActivityInfo,
    ) -> Result<Result<Option<StopKind>, String>, StoreError> {
        let given =
            info.started_time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        let ticket = given.and_then(|time| time.as_micros().try_into().ok());
        let execution = info.workflow_run_id.as_ref().unwrap_or(&docket.run);
        let remembered = self.remembered().pop(execution);
        let shift = match self.begin(&docket.run, remembered, ticket).await {
            Err(StoreError::NoSuchRun(_)) => return Ok(Err("its store has no such run".into())),
            shift => shift?,
        };
        let recording = shift.history().clone();
        if let Some(stop) = recording.stop() {
            return Ok(Ok(Some(stop.kind)));
        }
        self.remembered().put(execution.clone(), recording.clone());
        let team = match (self.team_of)(&recording) {
            Ok(team) => team,
            Err(reason) => return Ok(Err(reason)),
        };
        // A folder for this attempt alone, in which one that was given up can do no harm.
        let scratch =
            recording.header().workspace_key.as_ref().map(|_| tempfile::tempdir()).transpose();
        let scratch =
            scratch.map_err(|error| StoreError::workspace("a temporary folder", error))?;
        let workspaces = scratch.as_ref().map_or(&*self.setting.workspaces, AsRef::as_ref).into();
        let setting = RunServices { workspaces, ..self.setting.clone() };
        let stop = shift.take_turn(&team, &setting, docket.accepts_changes).await?;
        if stop.is_some() {
            self.remembered().pop(execution);
        }
        Ok(Ok(stop))
    }

    async fn begin(
        &self,
        run: &str,
        remembered: Option<SessionHistory>,
        ticket: Option<i64>,
    ) -> Result<RunLease, StoreError> {
        let store = &*self.setting.store;
        let recording = match remembered {
            Some(recording) => recording,
            None => SessionHistory::read(store, run).await?,
        };
        RunLease::acquire(store, recording, ticket).await
    }

    fn give_up(&self, run: &str, reason: impl Display) {
        (self.warn)(&format!("a turn of the run {run} is given up: {reason}"));
    }

    fn failure(&self, run: &str, error: StoreError) -> ActivityError {
        // Whoever submits a run has it until Temporal has answered, so that is no news.
        if !matches!(error, StoreError::Busy(_)) {
            self.give_up(run, &error);
        }
        ActivityError::application(match error {
            StoreError::Busy(_)
            | StoreError::Superseded
            | StoreError::Unusable { .. }
            | StoreError::Workspace { .. } => ApplicationFailure::new(error),
            _ => ApplicationFailure::non_retryable(error),
        })
    }

    fn remembered(&self) -> MutexGuard<'_, LruCache<String, SessionHistory>> {
        self.remembered.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[activities]
impl Activities {
    #[activity(name = "folkmoot.turn")]
    pub async fn turn(
        self: Arc<Self>,
        context: ActivityContext,
        docket: Docket,
    ) -> Result<Progress, ActivityError> {
        let taken = tokio::select! {
            taken = self.take_turn(&docket, context.info()) => taken,
            () = context.cancelled() => {
                self.give_up(&docket.run, "it was cancelled, or has gone to another worker");
                return Err(ActivityError::cancelled());
            }
            never = beat(&context) => match never {},
        };
        match taken.map_err(|error| self.failure(&docket.run, error))? {
            Ok(stop) => Ok(Progress::Taken { stop }),
            Err(reason) => {
                if docket.refusals == 0 {
                    (self.warn)(&format!("a turn of the run {} is refused: {reason}", docket.run));
                }
                let client = context.client();
                let worker = client.connection().identity();
                Ok(Progress::Refused {
                    reason: format!("the worker {worker} refused the turn: {reason}"),
                })
            }
        }
    }

    #[activity(name = "folkmoot.end")]
    pub async fn end(
        self: Arc<Self>,
        _: ActivityContext,
        ending: (String, Stop),
    ) -> Result<StopKind, ActivityError> {
        let (run, stop) = ending;
        let end = async { self.begin(&run, None, None).await?.end(stop).await };
        end.await.map_err(|error| self.failure(&run, error))
    }
}

async fn beat(context: &ActivityContext) -> Infallible {
    loop {
        // Not at once, since most of a quick turn's cost would be this.
        tokio::time::sleep(HEARTBEAT).await;
        _ = context.record_heartbeat(()).await;
    }
}
