//! What a caller is told of a run, in either format.

use std::{future::ready, sync::Arc, time::SystemTime};

use async_stream::try_stream;
use axum::http::StatusCode;
use folkmoot_host::{Event, Stop, StopKind, Usage};
use futures_util::{
    StreamExt as _, TryStreamExt as _,
    stream::{self, BoxStream},
};

use super::retry::Caller;
use crate::{App, Fault, desk::follow};

pub(super) struct Reply {
    /// The run's, if there is one.
    pub(super) id: String,
    /// In seconds since 1970.
    pub(super) created: u64,
    /// The last is the answer, or an error.
    pub(super) pieces: BoxStream<'static, Result<Piece, Fault>>,
}

pub(super) enum Piece {
    /// A message of the chat. Which one is the answer is known only at the end.
    Discussion(String),
    Answer(Answer),
}

#[derive(Default)]
pub(super) struct Answer {
    pub(super) text: String,
    /// Whether a budget or a timeout ended the run.
    pub(super) is_cut_short: bool,
    pub(super) usage: Usage,
}

impl Reply {
    pub(super) fn of_run(app: &Arc<App>, id: String, mut caller: Option<Caller>) -> Self {
        let app = Arc::clone(app);
        let run = id.clone();
        let pieces = try_stream! {
            for await told in follow(Arc::clone(&app.desk), run.clone(), 0) {
                let told = told?;
                if let Event::Message { source, content, turn: 1.., .. } = &*told.event {
                    yield Piece::Discussion(format!("{source}: {content}\n\n"));
                } else if let Event::RunFinished { stop, usage, .. } = &*told.event {
                    let answer = answer(&app, &run, stop, *usage).await;
                    if let Some(caller) = &mut caller {
                        caller.hears_end(stop.kind);
                    }
                    let answer = answer?;
                    yield Piece::Answer(answer);
                }
            }
        };
        Self { id, created: now(), pieces: Box::pin(pieces) }
    }

    pub(super) fn without_run(request: &blake3::Hash, text: String) -> Self {
        let answer = Piece::Answer(Answer { text, ..Answer::default() });
        let id = format!("no-run-{}", &request.to_hex()[..20]);
        Self { id, created: now(), pieces: stream::once(ready(Ok(answer))).boxed() }
    }

    /// Skips the discussion.
    pub(super) async fn answer(&mut self) -> Result<Answer, Fault> {
        while let Some(piece) = self.pieces.try_next().await? {
            if let Piece::Answer(answer) = piece {
                return Ok(answer);
            }
        }
        Err(Fault::new(StatusCode::BAD_GATEWAY, "the run gave no answer"))
    }
}

async fn answer(app: &App, run: &str, stop: &Stop, usage: Usage) -> Result<Answer, Fault> {
    let is_waiting = stop.kind == StopKind::Waiting;
    if !is_waiting && (stop.kind.is_resumable() || stop.kind.is_failure()) {
        let message = format!("the run {run} failed: {}", stop.detail);
        return Err(Fault::new(StatusCode::BAD_GATEWAY, message));
    }
    let mut text = app.recording_alone(run).await?.answer()?.unwrap_or_default().to_string();
    if is_waiting {
        text = format!("{text}\n\n[The run {run} is {}.]", stop.detail).trim_start().into();
    }
    let is_cut_short = matches!(stop.kind, StopKind::Tokens | StopKind::Cost | StopKind::Timeout);
    Ok(Answer { text, is_cut_short, usage })
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
