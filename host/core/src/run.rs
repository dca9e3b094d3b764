//! Starting, resuming, replaying and following a run, and forking one.

mod fork;
mod lease;
mod options;
mod relay;
mod remote;
mod replay;
mod resume;
mod scheduler;
mod services;
mod session;
mod start;
mod task;
mod unfinished;

use std::{
    fmt,
    pin::Pin,
    task::{self as poll, Poll, ready},
};

use futures_util::{FutureExt as _, Stream, StreamExt as _};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use fork::{ForkError, ForkOptions, fork};
pub use lease::RunLease;
pub use options::{ResumeOptions, RunOptions};
pub use replay::{RequestError, replay, request_at};
pub use resume::{ResumeError, resume};
pub use scheduler::{Scheduler, SchedulerError, Submission};
pub use services::RunServices;
pub use session::shared_state;
pub use start::start;

use crate::{
    engine::SentMessage,
    journal::{ChatState, History, StoreError},
    types::{Content, Event, Question, Stop, StopKind, Usage},
};

/// A run under way, and the stream of its events.
///
/// The run waits while its events go unread, and is cancelled if this is dropped.
///
/// ```
/// # use folkmoot_core::{run::Run, types::Event};
/// async fn print_chat(mut run: Run) {
///     while let Some(event) = run.next_event().await {
///         if let Event::Message { source, content, .. } = event {
///             println!("{source}: {content}");
///         }
///     }
/// }
/// ```
#[must_use = "a run is cancelled when it is dropped"]
pub struct Run {
    id: String,
    handle: RunHandle,
    stored: Option<oneshot::Receiver<Result<(), StoreError>>>,
    events: mpsc::Receiver<Box<Event>>,
    /// The run's task. `RunFinished` is built from its result, so it always comes last. `None` after that.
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
    /// The last message that says more than a stop word, or else the stop word itself.
    pub answer: Option<Content>,
    /// The questions that it waits for a person to answer.
    pub questions: Vec<Question>,
}

impl Outcome {
    fn new(
        stop: Stop,
        usage: Usage,
        state: &ChatState,
        history: &History,
        open_questions: Vec<Question>,
    ) -> Self {
        Self {
            questions: if stop.kind == StopKind::Waiting { open_questions } else { Vec::new() },
            stop,
            usage,
            turns: state.turns,
            answer: state.answer(&history.latest_fingerprint().stop_words).cloned(),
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

    /// Waits until the store has accepted the run, with this process as its owner.
    ///
    /// # Errors
    ///
    /// If the store has refused the run. Only the first call reports that, and so does the last event.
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

impl fmt::Debug for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Run").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Stream for Run {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut poll::Context<'_>) -> Poll<Option<Event>> {
        while let Some(event) = ready!(self.events.poll_recv(context)) {
            // After a cancellation the waiting events are skipped. The store still has them.
            if !self.handle.cancel.is_cancelled() || matches!(*event, Event::RunStarted { .. }) {
                return Poll::Ready(Some(*event));
            }
        }
        let Some(task) = &mut self.task else { return Poll::Ready(None) };
        let outcome = ready!(task.poll_unpin(context)).unwrap_or_else(Outcome::failed);
        let event = Event::RunFinished {
            stop: outcome.stop.clone(),
            usage: outcome.usage,
            turns: outcome.turns,
        };
        self.task = None;
        self.outcome = Some(outcome);
        Poll::Ready(Some(event))
    }
}

/// Stops a [`Run`] from outside, or sends it a message.
#[derive(Clone, Debug)]
pub struct RunHandle {
    cancel: CancellationToken,
    stop: CancellationToken,
    inbox: mpsc::Sender<SentMessage>,
}

/// A message has not joined its run's chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the run has ended before the message could join it, or it is on workers that share no PostgreSQL"
)]
#[non_exhaustive]
pub struct MessageRefused;

impl RunHandle {
    /// Ends the run at once, as [`StopKind::Cancelled`]. Calls under way are dropped.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Ends the run when its turn is over, as [`StopKind::External`].
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Sends a message from the user, and waits until it has joined the chat before the next turn.
    ///
    /// It counts toward no limit. The run's events must be read meanwhile.
    ///
    /// # Errors
    ///
    /// If the run ends first, or takes no messages because it is a replay or workers have it
    /// and the store is not PostgreSQL.
    pub async fn send(&self, message: impl Into<Content>) -> Result<(), MessageRefused> {
        let (joined, has_joined) = oneshot::channel();
        let message = SentMessage { content: message.into(), joined };
        self.inbox.send(message).await.or(Err(MessageRefused))?;
        has_joined.await.or(Err(MessageRefused))
    }
}
