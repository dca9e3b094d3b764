//! The task behind a run: holds the chat, and closes the journal on every path.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument as _;

use super::{
    Audience, Chat, Minutes, Outcome, Recorder, Room, Run, RunHandle, Workspace,
    follower::{Errand, Follower},
    options::Prelude,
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
    pub(super) venue: Venue,
    pub(super) workspace: Workspace,
    /// Entries that are stored, and that the reader is to be told first.
    pub(super) news: Vec<Entry>,
}

/// Where a run's turns are taken.
pub(super) enum Venue {
    Here(Mode),
    Workers(Errand),
}

pub(super) fn launch(
    team: &Team,
    id: String,
    audience: Audience,
    opening: impl Future<Output = Result<Opening, StoreError>> + Send + 'static,
) -> Run {
    let handle = RunHandle { cancel: Default::default(), stop: Default::default() };
    let (sender, events) = mpsc::channel(BACKLOG);
    let (team, run, outside) = (team.clone(), id.clone(), handle.clone());
    let parent = tracing::Span::current();
    let (tell_stored, stored) = oneshot::channel();
    let task = tokio::spawn(async move {
        let opening = opening.await;
        _ = tell_stored.send(opening.as_ref().map(drop).map_err(StoreError::clone));
        match opening {
            Ok(Opening { recording, venue: Venue::Here(mode), workspace, news }) => {
                let Recording { past, earlier } = recording;
                let span = parent.in_scope(|| trace::run(&past.header));
                let recorder =
                    Arc::new(Recorder::new(team, past, mode, workspace, audience, sender));
                let outcome = match open(&recorder, &earlier, news).await {
                    Ok(chat) => conduct(&recorder, chat, &outside).instrument(span.clone()).await,
                    Err(error) => Outcome::failed(error),
                };
                trace::stopped(&span, &outcome.stop);
                // The run is given up first, so that a slow reader does not keep it from others.
                let outbox = Arc::clone(&recorder.outbox);
                drop(recorder);
                outbox.flush().await;
                outcome
            }
            Ok(Opening { recording, venue: Venue::Workers(errand), workspace, news }) => {
                let follower = Follower::new(team, recording, audience, sender, outside);
                // Boxed, so that no local run carries its weight.
                Box::pin(follower.follow(errand, workspace, news))
                    .await
                    .unwrap_or_else(Outcome::failed)
            }
            Err(reason) => {
                let (models, team) = (team.model_names(), team.name().into());
                _ = sender.send(Event::RunStarted { run, team, models, workspace: None }).await;
                Outcome::failed(reason)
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

pub(super) async fn open(
    recorder: &Arc<Recorder>,
    earlier: &[Past],
    news: Vec<Entry>,
) -> Result<Chat, StoreError> {
    recorder.announce(news).await?;
    if !recorder.is_replay() {
        recorder.catch_up().await?;
    }
    let minutes = Minutes::of_run(earlier, &recorder.past, &recorder.team().0.state)?;
    Chat::open(Room::outermost(Arc::clone(recorder)), minutes)
}

async fn conduct(recorder: &Recorder, mut chat: Chat, outside: &RunHandle) -> Outcome {
    let outcome = |chat: &Chat, stop| {
        let open = recorder.audience.unanswered();
        Outcome::new(stop, recorder.usage(), &chat.minutes, &recorder.past, open)
    };
    let root = Key::default();
    if let Some(over) = recorder.past.ending(&root).filter(|_| !recorder.is_replay()) {
        return outcome(&chat, over.clone());
    }
    let Prelude { furnish, gate } = std::mem::take(&mut *recorder.audience.prelude());
    // Even if it is cancelled at once, since a resume does not bring the files again.
    let furnished = recorder
        .workspace
        .furnish(furnish, recorder.secrets(), |record| recorder.record(&root, record))
        .await;
    let hold = async {
        furnished?;
        OptionFuture::from(gate).await;
        chat.start_clock();
        chat.hold(&outside.stop).await
    };
    let stop = tokio::select! {
        biased;
        () = outside.cancel.cancelled() => Stop::cancelled(),
        ended = preside(recorder, hold) => ended.unwrap_or_else(Stop::error),
    };
    match close(recorder, &chat, stop).await {
        (stop, Err(error)) if stop.kind != StopKind::Error => outcome(&chat, Stop::error(error)),
        (stop, _) => outcome(&chat, stop),
    }
}

/// Makes a stop of whatever cuts `hold` short, except the store's failure.
pub(super) async fn preside<T: From<Stop>>(
    recorder: &Recorder,
    hold: impl Future<Output = Result<T, TurnError>>,
) -> Result<T, StoreError> {
    let stop = tokio::select! {
        biased;
        reason = recorder.ended() => Stop::new(StopKind::Hook, reason),
        ended = contain(hold) => match ended {
            Ok(Ok(ended)) => return Ok(ended),
            Ok(Err(TurnError::Store(error))) => return Err(error),
            Ok(Err(TurnError::Waiting)) => waiting(&recorder.audience.unanswered()),
            Ok(Err(error @ TurnError::Diverged(_))) => Stop::new(StopKind::Diverged, error.to_string()),
            Ok(Err(error)) => Stop::error(error),
            Err(panic) => Stop::error(panic),
        },
    };
    Ok(stop.into())
}

/// Gives the stop with no secret in it, and whether it was stored. Its event goes by another way,
/// so that this never waits for the reader.
pub(super) async fn close(
    recorder: &Recorder,
    chat: &Chat,
    mut stop: Stop,
) -> (Stop, Result<(), StoreError>) {
    stop.detail = recorder.secrets().scrub(stop.detail);
    let record =
        Record::Finished { stop: stop.clone(), usage: recorder.usage(), turns: chat.minutes.turns };
    (stop, recorder.store(&[Entry { key: Key::default(), record }]).await)
}

fn waiting(questions: &[Question]) -> Stop {
    let questions: Vec<_> = questions.iter().map(ToString::to_string).collect();
    Stop::new(StopKind::Waiting, format!("waiting for {}", questions.join(", and ")))
}
