//! Streams a run's events to one reader: first the stored ones, and then the live ones.

mod elsewhere;

use std::sync::Arc;

use async_stream::try_stream;
use folkmoot_host::Event;
use futures_util::Stream;

use super::RunManager;
use crate::error::ApiError;
use elsewhere::{News, RunElsewhere};

#[derive(Clone)]
pub(crate) struct NumberedEvent {
    /// The event's position in its run, counted from 1. An event without a number of its own
    /// repeats the previous one.
    pub(crate) number: usize,
    pub(crate) event: Arc<Event>,
}

/// Whether an event keeps its position when the run is read again. Text deltas do not, because they
/// are not stored. Neither does `run_finished`, because resuming the run removes it.
pub(crate) fn has_own_number(event: &Event) -> bool {
    !matches!(event, Event::TextDelta { .. } | Event::RunFinished { .. })
}

/// Returns the events after the number `last_sent`, up to and including `run_finished`. No stored
/// event is lost or repeated.
pub(crate) fn follow(
    manager: Arc<RunManager>,
    id: String,
    mut last_sent: usize,
) -> impl Stream<Item = Result<NumberedEvent, ApiError>> {
    try_stream! {
        // A live `run_finished` is kept here, because the store lacks it if the store has failed.
        let mut finished = None;
        // While another process has the run, it is kept here so that only new records are read.
        let mut kept_run = None;
        let mut elsewhere = None;
        let mut has_changed = true;
        // The number of the last stored event, as of the last read.
        let mut last_stored = 0;
        loop {
            // Subscribing comes before reading the store, so that no event falls between the two.
            let live_events = manager.subscribe(&id);
            let mut run = match kept_run.take() {
                Some(run) if live_events.is_none() => run,
                _ => {
                    has_changed = true;
                    Box::pin(manager.host.recording_alone(&id)).await?
                }
            };

            if std::mem::take(&mut has_changed) {
                last_stored = 0;
                for event in run.events()? {
                    if !has_own_number(&event) {
                        finished = Some(Arc::new(event));
                        break;
                    }
                    last_stored += 1;
                    if last_stored > last_sent {
                        last_sent = last_stored;
                        yield NumberedEvent { number: last_stored, event: Arc::new(event) };
                    }
                }
            }
            if finished.is_none() && live_events.is_none() {
                finished = manager.unstored_ends.get(&id);
            }
            if let Some(event) = finished {
                yield NumberedEvent { number: last_stored, event };
                return;
            }

            let Some(mut live_events) = live_events else {
                let mut watched = match elsewhere.take() {
                    Some(watched) => watched,
                    None => Box::pin(RunElsewhere::watch(&manager.host, &id)).await?,
                };
                match Box::pin(watched.next(&manager.host, &mut run)).await? {
                    News::Changed => has_changed = true,
                    News::Quiet => {}
                    News::Text(event) => {
                        yield NumberedEvent { number: last_stored, event: Arc::new(event) };
                    }
                    News::Interrupted(event) => finished = Some(Arc::new(event)),
                }
                kept_run = Some(run);
                elsewhere = Some(watched);
                continue;
            };
            // A reader of a live run holds no copy of it, since there may be thousands.
            drop(run);
            elsewhere = None;

            // Leaving this loop reads the store again. That happens when the reader has missed an
            // event, and at the end of the run.
            while let Ok(live) = live_events.recv().await {
                if matches!(*live.event, Event::RunFinished { .. }) {
                    finished = Some(live.event);
                    break;
                }
                let previous =
                    if has_own_number(&live.event) { live.number - 1 } else { live.number };
                if previous > last_sent {
                    break;
                }
                if previous == last_sent {
                    last_sent = live.number;
                    yield live;
                }
            }
        }
    }
}
