//! A run, from the outside: its events, and the means to stop it.

mod begin;
mod chat;
mod compare;
mod conversation;
mod follower;
mod minutes;
mod options;
mod outbox;
mod recall;
mod recorder;
mod restore;
mod room;
mod shift;
mod task;
mod unfinished;
mod workspace;

use std::{
    pin::Pin,
    task::{self as poll, Poll, ready},
    time::Duration,
};

use futures_util::{FutureExt as _, Stream, StreamExt as _};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use begin::{Setting, replay, request_at, resume, start};
pub(crate) use chat::Chat;
pub use follower::{Scheduler, Submission};
use minutes::Nest;
pub(crate) use minutes::{Contribution, Minutes, Nests, Owner, Part};
use options::Audience;
pub use options::{ResumeOptions, RunOptions};
pub(crate) use recorder::Recorder;
pub(crate) use room::Room;
pub use shift::Shift;
pub use workspace::Depot;
use workspace::Workspace;

use crate::{
    Content, Event, Question, Stop, StopKind, Usage,
    journal::{Past, StoreError},
};

/// A run under way, and the stream of its events.
///
/// The run waits while its events go unread, and is cancelled if this is dropped.
#[must_use = "a run is cancelled when it is dropped"]
pub struct Run {
    id: String,
    handle: RunHandle,
    stored: Option<oneshot::Receiver<Result<(), StoreError>>>,
    events: mpsc::Receiver<Event>,
    /// Gives the last event, which so cannot be lost or overtaken. `None` once it has.
    task: Option<JoinHandle<Outcome>>,
    outcome: Option<Outcome>,
    _cancel_on_drop: DropGuard,
}

/// How a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Why.
    pub stop: Stop,
    /// The tokens of every model call.
    pub usage: Usage,
    /// How many turns were finished.
    pub turns: u32,
    /// The last message of any member that says more than a stop word. If none does, the stop word.
    pub answer: Option<Content>,
    /// What it waits for, if it is parked.
    pub questions: Vec<Question>,
}

impl Outcome {
    fn new(stop: Stop, usage: Usage, minutes: &Minutes, past: &Past, open: Vec<Question>) -> Self {
        Self {
            questions: if stop.kind == StopKind::Waiting { open } else { Vec::new() },
            stop,
            usage,
            turns: minutes.turns,
            answer: minutes.answer(&past.provenance().stop_words).cloned(),
        }
    }

    fn failed(reason: impl ToString) -> Self {
        Self {
            stop: Stop::error(reason),
            usage: Usage::default(),
            turns: 0,
            answer: None,
            questions: Vec::new(),
        }
    }
}

impl Run {
    /// Its id in the store.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A handle by which another task or thread can stop it.
    pub fn handle(&self) -> RunHandle {
        self.handle.clone()
    }

    /// Waits until the run is in the store, as this process's.
    ///
    /// # Errors
    ///
    /// The first time that it is called, if the store has refused the run. Its last event says the same.
    pub async fn stored(&mut self) -> Result<(), StoreError> {
        let Some(stored) = self.stored.take() else { return Ok(()) };
        stored.await.unwrap_or(Ok(()))
    }

    /// The next event, or `None` after [`Event::RunFinished`].
    pub async fn next_event(&mut self) -> Option<Event> {
        self.next().await
    }

    /// Skips the remaining events, and waits for the end.
    pub async fn finish(mut self) -> Outcome {
        while self.next().await.is_some() {}
        self.outcome.take().expect("the stream ends only after the outcome")
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Run").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Stream for Run {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut poll::Context<'_>) -> Poll<Option<Event>> {
        while let Some(event) = ready!(self.events.poll_recv(context)) {
            // Whoever cancels does not want the backlog. The store still has it.
            if !self.handle.cancel.is_cancelled() || matches!(event, Event::RunStarted { .. }) {
                return Poll::Ready(Some(event));
            }
        }
        let Some(task) = &mut self.task else { return Poll::Ready(None) };
        let outcome = ready!(task.poll_unpin(context)).unwrap_or_else(Outcome::failed);
        let event = Event::RunFinished {
            stop: outcome.stop.clone(),
            usage: outcome.usage,
            turns: outcome.turns,
        };
        (self.task, self.outcome) = (None, Some(outcome));
        Poll::Ready(Some(event))
    }
}

/// Stops a [`Run`] from outside.
#[derive(Clone, Debug)]
pub struct RunHandle {
    cancel: CancellationToken,
    stop: CancellationToken,
}

impl RunHandle {
    /// Ends the run at once, as [`StopKind::Cancelled`]. Calls under way are dropped.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Ends the run when its turn is over, as [`StopKind::External`].
    pub fn stop(&self) {
        self.stop.cancel();
    }
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
