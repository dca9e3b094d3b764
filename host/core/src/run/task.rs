//! The task behind a run: holds the chat, and closes the journal on every path.

use std::{path::PathBuf, sync::Arc};

use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument as _;

use super::{
    Audience, Chat, Minutes, Outcome, Recorder, Room, Run, RunHandle, options::Prelude,
    recorder::Mode,
};
use crate::{
    Event, Question, Stop, StopKind, Team, TurnError,
    context::contain,
    journal::{Entry, Key, Past, Record, Recording, StoreError},
    trace,
};

/// How many events a run may be ahead of its reader.
const BACKLOG: usize = 32;

/// A run that is ready for its next turn.
pub(super) struct Opening {
    pub(super) recording: Recording,
    pub(super) mode: Mode,
    pub(super) workspace: PathBuf,
    /// Entries that are stored, and that the reader is to be told first.
    pub(super) news: Vec<Entry>,
}

pub(super) fn launch(
    team: &Team,
    id: String,
    audience: Audience,
    opening: impl Future<Output = Result<Opening, StoreError>> + Send + 'static,
) -> Run {
    let handle = RunHandle::default();
    let (sender, events) = mpsc::channel(BACKLOG);
    let (team, run, outside) = (team.clone(), id.clone(), handle.clone());
    let parent = tracing::Span::current();
    let (tell_stored, stored) = oneshot::channel();
    let task = tokio::spawn(async move {
        let opening = opening.await;
        _ = tell_stored.send(opening.as_ref().map(drop).map_err(StoreError::clone));
        match opening {
            Ok(Opening { recording: Recording { past, earlier }, mode, workspace, news }) => {
                let span = parent.in_scope(|| trace::run(&past.header));
                let recorder =
                    Arc::new(Recorder::new(team, past, mode, workspace, audience, sender));
                let outcome = match open(&recorder, earlier, news).await {
                    Ok(chat) => conduct(&recorder, chat, &outside).instrument(span.clone()).await,
                    Err(error) => Outcome::failed(error.to_string()),
                };
                trace::stopped(&span, &outcome.stop);
                outcome
            }
            Err(reason) => {
                let (models, team) = (team.model_names(), team.name().into());
                _ = sender.send(Event::RunStarted { run, team, models, workspace: None }).await;
                Outcome::failed(reason.to_string())
            }
        }
    });
    let _cancel_on_drop = handle.cancel.clone().drop_guard();
    Run {
        id,
        handle,
        stored: Some(stored),
        events,
        task: Some(task),
        outcome: None,
        _cancel_on_drop,
    }
}

async fn open(
    recorder: &Arc<Recorder>,
    earlier: Vec<Past>,
    news: Vec<Entry>,
) -> Result<Chat, StoreError> {
    recorder.announce(news).await?;
    if !recorder.is_replay() {
        recorder.catch_up().await?;
    }
    let minutes = Minutes::of_run(&earlier, &recorder.past, &recorder.team().0.state)?;
    Chat::open(Room::outermost(Arc::clone(recorder)), minutes)
}

async fn conduct(recorder: &Recorder, mut chat: Chat, outside: &RunHandle) -> Outcome {
    let outcome = |chat: &Chat, stop: Stop| Outcome {
        questions: if stop.kind == StopKind::Waiting {
            recorder.audience.unanswered()
        } else {
            Vec::new()
        },
        stop,
        usage: recorder.usage(),
        turns: chat.minutes.turns,
        answer: chat.minutes.said().last().map(|message| message.content.clone()),
    };
    if let Some(over) = recorder.past.ending(&Key::default()).filter(|_| !recorder.is_replay()) {
        return outcome(&chat, over.clone());
    }
    let Prelude { furnish, gate } = std::mem::take(&mut *recorder.audience.prelude());
    let furnished = furnish.map_or(Ok(()), |furnish| furnish(&recorder.workspace));
    let hold = async {
        furnished.map_err(|error| {
            TurnError::failed(format!("cannot put a file in the workspace: {error}"))
        })?;
        OptionFuture::from(gate).await;
        chat.start_clock();
        chat.hold(&outside.stop).await
    };
    let mut stop = tokio::select! {
        biased;
        () = outside.cancel.cancelled() => Stop::new(StopKind::Cancelled, "the run was cancelled"),
        reason = recorder.ended() => Stop::new(StopKind::Hook, reason),
        ended = contain(hold) => match ended {
            Ok(Ok(stop)) => stop,
            Ok(Err(TurnError::Waiting)) => waiting(&recorder.audience.unanswered()),
            Ok(Err(error @ TurnError::Diverged(_))) => Stop::new(StopKind::Diverged, error.to_string()),
            Ok(Err(error)) => Stop::new(StopKind::Error, error.to_string()),
            Err(panic) => Stop::new(StopKind::Error, panic),
        },
    };
    stop.detail = recorder.secrets().scrub(stop.detail);

    // Its event goes by another way, so that this never waits for the reader.
    let record =
        Record::Finished { stop: stop.clone(), usage: recorder.usage(), turns: chat.minutes.turns };
    if let Err(error) = recorder.store(&[Entry { key: Key::default(), record }]).await
        && stop.kind != StopKind::Error
    {
        stop = Stop::new(StopKind::Error, error.to_string());
    }
    outcome(&chat, stop)
}

fn waiting(questions: &[Question]) -> Stop {
    let questions: Vec<_> = questions.iter().map(ToString::to_string).collect();
    Stop::new(StopKind::Waiting, format!("waiting for {}", questions.join(", and ")))
}
