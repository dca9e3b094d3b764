//! Streams a run's events as server-sent events.
//!
//! An event's id is its number. The id of `run_finished` is the previous number followed by the
//! kind of stop, such as `12.waiting`. Text deltas have no id.

use std::{convert::Infallible, sync::Arc};

use axum::{
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
};
use folkmoot_host::{Event, event::Stop};
use futures_util::StreamExt as _;
use serde::Deserialize;
use serde_json::json;

use crate::{
    app::AppState,
    caller::Caller,
    drafts::SentText,
    error::ApiError,
    extract::{Path, Query},
    markdown,
    run_manager::{NumberedEvent, has_own_number},
};

#[derive(Deserialize)]
pub(super) struct StreamQuery {
    #[serde(default)]
    html: bool,
    #[serde(default)]
    drafts: bool,
}

pub(super) async fn stream(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
    Query(query): Query<StreamQuery>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let invalid_id = || ApiError::bad_request("Last-Event-ID is none of ours");
    let last_id = match headers.get("last-event-id") {
        Some(value) if !value.is_empty() => value.to_str().map_err(|_| invalid_id())?,
        _ => "0",
    };
    let last_sent = parse_number(last_id).ok_or_else(invalid_id)?;

    let run = caller.read(&id).await?;
    if let Some(stop) = run.stop()
        && last_id == finished_id(run.events()?.len() - 1, stop)
    {
        // The reader has every event. This status also tells a browser not to reconnect.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let mut sent_text = SentText::default();
    let frames = caller.follow(&id, last_sent).await?.map(move |result| match result {
        Ok(mut numbered) => {
            if query.drafts
                && let Some(whole) = sent_text.fill_gap(&app.runs.drafts, &id, &numbered.event)
            {
                numbered.event = Arc::new(whole);
            }
            frame(&numbered, query.html)
        }
        Err(error) => sse::Event::default().event("error").data(error.body().to_string()),
    });
    Ok(Sse::new(frames.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}

fn frame(numbered: &NumberedEvent, adds_html: bool) -> sse::Event {
    let event = &*numbered.event;
    let mut data = json!(event);
    if adds_html
        && let Event::Message { content, .. } | Event::ModelReply { remark: Some(content), .. } =
            event
    {
        data["html"] = markdown::to_safe_html(content.text()).into();
    }
    let frame = sse::Event::default().data(data.to_string());
    match event {
        Event::RunFinished { stop, .. } => frame.id(finished_id(numbered.number, stop)),
        _ if has_own_number(event) => frame.id(numbered.number.to_string()),
        _ => frame,
    }
}

fn finished_id(number: usize, stop: &Stop) -> String {
    format!("{number}.{}", stop.kind)
}

/// Returns the number in an event's id, or `None` if the id is malformed.
fn parse_number(id: &str) -> Option<usize> {
    let (number, stop) = id.split_once('.').unwrap_or((id, "none"));
    let is_number = number.len() < 10 && number.bytes().all(|byte| byte.is_ascii_digit());
    let is_stop = !stop.is_empty() && stop.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_number && is_stop { number.parse().ok() } else { None }
}
