//! OpenAI's API, with a team for a model.

use std::{convert::Infallible, pin::pin, sync::Arc, time::SystemTime};

use async_stream::stream;
use axum::{
    Json, Router,
    http::StatusCode,
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
    routing::{get, post},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{Attachments, Event, RunHandle, RunOptions, StopKind, Team};
use futures_util::{Stream, StreamExt as _};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{App, Fault, State, desk::follow, fault::Body};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new().route("/v1/models", get(models)).route("/v1/chat/completions", post(complete))
}

/// Tools on offer and sampling settings are ignored, since the team has its own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Completion {
    /// A team's name.
    model: String,
    /// The last is the task, and those before it are told as its background.
    messages: Vec<Message>,
    stream: Option<bool>,
    /// Whom the run is for.
    user: Option<String>,
    /// Only 1.
    n: Option<u32>,
    /// Only the type `text`.
    response_format: Option<Value>,
    /// Only `auto` or `none`.
    tool_choice: Option<Value>,
}

impl Completion {
    /// These ask for another kind of reply than a team gives, so they cannot be ignored.
    fn check(&self) -> Result<(), Fault> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(Fault::unusable("`n` must be 1, since a run has one answer"));
        }
        if self.response_format.as_ref().is_some_and(|format| format["type"] != "text") {
            return Err(Fault::unusable(
                "`response_format` must be text, since the team decides the form of its answer",
            ));
        }
        if self.tool_choice.as_ref().is_some_and(|choice| choice != "auto" && choice != "none") {
            return Err(Fault::unusable(
                "`tool_choice` must be auto or none, since a team calls only its own tools",
            ));
        }
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    role: String,
    content: Option<Content>,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    ImageUrl { image_url: Link },
}

#[derive(Deserialize, JsonSchema)]
struct Link {
    /// A `data:` URL. No other is fetched.
    url: String,
}

/// What a caller is told of a run.
enum Piece {
    Discussion(String),
    Answer { text: String, finish_reason: &'static str, usage: Value },
}

/// Nobody else wants this run's answer.
struct CancelOnDrop(Option<RunHandle>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(RunHandle::cancel);
    }
}

async fn models(app: State) -> Json<Value> {
    let model = |team: &Team| json!({ "id": team.name(), "object": "model", "created": 0, "owned_by": "folkmoot" });
    Json(json!({ "object": "list", "data": app.teams.all().iter().map(model).collect::<Value>() }))
}

