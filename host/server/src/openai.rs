//! Serves OpenAI's API, with each team as a model.
//!
//! `chat` and `responses` are the two wire formats. Each converts its body to a [`Request`], and
//! writes the chunks of the [`Reply`] in its own way.

mod chat;
mod front_end;
mod messages;
mod reply;
mod responses;
mod retry;
mod text_or_list;

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    http::HeaderMap,
    response::{
        IntoResponse as _, Response, Sse,
        sse::{self, KeepAlive},
    },
    routing::{get, post},
};
use folkmoot_host::Team;
use futures_util::{Stream, StreamExt as _};
use serde_json::{Value, json};

pub(crate) use chat::ChatRequest;
use messages::Messages;
use reply::Reply;
pub(crate) use responses::ResponsesRequest;

use crate::{app::App, caller::Caller, error::ApiError, extract::Path};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/models", get(list_models))
        .route("/v1/models/{model}", get(read_model))
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/responses", post(responses::create))
}

async fn list_models(caller: Caller) -> Json<Value> {
    let models: Value = caller.teams().iter().map(as_model).collect();
    Json(json!({ "object": "list", "data": models }))
}

async fn read_model(caller: Caller, Path(name): Path<String>) -> Result<Json<Value>, ApiError> {
    Ok(Json(as_model(&caller.team(&name)?)))
}

fn as_model(team: &Team) -> Value {
    json!({ "id": team.name(), "object": "model", "created": 0, "owned_by": "folkmoot" })
}

/// A request in either wire format.
struct Request {
    model: String,
    user: Option<String>,
    messages: Messages,
    is_streamed: bool,
    /// The format that the caller wants the answer in.
    format: Option<Value>,
    tool_choice: Option<Value>,
}

impl Request {
    async fn reply(
        mut self,
        app: &Arc<App>,
        caller: Caller,
        headers: &HeaderMap,
    ) -> Result<Reply, ApiError> {
        let team = caller.team(&self.model)?;
        // The user goes into the digest, so that nobody gets another's run by repeating their request.
        self.user = caller.user_for(self.user)?;
        if self.tool_choice.as_ref().is_some_and(|choice| choice != "auto" && choice != "none") {
            return Err(ApiError::unprocessable(
                "`tool_choice` must be auto or none, since a team calls only its own tools",
            ));
        }
        let digest = self.digest();
        if let Some(text) = front_end::answer_without_run(self.messages.last_text()) {
            return Ok(Reply::without_run(&digest, text));
        }
        if self.format.as_ref().is_some_and(|format| format["type"] != "text") {
            return Err(ApiError::unprocessable(
                "the format of the reply must be text, since the team decides the form of its answer",
            ));
        }
        let options = self.messages.into_run_options(&team)?;

        if let Some(key) = headers.get("idempotency-key")
            && !key.is_empty()
        {
            // The digest is included, so that a reused key never returns another request's answer.
            let scoped_key = json!([digest.to_hex().as_str(), key.as_bytes()]).to_string();
            let started =
                caller.start(team, self.user, options.idempotency_key(scoped_key)).await?;
            return Ok(Reply::from_run(caller, started.id, None, self.is_streamed));
        }
        // If the caller disconnects now, this future is dropped. The separate task still creates
        // the guard and then drops it, so the disconnect is handled like any other.
        let attempt = retry::start_or_take_over(
            Arc::clone(app),
            caller.clone(),
            team,
            self.user,
            options,
            digest,
            self.is_streamed,
        );
        let guard = caller.spawn(|_| attempt).await?;
        Ok(Reply::from_run(caller, guard.run_id().into(), Some(guard), self.is_streamed))
    }

    /// Two requests have the same digest if they would start the same run.
    fn digest(&self) -> blake3::Hash {
        let messages = self.messages.digest().to_hex();
        blake3::hash(json!([self.model, self.user, messages.as_str()]).to_string().as_bytes())
    }
}

fn event_stream(events: impl Stream<Item = sse::Event> + Send + 'static) -> Response {
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}
