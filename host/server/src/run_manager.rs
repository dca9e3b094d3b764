//! Owns the runs of this process: limits their number, queues them, and broadcasts their events.

mod answers;
mod control;
mod follow;
mod queue;
mod runs_at_once;
mod supervisor;
mod unstored_ends;

use std::{collections::HashMap, sync::Arc};

use axum::http::StatusCode;
use folkmoot_host::{
    Host, Recording, ResumeOptions, RunOptions, Team,
    run::{ForkOptions, RunHandle},
    store::StoreError,
};
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio_util::task::TaskTracker;

pub(crate) use control::{Action, ActionResult};
pub(crate) use follow::{NumberedEvent, follow, has_own_number};

use crate::{drafts::Drafts, error::ApiError, metrics::Metrics, settings::Settings};
use answers::Answers;
use queue::Queue;
use runs_at_once::RunsAtOnce;
use supervisor::Admission;
use unstored_ends::UnstoredEnds;

pub(crate) struct RunManager {
    host: Host,
    metrics: Arc<Metrics>,
    pub(crate) drafts: Drafts,
    queue: Arc<Queue>,
    runs_at_once: RunsAtOnce,
    /// The queued and running runs, by id.
    live: Mutex<HashMap<String, LiveRun>>,
    unstored_ends: UnstoredEnds,
    /// Tracks the runs that hold a slot, so that a drain can wait for them.
    running: TaskTracker,
}

struct LiveRun {
    handle: RunHandle,
    events: broadcast::Sender<NumberedEvent>,
    answers: Arc<Answers>,
    is_queued: bool,
}

/// Who asks for a run to go on.
pub(crate) struct Requester {
    pub(crate) user: Option<String>,
    /// How many of this user's runs may be queued or running.
    pub(crate) runs_at_once: Option<u32>,
}

pub(crate) struct StartedRun {
    pub(crate) id: String,
    /// This is false if the idempotency key had started the run already.
    pub(crate) is_new: bool,
}

pub(crate) struct RunCounts {
    pub(crate) running: usize,
    pub(crate) queued: usize,
}

impl RunManager {
    pub(crate) fn new(host: Host, metrics: Arc<Metrics>, settings: &Settings) -> Self {
        Self {
            host,
            metrics,
            drafts: Drafts::default(),
            queue: Arc::new(Queue::new(settings.max_runs, settings.max_queued)),
            runs_at_once: RunsAtOnce::default(),
            live: Mutex::default(),
            unstored_ends: UnstoredEnds::default(),
            running: TaskTracker::new(),
        }
    }

    /// Starts a run, and returns once it is in the store.
    pub(crate) async fn start(
        self: &Arc<Self>,
        team: &Team,
        options: RunOptions,
        requester: &Requester,
    ) -> Result<StartedRun, ApiError> {
        let admission = self.admit(requester, None).await?;
        let options = options.after(admission.gate()).person_while_busy(admission.answers());
        match self.spawn(self.host.run(team, options), 0, admission).await {
            Ok(id) => Ok(StartedRun { id, is_new: true }),
            Err(StoreError::Exists(id)) => Ok(StartedRun { id, is_new: false }),
            Err(error) => Err(error.into()),
        }
    }

    /// Starts a fork, and returns its id once it is in the store.
    pub(crate) async fn fork(
        self: &Arc<Self>,
        team: &Team,
        source: &Recording,
        options: ForkOptions,
        requester: &Requester,
    ) -> Result<String, ApiError> {
        let admission = self.admit(requester, None).await?;
        let options = options.after(admission.gate()).person_while_busy(admission.answers());
        let mut run = self.host.fork(team, source, options).await?;
        run.stored().await?;
        let kept_events = self.host.recording_alone(run.id()).await?.kept_events()?.len();
        Ok(self.spawn(run, kept_events, admission).await?)
    }

    pub(crate) async fn resume(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
        options: ResumeOptions,
        requester: &Requester,
    ) -> Result<(), ApiError> {
        // The store does not refuse a run that is on Temporal, so without this check the server
        // would follow such a run twice.
        if run.stop().is_none() && self.is_live(run.id()) {
            return Err(StoreError::Busy(run.id().into()).into());
        }
        let admission = self.admit(requester, Some(run.id())).await?;
        self.resume_admitted(team, run, options, admission).await
    }

    /// Resumes a run whatever the limits are, because an earlier server has accepted it already.
    pub(crate) async fn resume_interrupted(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
    ) -> Result<(), ApiError> {
        let admission = Admission::new(self.queue.join_even_if_full(run.user()), None);
        let options = ResumeOptions::new().only_if_interrupted();
        self.resume_admitted(team, run, options, admission).await
    }

    /// Stops accepting runs, and waits for those that are running. Queued runs stay in the store.
    pub(crate) async fn drain(&self) {
        self.queue.close();
        self.running.close();
        self.running.wait().await;
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.running.is_closed()
    }

    pub(crate) fn counts(&self) -> RunCounts {
        let live = self.live.lock();
        let queued = live.values().filter(|run| run.is_queued).count();
        RunCounts { running: live.len() - queued, queued }
    }

    pub(crate) fn is_live(&self, id: &str) -> bool {
        self.live.lock().contains_key(id)
    }

    pub(crate) fn is_queued(&self, id: &str) -> bool {
        self.live.lock().get(id).is_some_and(|run| run.is_queued)
    }

    pub(crate) fn handle(&self, id: &str) -> Option<RunHandle> {
        self.live.lock().get(id).map(|run| run.handle.clone())
    }

    fn subscribe(&self, id: &str) -> Option<broadcast::Receiver<NumberedEvent>> {
        self.live.lock().get(id).map(|run| run.events.subscribe())
    }

    /// Makes room for one more run. `resumed` is its id if it has one already.
    async fn admit(
        &self,
        requester: &Requester,
        resumed: Option<&str>,
    ) -> Result<Admission, ApiError> {
        if self.is_draining() {
            return Err(ApiError::server_stopping());
        }
        let reservation = self.runs_at_once.reserve(&self.host, requester, resumed).await?;
        let Some(ticket) = self.queue.join(requester.user.as_deref()) else {
            self.metrics.count_refused_run();
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the queue of runs is full"));
        };
        Ok(Admission::new(ticket, reservation))
    }

    async fn resume_admitted(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
        options: ResumeOptions,
        admission: Admission,
    ) -> Result<(), ApiError> {
        let earlier_events = run.events()?.iter().filter(|event| has_own_number(event)).count();
        let options = options.after(admission.gate()).person_while_busy(admission.answers());
        let run = self
            .host
            .resume(team, run, options)
            .map_err(|error| ApiError::conflict(error.to_string()))?;
        self.spawn(run, earlier_events, admission).await?;
        Ok(())
    }
}
