//! Starts, forks, answers, resumes, cancels, shares and deletes runs.

mod bodies;
mod reading;

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Response},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{Answer, Attachments, run::ForkOptions};
use serde::Deserialize;
use serde_json::json;

use bodies::Upload;
pub(crate) use bodies::{
    AnswerRequest, ForkRequest, MessageRequest, Readers, ResumeRequest, RunDetail, RunList,
    RunView, StartRequest,
};
use reading::{detail, view};
pub(super) use reading::{list, model_request, read};

use crate::{
    app::AppState,
    caller::Caller,
    error::ApiError,
    extract::{JsonBody, Path, Query},
};

pub(super) async fn start(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(request): JsonBody<StartRequest>,
) -> Result<Response, ApiError> {
    let team = caller.team(&request.team)?;
    let user = caller.user_for(request.user)?;
    let task = request.task.as_deref().or(team.default_task()).unwrap_or_default();
    if task.trim().is_empty() {
        return Err(ApiError::unprocessable("there is no task"));
    }
    let mut options = decode_uploads(&request.files)?.onto(task, &team)?;
    if let Some(key) = headers.get("idempotency-key") {
        // The key is scoped, so that it never returns the run of another team, user or session.
        let scoped_key = json!([request.team, user, request.session, key.as_bytes()]);
        options = options.idempotency_key(scoped_key.to_string());
    }
    if let Some(session) = request.session {
        options = options.session(session);
    }
    for (key, value) in request.state {
        options = options.state(key, value);
    }
    for (name, value) in request.variables {
        options = options.variable(name, value);
    }

    let started = caller.start(team, user, options).await?;
    let status = if started.is_new { StatusCode::CREATED } else { StatusCode::OK };
    if request.wait {
        caller.wait(&started.id).await?;
        return Ok((status, Json(detail(&app, &caller, &started.id).await?)).into_response());
    }
    Ok((status, Json(view(&app, &caller, &started.id).await?)).into_response())
}

pub(super) async fn fork(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(ForkRequest { at, task, say, speaker, session }): JsonBody<ForkRequest>,
) -> Result<(StatusCode, Json<RunView>), ApiError> {
    let source = caller.find_own(&id).await?;
    let mut options = ForkOptions::at(at);
    if let Some(text) = task {
        options = options.task(require_text(text)?);
    }
    if let Some(message) = say {
        options = options.say(require_text(message)?);
    }
    if let Some(speaker) = speaker {
        options = options.speaker(speaker);
    }
    if let Some(session) = session {
        options = options.session(session);
    } else if source.session.is_some() {
        options = options.session(new_session_id()?);
    }
    let fork = caller.fork(&id, options).await?;
    Ok((StatusCode::CREATED, Json(view(&app, &caller, &fork).await?)))
}

/// Responds once the message has joined the chat, so that a caller knows whether to send it again.
pub(super) async fn send_message(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(MessageRequest { content }): JsonBody<MessageRequest>,
) -> Result<Json<RunView>, ApiError> {
    caller.team(&caller.find_own(&id).await?.team)?;
    app.runs.send(&id, require_text(content)?).await?;
    Ok(Json(view(&app, &caller, &id).await?))
}

pub(super) async fn cancel(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<RunView>, ApiError> {
    caller.cancel(&id).await?;
    Ok(Json(view(&app, &caller, &id).await?))
}

pub(super) async fn resume(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(ResumeRequest { accept_changes }): JsonBody<ResumeRequest>,
) -> Result<Json<RunView>, ApiError> {
    caller.resume(&id, accept_changes).await?;
    Ok(Json(view(&app, &caller, &id).await?))
}

pub(super) async fn answer(
    app: AppState,
    caller: Caller,
    Path((id, question_id)): Path<(String, String)>,
    JsonBody(request): JsonBody<AnswerRequest>,
) -> Result<Json<RunView>, ApiError> {
    let (AnswerRequest::Text { accept_changes, .. }
    | AnswerRequest::Approve { accept_changes }
    | AnswerRequest::Deny { accept_changes, .. }) = request;
    let answer = match request {
        AnswerRequest::Text { content, .. } => Answer::Text(content.into()),
        AnswerRequest::Approve { .. } => Answer::Approve,
        AnswerRequest::Deny { content, .. } => Answer::Deny(content.into()),
    };
    caller.answer(&id, &question_id, answer, accept_changes).await?;
    Ok(Json(view(&app, &caller, &id).await?))
}

pub(super) async fn share(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(readers): JsonBody<Readers>,
) -> Result<Json<Readers>, ApiError> {
    caller.share(&id, readers.users.iter().cloned().collect()).await?;
    Ok(Json(Readers { users: caller.find(&id).await?.readers }))
}

#[derive(Deserialize)]
pub(super) struct DeleteQuery {
    #[serde(default)]
    session: bool,
}

pub(super) async fn delete(
    caller: Caller,
    Path(id): Path<String>,
    Query(query): Query<DeleteQuery>,
) -> Result<StatusCode, ApiError> {
    caller.delete(&id, query.session).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn require_text(message: String) -> Result<String, ApiError> {
    if message.trim().is_empty() {
        return Err(ApiError::unprocessable("the message is empty"));
    }
    Ok(message)
}

fn new_session_id() -> Result<String, ApiError> {
    let number = getrandom::u64().map_err(|error| ApiError::internal(error.to_string()))?;
    Ok(format!("{number:016x}"))
}

fn decode_uploads(uploads: &[Upload]) -> Result<Attachments, ApiError> {
    let mut attachments = Attachments::new();
    for Upload { name, data } in uploads {
        let bytes = BASE64_STANDARD.decode(data).map_err(|error| {
            ApiError::unprocessable(format!("a file's `data` is not base64: {error}"))
        })?;
        attachments = attachments.with(name, bytes)?;
    }
    Ok(attachments)
}
