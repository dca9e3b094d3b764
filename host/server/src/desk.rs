//! The runs that this process has: admits them, queues them, and passes their events on.

mod follow;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::http::StatusCode;
use folkmoot_host::{
    Error, Event, Host, Recording, ResumeOptions, Run, RunHandle, RunOptions, RunQuery, RunStatus,
    StoreError, Team,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, broadcast, oneshot};
use tokio_util::task::TaskTracker;

pub(crate) use follow::{Told, follow, is_numbered};

use crate::{Fault, Settings, metrics::Totals, teams::Teams};

/// How far a reader may fall behind before it must catch up from the store.
const BACKLOG: usize = 32;

pub(crate) struct Desk {
    pub(crate) host: Host,
    pub(crate) totals: Mutex<Totals>,
    /// One for each run that is going or queued.
    places: Arc<Semaphore>,
    /// One for each that is going.
    slots: Semaphore,
    live: Mutex<HashMap<String, Live>>,
    pumps: TaskTracker,
}

struct Live {
    handle: RunHandle,
    /// Each event, with how many stored ones there are by then.
    news: broadcast::Sender<(usize, Arc<Event>)>,
    is_queued: bool,
}

impl Desk {
    pub(crate) fn new(host: Host, settings: &Settings) -> Self {
        let (totals, live, pumps) = Default::default();
        let places = Arc::new(Semaphore::new(settings.max_runs + settings.max_queued));
        Self { host, totals, places, slots: Semaphore::new(settings.max_runs), live, pumps }
    }

    /// Gives the run's id, and whether it is new. It is in the store by then.
    pub(crate) async fn start(
        self: &Arc<Self>,
        team: &Team,
        options: RunOptions,
    ) -> Result<(String, bool), Fault> {
        let (place, (open, gate)) = (self.admit()?, gate());
        match self.take_on(self.host.run(team, options.after(gate)), 0, Some(place), open).await {
            Err(StoreError::Exists(id)) => Ok((id, false)),
            id => Ok((id?, true)),
        }
    }

    pub(crate) async fn resume(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
        options: ResumeOptions,
    ) -> Result<(), Fault> {
        // One that workers have would be followed a second time.
        if run.stop().is_none() && self.live().contains_key(run.id()) {
            return Err(StoreError::Busy(run.id().into()).into());
        }
        self.go_on(team, run, options, Some(self.admit()?)).await
    }

    /// Returns once the run has stopped.
    pub(crate) async fn cancel(&self, run: Recording) -> Result<(), Fault> {
        let live =
            self.live().get(run.id()).map(|live| (live.handle.clone(), live.news.subscribe()));
        if let Some((handle, mut news)) = live {
            handle.cancel();
            while !matches!(news.recv().await, Err(broadcast::error::RecvError::Closed)) {}
        }
        // Even a run that was going may have been parked before it heard of this.
        self.host.cancel(run).await?;
        Ok(())
    }

    /// Resumes the runs of these teams whose owner is gone.
    pub(crate) async fn adopt(
        self: &Arc<Self>,
        teams: &Teams,
        warn: fn(&str),
    ) -> Result<(), Error> {
        let mut query = RunQuery::from(u32::MAX);
        query.is_unfinished = true;
        let runs = self.host.runs(query).await?.into_iter().rev();
        for run in
            runs.filter(|run| run.status == RunStatus::Interrupted && teams.get(&run.team).is_ok())
        {
            let adopt = async {
                let recording = self.host.recording(&run.id).await?;
                // It was admitted once, so it is not turned away now.
                self.go_on(
                    &teams.to_resume(&recording, false).await?,
                    recording,
                    ResumeOptions::new(),
                    self.admit().ok(),
                )
                .await
            };
            _ = adopt.await.inspect_err(|fault| {
                warn(&format!("the run {} is not resumed: {}", run.id, fault.message))
            });
        }
        Ok(())
    }

    /// Admits no more, and waits for those that are going. Those in the queue stay in the store.
    pub(crate) async fn drain(&self) {
        self.places.close();
        self.slots.close();
        self.pumps.close();
        self.pumps.wait().await;
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.places.is_closed()
    }

