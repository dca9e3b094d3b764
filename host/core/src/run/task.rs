//! The tokio task behind a run. It runs the chat, and records the run's end on every path.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument as _, Span};

use super::{
    Outcome, Run, RunHandle, RunServices, Submission,
    options::TaskOptions,
    remote::{self, Workers},
    session,
};
use crate::{
    engine::{Chat, ChatScope, Inbox, Mode, Recorder, Workspace, trace},
    journal::{Entry, History, Journal, Key, Record, SessionHistory, StoreError},
    role::{TurnError, catch_panic},
    team::Team,
    types::{Event, Stop, StopKind},
};

/// How many events a run may be ahead of its reader.
const BACKLOG: usize = 32;
/// How many sent messages may wait for the next turn. Further senders wait for room.
const INBOX_LIMIT: usize = 32;

/// A run that is ready for its next turn.
pub(super) struct ClaimedRun {
    pub(super) history: SessionHistory,
    pub(super) placement: Placement,
    pub(super) workspace: Workspace,
    /// Entries that are stored already, and whose events the reader gets first.
    pub(super) first_entries: Vec<Entry>,
}

/// Where a run's turns are taken.
pub(super) enum Placement {
    Here(Mode),
    /// The journal is `None` if the workers have the run already.
    Workers(Workers, Option<Box<dyn Journal>>),
}

impl Placement {
    pub(super) fn new(
        services: RunServices,
        journal: Box<dyn Journal>,
        submission: Submission,
    ) -> Self {
        if let Some(workers) = Workers::of(&services, submission) {
            return Self::Workers(workers, Some(journal));
        }
        let accepts_changes = matches!(submission, Submission::Resumed { accepts_changes: true });
        Self::Here(Mode::Live { journal, accepts_changes, notifier: services.notifier })
    }

    /// `None` if this host has no scheduler.
    pub(super) fn already_with_workers(
        services: &RunServices,
        submission: Submission,
    ) -> Option<Self> {
        Some(Self::Workers(Workers::of(services, submission)?, None))
    }
}

/// The task's side of the channels that connect it to its [`Run`].
pub(super) struct RunTask {
    pub(super) team: Team,
    pub(super) options: TaskOptions,
    pub(super) events: mpsc::Sender<Box<Event>>,
    pub(super) handle: RunHandle,
}

/// Spawns a task that awaits `claim`, and then runs the chat or follows the workers that do.
pub(super) fn spawn(
    team: Team,
    id: String,
    options: TaskOptions,
    claim: impl Future<Output = Result<ClaimedRun, StoreError>> + Send + 'static,
) -> Run {
    let (inbox, sent_messages) = mpsc::channel(INBOX_LIMIT);
    let handle =
        RunHandle { cancel: CancellationToken::new(), stop: CancellationToken::new(), inbox };
    let (sender, events) = mpsc::channel(BACKLOG);
    let (report_stored, stored) = oneshot::channel();
    let task = RunTask { team, options, events: sender, handle: handle.clone() };
    let run = id.clone();
    let parent = Span::current();
    // This is boxed so that its memory is freed once the run has begun.
    let claim = Box::pin(claim);
    let task = tokio::spawn(async move {
        match claim.await {
            Ok(claimed) => {
                _ = report_stored.send(Ok(()));
                task.run(claimed, sent_messages.into(), parent).await
            }
            Err(error) => {
                _ = report_stored.send(Err(error.clone()));
                let team = task.team.name().into();
                let models = task.team.model_names();
                let started = Event::RunStarted { run, team, models, workspace: None };
                _ = task.events.send(started.into()).await;
                Outcome::failed(error)
            }
        }
    });
    Run {
        id,
        _cancel_on_drop: handle.cancel.clone().drop_guard(),
        handle,
        stored: Some(stored),
        events,
        task: Some(task),
        outcome: None,
    }
}

impl RunTask {
    async fn run(mut self, claimed: ClaimedRun, inbox: Inbox, parent: Span) -> Outcome {
        let ClaimedRun { history, placement, workspace, first_entries } = claimed;
        // An inbox that is dropped refuses every message at once.
        let takes_messages = !matches!(placement, Placement::Here(Mode::Replay));
        self.options.callbacks.inbox = takes_messages.then_some(inbox);
        match placement {
            Placement::Here(mode) => {
                let span = parent.in_scope(|| trace::run(history.header()));
                self.run_here(history, mode, workspace, first_entries, span).await
            }
            Placement::Workers(workers, journal) => {
                let follow =
                    remote::follow(self, workers, history, journal, workspace, first_entries);
                // This is boxed so that a local run does not pay for its size.
                Box::pin(follow).await.unwrap_or_else(Outcome::failed)
            }
        }
    }

