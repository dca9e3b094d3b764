//! Owns the runs of this process: limits their number, queues them, and broadcasts their events.

mod follow;

use std::{collections::HashMap, future::pending, sync::Arc};

use axum::http::StatusCode;
use folkmoot_host::{
    Event, Host, Recording, ResumeOptions, Run, RunOptions, Team,
    run::{ForkOptions, RunHandle},
    store::{RunQuery, RunStatus, StoreError},
};
use parking_lot::Mutex;
use tokio::sync::{
    OwnedSemaphorePermit, Semaphore,
    broadcast::{self, error::RecvError},
    oneshot,
};
use tokio_util::task::TaskTracker;

pub(crate) use follow::{NumberedEvent, follow, has_own_number};

use crate::{drafts::Drafts, error::ApiError, metrics::Metrics, settings::Settings};

/// How many events a reader may fall behind before it must catch up from the store.
const EVENT_BUFFER: usize = 32;

pub(crate) struct RunManager {
    host: Host,
    metrics: Arc<Metrics>,
    pub(crate) drafts: Drafts,
    /// Each run holds one of these permits while it is queued or running.
    capacity: Arc<Semaphore>,
    /// Each run holds one of these permits while it is running.
    slots: Semaphore,
    /// The queued and running runs, by id.
    live: Mutex<HashMap<String, LiveRun>>,
    /// Tracks the runs that hold a slot, so that a drain can wait for them.
    running: TaskTracker,
}

struct LiveRun {
    handle: RunHandle,
    events: broadcast::Sender<NumberedEvent>,
    is_queued: bool,
}

/// A run that has been created, and waits at its gate for a slot.
struct QueuedRun {
    run: Run,
    /// How many numbered events the run had before it was resumed.
    earlier_events: usize,
    /// Its share of [`RunManager::capacity`].
    permit: Option<OwnedSemaphorePermit>,
    open_gate: oneshot::Sender<()>,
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
            capacity: Arc::new(Semaphore::new(settings.max_runs + settings.max_queued)),
            slots: Semaphore::new(settings.max_runs),
            live: Mutex::default(),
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
        self.check_runs_at_once(requester).await?;
        let permit = Some(self.reserve()?);
        let (open_gate, gate) = gate();
        let run = self.host.run(team, options.after(gate));
        match self.spawn(QueuedRun { run, earlier_events: 0, permit, open_gate }).await {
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
        self.check_runs_at_once(requester).await?;
        let permit = Some(self.reserve()?);
        let (open_gate, gate) = gate();
        let run = self.host.fork(team, source, options.after(gate)).await?;
        Ok(self.spawn(QueuedRun { run, earlier_events: 0, permit, open_gate }).await?)
    }

    pub(crate) async fn resume(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
        options: ResumeOptions,
        requester: &Requester,
    ) -> Result<(), ApiError> {
        self.check_runs_at_once(requester).await?;
        // The store does not refuse a run that is on Temporal, so without this check the server
        // would follow such a run twice.
        if run.stop().is_none() && self.live.lock().contains_key(run.id()) {
            return Err(StoreError::Busy(run.id().into()).into());
        }
        self.resume_with_permit(team, run, options, Some(self.reserve()?)).await
    }

    /// Resumes a run even if the queue is full, because an earlier server has accepted it already.
    pub(crate) async fn resume_interrupted(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
    ) -> Result<(), ApiError> {
        self.resume_with_permit(team, run, ResumeOptions::new(), self.reserve().ok()).await
    }

    /// Cancels a run, and returns once it has stopped.
    pub(crate) async fn cancel(&self, run: Recording) -> Result<(), ApiError> {
        if let Some(mut events) = self.cancel_live(run.id()) {
            while !matches!(events.recv().await, Err(RecvError::Closed)) {}
        }
        // A live run may have stopped to wait for an answer before it saw the cancellation, so
        // the stored run is cancelled in either case.
        self.host.cancel(run).await?;
        Ok(())
    }

    /// Stops accepting runs, and waits for those that are running. Queued runs stay in the store.
    pub(crate) async fn drain(&self) {
        self.capacity.close();
        self.slots.close();
        self.running.close();
        self.running.wait().await;
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.capacity.is_closed()
    }

