//! OpenAI's API, with a team for a model.
//!
//! `chat` and `responses` are its two wire formats. Each makes a [`Request`] of what it is sent, and
//! writes the pieces of the reply in its own way.

mod chat;
mod conversation;
mod front_end;
mod reply;
mod responses;
mod retry;

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    http::{HeaderMap, HeaderValue, StatusCode},
    response::{
        IntoResponse as _, Response, Sse,
        sse::{self, KeepAlive},
    },
    routing::{get, post},
};
use folkmoot_host::{RunOptions, Team};
use futures_util::{Stream, StreamExt as _};
use serde_json::{Value, json};

pub(crate) use chat::Completion;
use conversation::Conversation;
use reply::Reply;
pub(crate) use responses::NewResponse;
pub(crate) use retry::Unanswered;

use crate::{App, Fault, State, fault::Path};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/models", get(models))
        .route("/v1/models/{model}", get(model))
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/responses", post(responses::create))
}

async fn models(app: State) -> Json<Value> {
    let models: Value = app.teams.all().iter().map(as_model).collect();
    Json(json!({ "object": "list", "data": models }))
}

async fn model(app: State, Path(name): Path<String>) -> Result<Json<Value>, Fault> {
    Ok(Json(as_model(&app.teams.get(&name)?)))
}

fn as_model(team: &Team) -> Value {
    json!({ "id": team.name(), "object": "model", "created": 0, "owned_by": "folkmoot" })
}

/// What either format asks for.
struct Request {
    model: String,
    user: Option<String>,
    conversation: Conversation,
    is_streamed: bool,
    /// The form that the answer is to have.
    format: Option<Value>,
    tool_choice: Option<Value>,
}

impl Request {
    async fn reply(self, app: &Arc<App>, headers: &HeaderMap) -> Result<Reply, Fault> {
        let team = app.teams.get(&self.model)?;
        if self.tool_choice.as_ref().is_some_and(|choice| choice != "auto" && choice != "none") {
            return Err(Fault::unusable(
                "`tool_choice` must be auto or none, since a team calls only its own tools",
            ));
        }
        let digest = self.digest();
        if let Some(text) = front_end::answer(self.conversation.last_text()) {
            return Ok(Reply::without_run(&digest, text));
        }
        if self.format.as_ref().is_some_and(|format| format["type"] != "text") {
            return Err(Fault::unusable(
                "the format of the reply must be text, since the team decides the form of its answer",
            ));
        }
        let options = self.conversation.into_task(&team)?;
        let options = self.user.into_iter().fold(options, RunOptions::user);

        let key = headers.get("idempotency-key").map(HeaderValue::as_bytes).unwrap_or_default();
        if !key.is_empty() {
            // With the digest, a key that is used again never gets the answer to another question.
            let key = json!([digest.to_hex().as_str(), key]).to_string();
            let (run, _) = app.desk.start(&team, options.idempotency_key(key)).await?;
            return Ok(Reply::of_run(app, run, None));
        }
        // On a task of its own, so that a caller who hangs up meanwhile is still noticed.
        let attempt = retry::attempt(Arc::clone(app), team, options, digest, self.is_streamed);
        let (run, caller) = tokio::spawn(attempt)
            .await
            .map_err(|error| Fault::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))??;
        Ok(Reply::of_run(app, run, Some(caller)))
    }

    /// The same for two requests that would start the same run.
    fn digest(&self) -> blake3::Hash {
        let conversation = self.conversation.digest().to_hex();
        blake3::hash(json!([self.model, self.user, conversation.as_str()]).to_string().as_bytes())
    }
}

fn event_stream(events: impl Stream<Item = sse::Event> + Send + 'static) -> Response {
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}