    async fn run_here(
        self,
        history: SessionHistory,
        mode: Mode,
        workspace: Workspace,
        first_entries: Vec<Entry>,
        span: Span,
    ) -> Outcome {
        let Self { team, mut options, events, handle } = self;
        let SessionHistory { run, earlier } = history;
        let callbacks = std::mem::take(&mut options.callbacks);
        let recorder = Arc::new(Recorder::new(team, run, mode, workspace, callbacks, events));
        let flush = recorder.flush();
        let opened = recorder.emit_stored(&first_entries).and_then(|()| open(recorder, &earlier));
        // These would otherwise be kept for as long as the run goes on.
        drop(first_entries);
        let outcome = match opened {
            Ok(chat) => run_to_end(chat, options, &handle).instrument(span.clone()).await,
            Err(error) => Outcome::failed(error),
        };
        trace::stopped(&span, &outcome.stop);
        // The recorder is gone by now, so a slow reader does not keep the run from other owners.
        flush.await;
        outcome
    }
}

/// Restores a run's outermost chat.
pub(super) fn open(recorder: Arc<Recorder>, earlier: &[History]) -> Result<Chat, StoreError> {
    let state = session::initial_chat(&recorder.team, earlier, &recorder.history)?;
    Chat::open(ChatScope::outermost(recorder), state)
}

async fn run_to_end(mut chat: Chat, options: TaskOptions, handle: &RunHandle) -> Outcome {
    let recorder = chat.recorder();
    if let Some(over) = recorder.history.stop(&Key::ROOT)
        && !recorder.is_replay()
    {
        return outcome(&chat, over.clone());
    }
    // This is done even if the run is cancelled at once, since a resume does not bring the files again.
    let append = |record| async { recorder.append(&Key::ROOT, record).await };
    let attached = recorder
        .workspace
        .write_attachments(options.prepare_workspace, &recorder.secrets, append)
        .await;
    let turns = async {
        attached?;
        if let Some(gate) = options.gate {
            gate.await;
        }
        chat.start_clock();
        chat.run(&handle.stop).await
    };
    let ended = tokio::select! {
        biased;
        () = handle.cancel.cancelled() => Ok(Ok(Stop::cancelled())),
        ended = catch_panic(turns) => ended,
    };
    let stop = match ended {
        Ok(Ok(stop)) => stop,
        Ok(Err(error)) => stop_for(error, chat.recorder()),
        Err(panic) => Stop::error(panic),
    };
    let stop = redact(stop, chat.recorder());
    match Box::pin(close(&mut chat, stop.clone())).await {
        Err(error) if stop.kind != StopKind::Error => outcome(&chat, Stop::error(error)),
        _ => outcome(&chat, stop),
    }
}

/// How a run stops after a fatal error.
pub(super) fn stop_for(error: TurnError, recorder: &Recorder) -> Stop {
    match error {
        TurnError::Waiting => {
            let unanswered = recorder.callbacks.unanswered.lock();
            let questions: Vec<_> = unanswered.iter().map(ToString::to_string).collect();
            Stop::new(StopKind::Waiting, format!("waiting for {}", questions.join(", and ")))
        }
        TurnError::EndedByHook(reason) => Stop::new(StopKind::Hook, reason),
        TurnError::Diverged(divergence) => Stop::new(StopKind::Diverged, divergence.to_string()),
        other => Stop::error(other),
    }
}

pub(super) fn redact(stop: Stop, recorder: &Recorder) -> Stop {
    Stop::new(stop.kind, recorder.secrets.redact(stop.detail))
}

/// Records the run's end. [`Run`] makes its event, so this never waits for the reader.
pub(super) async fn close(chat: &mut Chat, stop: Stop) -> Result<(), StoreError> {
    chat.catch_up().await?;
    let recorder = chat.recorder();
    recorder
        .close(Record::Finished { stop, usage: recorder.usage(), turns: chat.state.turns })
        .await
}

fn outcome(chat: &Chat, stop: Stop) -> Outcome {
    let recorder = chat.recorder();
    let open_questions = recorder.callbacks.unanswered.lock().clone();
    Outcome::new(stop, recorder.usage(), &chat.state, &recorder.history, open_questions)
}