async fn complete(app: State, Body(completion): Body<Completion>) -> Result<Response, Fault> {
    completion.check()?;
    let Completion { model, messages, stream, user, .. } = completion;
    let team = app.teams.get(&model)?;
    let (id, _) = app
        .desk
        .start(&team, user.into_iter().fold(options(messages, &team)?, RunOptions::user))
        .await?;
    let (pieces, created) =
        (pieces(&app, id.clone()), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
    let reply = move |object: &str, choice: Value, usage: Value| json!({ "id": id, "object": object, "created": created, "model": model, "choices": [choice], "usage": usage });
    if stream != Some(true) {
        let mut pieces = pin!(pieces);
        while let Some(piece) = pieces.next().await {
            if let Piece::Answer { text, finish_reason, usage } = piece? {
                let choice = json!({ "index": 0, "message": { "role": "assistant", "content": text }, "finish_reason": finish_reason });
                return Ok(Json(reply("chat.completion", choice, usage)).into_response());
            }
        }
        return Err(Fault::new(StatusCode::BAD_GATEWAY, "the run gave no answer"));
    }
    let chunks = pieces.map(move |piece| {
        let (delta, finish_reason, usage) = match piece {
            Ok(Piece::Discussion(text)) => {
                (json!({ "reasoning_content": text }), None, Value::Null)
            }
            Ok(Piece::Answer { text, finish_reason, usage }) => {
                (json!({ "role": "assistant", "content": text }), Some(finish_reason), usage)
            }
            Err(fault) => return fault.body().to_string(),
        };
        reply(
            "chat.completion.chunk",
            json!({ "index": 0, "delta": delta, "finish_reason": finish_reason }),
            usage,
        )
        .to_string()
    });
    let frames = chunks
        .chain(futures_util::stream::iter(["[DONE]".into()]))
        .map(|data| Ok::<_, Infallible>(sse::Event::default().data(data)));
    Ok(Sse::new(frames).keep_alive(KeepAlive::default()).into_response())
}

fn options(messages: Vec<Message>, team: &Team) -> Result<RunOptions, Fault> {
    let (mut files, mut lines, mut images) = (Attachments::new(), Vec::new(), 0);
    for Message { role, content, tool_calls } in messages {
        let parts = match content {
            Some(Content::Parts(parts)) => parts,
            Some(Content::Text(text)) => vec![Part::Text { text }],
            None => Vec::new(),
        };
        let mut words = Vec::new();
        for part in parts {
            match part {
                Part::Text { text } => words.push(text),
                Part::ImageUrl { image_url: Link { url } } => {
                    let data = url
                        .strip_prefix("data:image/")
                        .and_then(|rest| rest.split_once(";base64,"));
                    let image = data
                        .and_then(|(kind, data)| Some((kind, BASE64_STANDARD.decode(data).ok()?)));
                    let (kind, bytes) = image
                        .ok_or_else(|| Fault::unusable("an image must be a data: URL in base64"))?;
                    images += 1;
                    files = files.with(&format!("image-{images:03}.{kind}"), bytes)?;
                }
            }
        }
        words.extend(tool_calls.iter().flatten().map(|call| format!("[A tool call: {call}]")));
        lines.push((role, words.join("\n")));
    }
    let (_, task) = lines
        .pop()
        .filter(|(_, task)| !task.trim().is_empty() || images > 0)
        .ok_or_else(|| Fault::unusable("the last message is empty"))?;
    let earlier: String =
        lines.iter().map(|(role, words)| format!("{role}: {words}\n\n")).collect();
    Ok(files.onto(
        &if earlier.is_empty() {
            task
        } else {
            format!("[The conversation so far:]\n{earlier}[The new message:]\n{task}")
        },
        team,
    )?)
}

/// Which message is the answer is known only at the end, so until then the chat counts as reasoning.
fn pieces(app: &App, id: String) -> impl Stream<Item = Result<Piece, Fault>> + use<> {
    let (guard, events) =
        (CancelOnDrop(app.desk.handle(&id)), follow(Arc::clone(&app.desk), id.clone(), 0));
    stream! {
        let (_guard, mut answer) = (guard, String::new());
        for await told in events {
            let told = match told {
                Ok(told) => told,
                Err(fault) => return yield Err(fault),
            };
            match &*told.event {
                Event::Message { source, content, turn: 1.., .. } => {
                    answer = content.to_string();
                    yield Ok(Piece::Discussion(format!("{source}: {content}\n\n")));
                }
                Event::RunFinished { stop, usage, .. } => {
                    let usage = json!({ "prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "total_tokens": usage.total() });
                    let text = std::mem::take(&mut answer);
                    yield match stop.kind {
                        StopKind::Waiting => Ok(Piece::Answer { text: format!("{text}\n\n[The run {id} is {}.]", stop.detail).trim_start().into(), finish_reason: "stop", usage }),
                        kind if kind.is_resumable() || kind.is_failure() => Err(Fault::new(StatusCode::BAD_GATEWAY, format!("the run {id} failed: {}", stop.detail))),
                        StopKind::Tokens | StopKind::Cost | StopKind::Timeout => Ok(Piece::Answer { text, finish_reason: "length", usage }),
                        _ => Ok(Piece::Answer { text, finish_reason: "stop", usage }),
                    };
                }
                _ => {}
            }
        }
    }
}
