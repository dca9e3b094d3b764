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
use crate::{caller::Caller, error::ApiError, streamed_text::StreamedText};

pub(super) struct Reply {
    /// The run's id, if there is a run.
    pub(super) id: String,
    /// The time of the request, in seconds since 1970.
    pub(super) created: u64,
    /// The last item is the answer or an error.
    pub(super) chunks: BoxStream<'static, Result<ReplyChunk, ApiError>>,
}

pub(super) enum ReplyChunk {
    /// A message of the chat that is not known to be the answer.
    Reasoning(String),
    /// The next words of the answer.
    Words(String),
    Answer(FinalAnswer),
}

#[derive(Default)]
pub(super) struct FinalAnswer {
    pub(super) text: String,
    /// What follows the [`Words`](ReplyChunk::Words) in `text`.
    pub(super) unsent: String,
    /// Whether a budget or a timeout ended the run.
    pub(super) is_incomplete: bool,
    pub(super) usage: Usage,
}

impl Reply {
    pub(super) fn from_run(
        caller: Caller,
        id: String,
        mut guard: Option<CallerGuard>,
        is_streamed: bool,
    ) -> Self {
        let run_id = id.clone();
        let chunks = try_stream! {
            let mut words = StreamedText::default();
            for await numbered in caller.follow(&run_id, 0).await? {
                match &*numbered?.event {
                    Event::TextDelta { text, offset, is_answer, .. } if is_streamed => {
                        words.add(*offset, text);
                        if *is_answer && let Some(unsent) = words.take_unsent() {
                            yield ReplyChunk::Words(unsent);
                        }
                    }
                    Event::ModelRetry { reason, .. } if words.has_begun() => {
                        Err(interrupted(&run_id, reason))?;
                    }
                    Event::ModelRetry { .. } | Event::ModelReply { .. } if !words.has_begun() => {
                        words = StreamedText::default();
                    }
                    Event::Message { source, content, turn: 1.., .. } if !words.has_begun() => {
                        yield ReplyChunk::Reasoning(format!("{source}: {content}\n\n"));
                    }
                    Event::RunFinished { stop, usage, .. } => {
                        let answer = load_answer(&caller, &run_id, stop, *usage, &words).await;
                        if let Some(guard) = &mut guard {
                            guard.run_finished(stop.kind);
                        }
                        let answer = answer?;
                        yield ReplyChunk::Answer(answer);
                    }
                    _ => {}
                }
            }
        };
        Self { id, created: now(), chunks: Box::pin(chunks) }
    }

    pub(super) fn without_run(request_digest: &blake3::Hash, text: String) -> Self {
        let answer = ReplyChunk::Answer(FinalAnswer {
            unsent: text.clone(),
            text,
            ..FinalAnswer::default()
        });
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
    words: &StreamedText,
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
    let rest = words.rest_of(&text).ok_or_else(|| interrupted(run_id, "it has changed"))?;
    Ok(FinalAnswer { unsent: rest.into(), text, is_incomplete, usage })
}

/// Words that were sent cannot be taken back, so a client must be told to discard the whole reply.
fn interrupted(run_id: &str, cause: &str) -> ApiError {
    let message = format!("the answer of the run {run_id} was interrupted: {cause}");
    ApiError::new(StatusCode::BAD_GATEWAY, message)
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