    pub(crate) fn counts(&self) -> RunCounts {
        let live = self.live.lock();
        let queued = live.values().filter(|run| run.is_queued).count();
        RunCounts { running: live.len() - queued, queued }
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

    /// If this process has the run, cancels it and returns a channel that closes when it has stopped.
    fn cancel_live(&self, id: &str) -> Option<broadcast::Receiver<NumberedEvent>> {
        let live = self.live.lock();
        let run = live.get(id)?;
        run.handle.cancel();
        Some(run.events.subscribe())
    }

    async fn check_runs_at_once(&self, requester: &Requester) -> Result<(), ApiError> {
        let Some(limit) = requester.runs_at_once else { return Ok(()) };
        let mut query = RunQuery::from(limit);
        query.user = requester.user.clone();
        query.status = Some(RunStatus::Running);
        if self.host.runs(query).await?.len() < limit as usize {
            return Ok(());
        }
        let message = format!("your limit of runs at once is {limit}; wait for one to end");
        Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message))
    }

    /// Reserves capacity for one more run.
    fn reserve(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        if let Ok(permit) = Arc::clone(&self.capacity).try_acquire_owned() {
            return Ok(permit);
        }
        if self.is_draining() {
            return Err(ApiError::server_stopping());
        }
        self.metrics.count_refused_run();
        Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the queue of runs is full"))
    }

    async fn resume_with_permit(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
        options: ResumeOptions,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<(), ApiError> {
        let earlier_events = run.events()?.iter().filter(|event| has_own_number(event)).count();
        let (open_gate, gate) = gate();
        let run = self
            .host
            .resume(team, run, options.after(gate))
            .map_err(|error| ApiError::conflict(error.to_string()))?;
        self.spawn(QueuedRun { run, earlier_events, permit, open_gate }).await?;
        Ok(())
    }

    /// Returns the run's id once it is in the store. The run gets its own task, so that it is not
    /// cancelled if the caller disconnects.
    async fn spawn(self: &Arc<Self>, queued: QueuedRun) -> Result<String, StoreError> {
        let id = queued.run.id().to_owned();
        let (on_stored, stored) = oneshot::channel();
        tokio::spawn(Arc::clone(self).supervise(queued, on_stored));
        stored.await.unwrap_or(Err(StoreError::Superseded))?;
        Ok(id)
    }

    /// Takes a run from the queue to its end.
    async fn supervise(
        self: Arc<Self>,
        queued: QueuedRun,
        on_stored: oneshot::Sender<Result<(), StoreError>>,
    ) {
        let QueuedRun { mut run, earlier_events, permit, open_gate } = queued;
        if let Err(error) = run.stored().await {
            _ = on_stored.send(Err(error));
            return;
        }
        let id = run.id().to_owned();
        let events = broadcast::Sender::new(EVENT_BUFFER);
        let is_queued = self.slots.available_permits() == 0;
        let live_run = LiveRun { handle: run.handle(), events: events.clone(), is_queued };
        self.live.lock().insert(id.clone(), live_run);
        _ = on_stored.send(Ok(()));

        // Events are read from the start, because a run may be cancelled while it is in the queue.
        tokio::select! {
            () = self.broadcast(run, earlier_events, &events) => {}
            () = self.hold_slot(&id, open_gate) => {}
        }

        // If the run has been resumed in the meantime, the entry belongs to the new task.
        let mut live = self.live.lock();
        if live.get(&id).is_some_and(|run| run.events.same_channel(&events)) {
            live.remove(&id);
        }
        drop(permit);
    }

    /// Waits for a slot and lets the run begin. It never returns, and frees the slot when dropped.
    async fn hold_slot(&self, id: &str, open_gate: oneshot::Sender<()>) {
        // During a drain there are no more slots, and the run stays in the queue.
        let Ok(_slot) = self.slots.acquire().await else { return pending().await };
        let _running = self.running.token();
        if let Some(run) = self.live.lock().get_mut(id) {
            run.is_queued = false;
        }
        _ = open_gate.send(());
        pending().await
    }

    /// Sends the run's events to its readers. It never waits for a slow reader.
    async fn broadcast(
        &self,
        mut run: Run,
        earlier_events: usize,
        events: &broadcast::Sender<NumberedEvent>,
    ) {
        let mut number = earlier_events;
        while let Some(event) = run.next_event().await {
            // A resumed run emits `run_started` again, but readers have the stored one.
            if matches!(event, Event::RunStarted { .. }) && number > 0 {
                continue;
            }
            if has_own_number(&event) {
                number += 1;
            }
            self.metrics.count_event(&event);
            self.drafts.record(run.id(), &event);
            _ = events.send(NumberedEvent { number, event: Arc::new(event) });
        }
    }
}

/// Returns a future that completes when its sender sends. If the sender is dropped, it never does.
fn gate() -> (oneshot::Sender<()>, impl Future<Output = ()>) {
    let (sender, receiver) = oneshot::channel();
    let gate = async {
        if receiver.await.is_err() {
            pending().await
        }
    };
    (sender, gate)
}
