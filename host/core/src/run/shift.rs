//! Takes a stored run for a short while: a worker does for one turn, and anyone may to cancel it.

use std::sync::Arc;

use tokio::{sync::mpsc, time::timeout};
use tracing::Instrument as _;

use super::{Audience, Recorder, Setting, Workspace, follower::PATIENCE, recorder::Mode, task};
use crate::{
    Stop, StopKind, Team,
    journal::{Journal, Recording, Store, StoreError, Taker},
    trace,
};

/// A run, in the hands of this worker until another takes it.
pub struct Shift {
    recording: Recording,
    journal: Box<dyn Journal>,
}

impl Shift {
    /// Takes a run, and reads what `recording` lacks of it. [`Taker::Worker`] says what a ticket is.
    ///
    /// # Errors
    ///
    /// If the store refuses, or cannot be used.
    pub async fn begin(
        store: &dyn Store,
        recording: Recording,
        ticket: Option<i64>,
    ) -> Result<Self, StoreError> {
        Self::take(store, recording, Taker::Worker { ticket }).await
    }

    /// Cancels a run that is parked, was interrupted, or is with the workers, and says how it has
    /// stopped. This needs no team. A run that has stopped in another way stays so.
    ///
    /// # Errors
    ///
    /// If a process has the run, a later one has carried its conversation on, or the store fails.
    pub async fn cancel(setting: &Setting, recording: Recording) -> Result<StopKind, StoreError> {
        let store = &*setting.store;
        let run = recording.id().to_owned();
        // As a process where that is possible, so that a failed write leaves the run free.
        let shift = match Self::take(store, recording.clone(), Taker::Process).await {
            Err(StoreError::WithWorkers(_)) => Self::begin(store, recording, None).await?,
            taken => taken?,
        };
        let kind = shift.end(Stop::cancelled()).await?;
        if let Some(scheduler) = &setting.scheduler {
            // A worker that does not hear of it stops at its next write, which the store refuses.
            _ = timeout(PATIENCE, scheduler.cancel(&run)).await;
        }
        Ok(kind)
    }

    async fn take(
        store: &dyn Store,
        mut recording: Recording,
        taker: Taker,
    ) -> Result<Self, StoreError> {
        let known = recording.past.entries().len();
        let (journal, tail) = store.take(recording.id(), known, taker).await?;
        recording.extend(tail);
        Ok(Self { recording, journal })
    }

    /// The run as it was taken.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// Takes the next turn of a run that has not stopped, and says how it stops if that was its
    /// last. Dropping the future leaves the run as a crash would.
    ///
    /// # Errors
    ///
    /// If the store fails. The run has then not stopped, and the turn can be taken again.
    pub async fn take_turn(
        self,
        team: &Team,
        setting: &Setting,
        accepts_changes: bool,
    ) -> Result<Option<StopKind>, StoreError> {
        let workspace = Workspace::of(&self.recording, setting)?;
        let (Recording { past, earlier }, journal) = (self.recording, self.journal);
        let (span, mode) = (trace::run(&past.header), Mode::Live { journal, accepts_changes });
        // Whoever wants the events reads the journal.
        let (unheard, _) = mpsc::channel(1);
        let recorder = Arc::new(Recorder::new(
            team.clone(),
            past,
            mode,
            workspace,
            Audience::default(),
            unheard,
        ));
        let mut chat = task::open(&recorder, &earlier, Vec::new()).await?;
        let turn = task::preside(&recorder, chat.hold_for_a_turn()).instrument(span.clone());
        let Some(stop) = turn.await? else { return Ok(None) };
        let (stop, stored) = task::close(&recorder, &chat, stop).await;
        trace::stopped(&span, &stop);
        stored.map(|()| Some(stop.kind))
    }

    /// Ends the run where it stands, and says how it has stopped. One that has stopped already
    /// stays so, except that a parked one can be cancelled.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn end(self, stop: Stop) -> Result<StopKind, StoreError> {
        match (self.recording.stop().map(|stop| stop.kind), stop.kind) {
            (None, kind) | (Some(StopKind::Waiting), kind @ StopKind::Cancelled) => {
                self.journal.append(&[self.recording.past.conclusion(stop)]).await.map(|()| kind)
            }
            (Some(earlier), _) => Ok(earlier),
        }
    }
}
