//! The events that wait for a run's reader.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::mpsc::{self, error::TrySendError};

use crate::types::Event;

/// A queue that accepts events without waiting, however slow the reader is.
///
/// Only [`flush`](Self::flush) waits for the reader. So a slow reader holds up neither a write nor
/// a model's stream, and no event is lost when a wait is cancelled.
pub(super) struct Outbox {
    /// Events are boxed, because a channel takes room for 32 items even while it is empty.
    reader: mpsc::Sender<Box<Event>>,
    waiting: Mutex<VecDeque<Event>>,
}

impl Outbox {
    pub(super) fn new(reader: mpsc::Sender<Box<Event>>) -> Self {
        Self { reader, waiting: Mutex::default() }
    }

    pub(super) fn push(&self, event: Event) {
        let mut waiting = self.waiting.lock();
        if !waiting.back_mut().is_some_and(|last| join_text(last, &event)) {
            waiting.push_back(event);
        }
        while let Some(next) = waiting.pop_front() {
            // A closed channel drops the event: with the reader gone, the run is being cancelled.
            if let Err(TrySendError::Full(next)) = self.reader.try_send(next.into()) {
                waiting.push_front(*next);
                break;
            }
        }
    }

    /// Waits until the reader's channel has taken every event.
    pub(super) async fn flush(&self) {
        while !self.waiting.lock().is_empty() {
            let Ok(permit) = self.reader.reserve().await else { return };
            // Sent under the lock, so that a later event cannot overtake this one.
            let mut waiting = self.waiting.lock();
            if let Some(next) = waiting.pop_front() {
                permit.send(next.into());
            }
        }
    }
}

/// Appends `next` to `last` if both are fragments of one reply, and says whether it did.
fn join_text(last: &mut Event, next: &Event) -> bool {
    match (last, next) {
        (
            Event::TextDelta { source, text, is_answer, within, .. },
            Event::TextDelta {
                source: next_source,
                text: more,
                offset,
                is_answer: is_answer_now,
                within: next_within,
            },
        ) if source == next_source && within == next_within && *offset > 0 => {
            text.push_str(more);
            *is_answer = *is_answer_now;
            true
        }
        _ => false,
    }
}
