//! A run's events as server-sent events.

use std::{convert::Infallible, sync::Arc};

use axum::{
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
};
use folkmoot_host::{Event, Stop};
use futures_util::StreamExt as _;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Fault, State,
    desk::{Told, follow, is_numbered},
    fault::{Path, Query},
    page,
};

#[derive(Deserialize)]
pub(super) struct Options {
    #[serde(default)]
    html: bool,
}

pub(super) async fn events(
    app: State,
    Path(id): Path<String>,
    Query(Options { html }): Query<Options>,
    headers: HeaderMap,
) -> Result<Response, Fault> {
    let last = headers.get("last-event-id").filter(|id| !id.is_empty());
    let last = last.map_or(Some("0"), |id| id.to_str().ok());
    let sent = last.and_then(count_in);
    let sent = sent.ok_or_else(|| Fault::invalid("Last-Event-ID is none of ours"))?;
    let run = app.recording_alone(&id).await?;
    if let Some(stop) = run.stop()
        && last == Some(&end_id(run.events()?.len() - 1, stop))
    {
        // This also tells a browser not to reconnect.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let frames = follow(Arc::clone(&app.desk), id, sent).map(move |told| {
        Ok::<_, Infallible>(told.map_or_else(
            |fault| sse::Event::default().event("error").data(fault.body().to_string()),
            |told| frame(&told, html),
        ))
    });
    Ok(Sse::new(frames).keep_alive(KeepAlive::default()).into_response())
}

fn frame(Told { count, event }: &Told, has_html: bool) -> sse::Event {
    let mut data = json!(event);
    if let Event::Message { content, .. } | Event::ModelReply { remark: Some(content), .. } =
        &**event
        && has_html
    {
        data["html"] = page::markdown(content.text()).into();
    }
    let frame = sse::Event::default().data(data.to_string());
    match &**event {
        Event::RunFinished { stop, .. } => frame.id(end_id(*count, stop)),
        event if is_numbered(event) => frame.id(count.to_string()),
        _ => frame,
    }
}

fn end_id(count: usize, stop: &Stop) -> String {
    format!("{count}.{}", stop.kind)
}

/// An id is a count of events, followed at the end of a run by how it stopped.
fn count_in(id: &str) -> Option<usize> {
    let (count, stop) = id.split_once('.').unwrap_or((id, "none"));
    let is_count = count.len() < 10 && count.bytes().all(|byte| byte.is_ascii_digit());
    let is_stop = !stop.is_empty() && stop.bytes().all(|byte| byte.is_ascii_lowercase());
    count.parse().ok().filter(|_| is_count && is_stop)
}
