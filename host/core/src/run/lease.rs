//! Claims a stored run for a short while: a worker does so to take turns, and anyone to cancel it.

use std::{fmt, sync::Arc, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};
use tracing::Instrument as _;

use super::{RunServices, relay::RelayReceiver, scheduler::SCHEDULER_TIMEOUT, task};
use crate::{
    engine::{Mode, Recorder, RunCallbacks, trace},
    journal::{Claimant, Journal, SessionHistory, Store, StoreError},
    role::{TurnError, catch_panic},
    team::Team,
    types::{Stop, StopKind},
};

/// A run that this worker owns until another claims it.
pub struct RunLease {
    history: SessionHistory,
    journal: Box<dyn Journal>,
}

impl RunLease {
    /// Claims a run as a [worker](Claimant::Worker), and reads what `history` lacks of it.
    ///
    /// # Errors
    ///
    /// If the store refuses, or cannot be used.
    pub async fn acquire(
        store: &dyn Store,
        history: SessionHistory,
        scheduled_at: Option<i64>,
    ) -> Result<Self, StoreError> {
        Self::claim(store, history, Claimant::Worker { scheduled_at }).await
    }

    /// Cancels a run that waits for a person, was interrupted, or is with the workers, and says how
    /// it has stopped. This needs no team. A run that has stopped in another way stays so.
    ///
    /// # Errors
    ///
    /// If a process has the run, a later run has continued its session, or the store fails.
    pub async fn cancel(
        services: &RunServices,
        history: SessionHistory,
    ) -> Result<StopKind, StoreError> {
        let store = &*services.store;
        let run = history.id().to_owned();
        // It is claimed as a process if possible, so that a failed write leaves the run free.
        let lease = match Self::claim(store, history.clone(), Claimant::Process).await {
            Err(StoreError::WithWorkers(_)) => Self::acquire(store, history, None).await?,
            claimed => claimed?,
        };
        let kind = lease.end(Stop::cancelled()).await?;
        if let Some(scheduler) = &services.scheduler {
            // A worker that does not hear of it stops at its next write, which the store refuses.
            _ = timeout(SCHEDULER_TIMEOUT, scheduler.cancel(&run)).await;
        }
        Ok(kind)
    }

    async fn claim(
        store: &dyn Store,
        mut history: SessionHistory,
        claimant: Claimant,
    ) -> Result<Self, StoreError> {
        let known = history.run.entries().len();
        let (journal, unknown) = store.claim(history.id(), known, claimant).await?;
        history.extend(unknown);
        Ok(Self { history, journal })
    }

    /// The run as it was when it was claimed.
    pub fn history(&self) -> &SessionHistory {
        &self.history
    }

    /// Takes the next turn of a run that has not stopped, and further turns until `time_slice` has
    /// passed. Says how the run stops, if it does. Dropping the future leaves the run as a crash would.
    ///
    /// # Errors
    ///
    /// If the store fails. The run has then not stopped, and the turn can be taken again.
    pub async fn take_turns(
        self,
        team: &Team,
        services: &RunServices,
        accepts_changes: bool,
        time_slice: Duration,
    ) -> Result<Option<StopKind>, StoreError> {
        let started = Instant::now();
        let workspace = services.workspace_of(&self.history)?;
        let SessionHistory { run, earlier } = self.history;
        let span = trace::run(&run.header);
        let notifier = services.notifier.clone();
        let mut relay = notifier.as_deref().map(|notifier| RelayReceiver::new(notifier, &run));
        let mode = Mode::Live { journal: self.journal, accepts_changes, notifier };
        // The events are dropped, since the submitter gets them from the journal and the notifier.
        let (events, _) = mpsc::channel(1);
        let callbacks = RunCallbacks::default();
        let recorder = Recorder::new(team.clone(), run, mode, workspace, callbacks, events);
        let mut chat = task::open(Arc::new(recorder), &earlier)?;

        let mut message = None;
        let goes_on = || {
            message = relay.as_mut().and_then(RelayReceiver::received);
            message.is_none() && started.elapsed() < time_slice
        };
        let ended = catch_panic(chat.run_while(goes_on)).instrument(span.clone()).await;
        let stop = match ended {
            Ok(Ok(None)) => {
                if let Some(message) = message {
                    chat.join_message(message).await?;
                }
                return Ok(None);
            }
            Ok(Ok(Some(stop))) => stop,
            Ok(Err(TurnError::Store(error))) => return Err(error),
            Ok(Err(error)) => task::stop_for(error, chat.recorder()),
            Err(panic) => Stop::error(panic),
        };
        let stop = task::redact(stop, chat.recorder());
        trace::stopped(&span, &stop);
        let kind = stop.kind;
        task::close(&mut chat, stop).await?;
        Ok(Some(kind))
    }

    /// Ends the run now, and returns how it has stopped. A run that has stopped already is
    /// unchanged, except that a waiting run can be cancelled.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn end(self, stop: Stop) -> Result<StopKind, StoreError> {
        let kind = stop.kind;
        if let Some(earlier) = self.history.stop() {
            let cancels_a_wait = earlier.kind == StopKind::Waiting && kind == StopKind::Cancelled;
            if !cancels_a_wait {
                return Ok(earlier.kind);
            }
        }
        self.journal.append(&[self.history.run.finish_entry(stop)]).await?;
        Ok(kind)
    }
}

impl fmt::Debug for RunLease {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunLease").field("run", &self.history.id()).finish_non_exhaustive()
    }
}
