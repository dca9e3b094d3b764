//! Takes one run from the queue to its end.

use std::{future::pending, sync::Arc};

use folkmoot_host::{Event, Run, store::StoreError};
use tokio::sync::{Notify, broadcast, oneshot};

use super::{
    LiveRun, NumberedEvent, RunManager, answers::Answers, has_own_number, queue::Ticket,
    runs_at_once::Reservation,
};

/// How many events a reader may fall behind before it must catch up from the store.
const EVENT_BUFFER: usize = 32;

/// What a run gets from the server before it is created.
pub(super) struct Admission {
    ticket: Ticket,
    reservation: Option<Reservation>,
    gate: Arc<Notify>,
    answers: Arc<Answers>,
}

impl Admission {
    pub(super) fn new(ticket: Ticket, reservation: Option<Reservation>) -> Self {
        Self { ticket, reservation, gate: Arc::default(), answers: Arc::default() }
    }

    /// Returns a future that completes when the run has a slot.
    pub(super) fn gate(&self) -> impl Future<Output = ()> + use<> {
        let gate = Arc::clone(&self.gate);
        async move { gate.notified().await }
    }

    pub(super) fn answers(&self) -> Arc<Answers> {
        Arc::clone(&self.answers)
    }
}

impl RunManager {
    /// Returns the run's id once it is in the store. `earlier_events` is how many numbered events it
    /// has already. It gets its own task, so that it is not cancelled if the caller disconnects.
    pub(super) async fn spawn(
        self: &Arc<Self>,
        run: Run,
        earlier_events: usize,
        admission: Admission,
    ) -> Result<String, StoreError> {
        let id = run.id().to_owned();
        let (on_stored, stored) = oneshot::channel();
        tokio::spawn(Arc::clone(self).supervise(run, earlier_events, admission, on_stored));
        stored.await.unwrap_or(Err(StoreError::Superseded))?;
        Ok(id)
    }

    async fn supervise(
        self: Arc<Self>,
        mut run: Run,
        earlier_events: usize,
        admission: Admission,
        on_stored: oneshot::Sender<Result<(), StoreError>>,
    ) {
        let Admission { ticket, reservation, gate, answers } = admission;
        if let Err(error) = run.stored().await {
            _ = on_stored.send(Err(error));
            return;
        }
        drop(reservation);
        let id = run.id().to_owned();
        let events = broadcast::Sender::new(EVENT_BUFFER);
        let live_run = LiveRun {
            handle: run.handle(),
            events: events.clone(),
            answers: Arc::clone(&answers),
            is_queued: !ticket.has_slot(),
        };
        self.live.lock().insert(id.clone(), live_run);
        _ = on_stored.send(Ok(()));

        // Events are read from the start, because a run may be cancelled while it is in the queue.
        tokio::select! {
            () = self.broadcast(run, earlier_events, &events, &answers) => {}
            () = self.hold_slot(&id, ticket, &gate) => {}
        }

        // If the run has been resumed in the meantime, the entry belongs to the new task.
        let mut live = self.live.lock();
        if live.get(&id).is_some_and(|run| run.events.same_channel(&events)) {
            live.remove(&id);
        }
    }

    /// Waits for a slot and lets the run begin. It never returns, and frees the slot when dropped.
    async fn hold_slot(&self, id: &str, ticket: Ticket, gate: &Notify) {
        ticket.wait_for_slot().await;
        let _running = self.running.token();
        if let Some(run) = self.live.lock().get_mut(id) {
            run.is_queued = false;
        }
        gate.notify_one();
        pending().await
    }

    /// Sends the run's events to its readers. It never waits for a slow reader.
    async fn broadcast(
        &self,
        mut run: Run,
        earlier_events: usize,
        events: &broadcast::Sender<NumberedEvent>,
        answers: &Answers,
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
            if let Event::Answer { id, .. } = &event {
                answers.mark_stored(id);
            }
            self.metrics.count_event(&event);
            self.drafts.record(run.id(), &event);
            let event = Arc::new(event);
            self.unstored_ends.keep_if_unstored(&self.host, run.id(), &event).await;
            _ = events.send(NumberedEvent { number, event });
        }
    }
}
