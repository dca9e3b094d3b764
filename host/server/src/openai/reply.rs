//! Turns a run into a reply, which either wire format can write.

use std::{future::ready, time::SystemTime};

use async_stream::try_stream;
use axum::http::StatusCode;
use folkmoot_host::{
    Event, StopKind,
    event::{Stop, Usage},
};
use futures_util::{
    StreamExt as _, TryStreamExt as _,
    stream::{self, BoxStream},
};

use super::retry::CallerGuard;
use crate::{caller::Caller, error::ApiError};

pub(super) struct Reply {
    /// The run's id, if there is a run.
    pub(super) id: String,
    /// The time of the request, in seconds since 1970.
    pub(super) created: u64,
    /// The last item is the answer or an error.
    pub(super) chunks: BoxStream<'static, Result<ReplyChunk, ApiError>>,
}

pub(super) enum ReplyChunk {
    /// A message of the chat. Each is sent as reasoning, because only the end of the run shows
    /// which of them is the answer.
    Reasoning(String),
    Answer(FinalAnswer),
}

#[derive(Default)]
pub(super) struct FinalAnswer {
    pub(super) text: String,
    /// Whether a budget or a timeout ended the run.
    pub(super) is_incomplete: bool,
    pub(super) usage: Usage,
}

impl Reply {
    pub(super) fn from_run(caller: Caller, id: String, mut guard: Option<CallerGuard>) -> Self {
        let run_id = id.clone();
        let chunks = try_stream! {
            for await numbered in caller.follow(&run_id, 0).await? {
                let event = numbered?.event;
                if let Event::Message { source, content, turn: 1.., .. } = &*event {
                    yield ReplyChunk::Reasoning(format!("{source}: {content}\n\n"));
                } else if let Event::RunFinished { stop, usage, .. } = &*event {
                    let answer = load_answer(&caller, &run_id, stop, *usage).await;
                    if let Some(guard) = &mut guard {
                        guard.run_finished(stop.kind);
                    }
                    let answer = answer?;
                    yield ReplyChunk::Answer(answer);
                }
            }
        };
        Self { id, created: now(), chunks: Box::pin(chunks) }
    }

    pub(super) fn without_run(request_digest: &blake3::Hash, text: String) -> Self {
        let answer = ReplyChunk::Answer(FinalAnswer { text, ..FinalAnswer::default() });
        let id = format!("no-run-{}", &request_digest.to_hex()[..20]);
        Self { id, created: now(), chunks: stream::once(ready(Ok(answer))).boxed() }
    }

    /// Waits for the answer, and discards the reasoning.
    pub(super) async fn final_answer(&mut self) -> Result<FinalAnswer, ApiError> {
        while let Some(chunk) = self.chunks.try_next().await? {
            if let ReplyChunk::Answer(answer) = chunk {
                return Ok(answer);
            }
        }
        Err(ApiError::new(StatusCode::BAD_GATEWAY, "the run gave no answer"))
    }
}

async fn load_answer(
    caller: &Caller,
    run_id: &str,
    stop: &Stop,
    usage: Usage,
) -> Result<FinalAnswer, ApiError> {
    let is_waiting = stop.kind == StopKind::Waiting;
    if !is_waiting && (stop.kind.is_resumable() || stop.kind.is_failure()) {
        let message = format!("the run {run_id} failed: {}", stop.detail);
        return Err(ApiError::new(StatusCode::BAD_GATEWAY, message));
    }
    let mut text = caller.read(run_id).await?.answer()?.unwrap_or_default().to_string();
    if is_waiting {
        text = format!("{text}\n\n[The run {run_id} is {}.]", stop.detail).trim_start().into();
    }
    let is_incomplete = matches!(stop.kind, StopKind::Tokens | StopKind::Cost | StopKind::Timeout);
    Ok(FinalAnswer { text, is_incomplete, usage })
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