    /// How many are going, and how many queued.
    pub(crate) fn load(&self) -> (usize, usize) {
        let live = self.live();
        let queued = live.values().filter(|run| run.is_queued).count();
        (live.len() - queued, queued)
    }

    pub(crate) fn is_queued(&self, id: &str) -> bool {
        self.live().get(id).is_some_and(|run| run.is_queued)
    }

    pub(crate) fn handle(&self, id: &str) -> Option<RunHandle> {
        self.live().get(id).map(|run| run.handle.clone())
    }

    fn admit(&self) -> Result<OwnedSemaphorePermit, Fault> {
        Arc::clone(&self.places).try_acquire_owned().map_err(|_| match self.is_draining() {
            true => Fault::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"),
            false => {
                lock(&self.totals).refused += 1;
                Fault::new(StatusCode::TOO_MANY_REQUESTS, "the queue of runs is full")
            }
        })
    }

    async fn go_on(
        self: &Arc<Self>,
        team: &Team,
        run: Recording,
        options: ResumeOptions,
        place: Option<OwnedSemaphorePermit>,
    ) -> Result<(), Fault> {
        let ((open, gate), told) =
            (gate(), run.events()?.iter().filter(|event| is_numbered(event)).count());
        let run = self
            .host
            .resume(team, run, options.after(gate))
            .map_err(|error| Fault::conflict(error.to_string()))?;
        Ok(self.take_on(run, told, place, open).await.map(drop)?)
    }

    /// On a task of its own, so that a caller who hangs up does not cancel the run.
    async fn take_on(
        self: &Arc<Self>,
        mut run: Run,
        told: usize,
        place: Option<OwnedSemaphorePermit>,
        open: oneshot::Sender<()>,
    ) -> Result<String, StoreError> {
        let (desk, id, (reply, stored)) =
            (Arc::clone(self), run.id().to_owned(), oneshot::channel());
        tokio::spawn(async move {
            if let Err(error) = run.stored().await {
                reply.send(Err(error)).ok();
                return;
            }
            let (id, news) = (run.id().to_owned(), broadcast::Sender::new(BACKLOG));
            let is_queued = desk.slots.available_permits() == 0;
            desk.live()
                .insert(id.clone(), Live { handle: run.handle(), news: news.clone(), is_queued });
            _ = reply.send(Ok(()));
            let turn = async {
                let Ok(_slot) = desk.slots.acquire().await else {
                    return std::future::pending().await;
                };
                let _counted = desk.pumps.token();
                desk.live().entry(id.clone()).and_modify(|run| run.is_queued = false);
                _ = open.send(());
                std::future::pending().await
            };
            tokio::select! {
                () = desk.pump(run, told, &news) => {}
                () = turn => {}
            }
            // A later owner of the same run may have taken the entry.
            let mut live = desk.live();
            if live.get(&id).is_some_and(|run| run.news.same_channel(&news)) {
                live.remove(&id);
            }
            drop(place);
        });
        stored.await.unwrap_or(Err(StoreError::Superseded)).map(|()| id)
    }

    /// Never waits for a reader.
    async fn pump(
        &self,
        mut run: Run,
        mut told: usize,
        news: &broadcast::Sender<(usize, Arc<Event>)>,
    ) {
        while let Some(event) = run.next_event().await {
            if matches!(event, Event::RunStarted { .. }) && told > 0 {
                continue;
            }
            told += usize::from(is_numbered(&event));
            lock(&self.totals).count(&event);
            _ = news.send((told, Arc::new(event)));
        }
    }

    fn live(&self) -> MutexGuard<'_, HashMap<String, Live>> {
        lock(&self.live)
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A future that is done only if its sender is used.
fn gate() -> (oneshot::Sender<()>, impl Future<Output = ()>) {
    let (open, opened) = oneshot::channel();
    (open, async {
        if opened.await.is_err() {
            std::future::pending().await
        }
    })
}
