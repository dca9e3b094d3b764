//! Starts, lists, reads, answers, resumes and cancels runs.

mod bodies;

use axum::{
    Json,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{
    Answer, Attachments, Event, ResumeOptions,
    store::{RunQuery, RunSummary},
};
use serde::Deserialize;
use serde_json::json;

use bodies::Upload;
pub(crate) use bodies::{
    AnswerRequest, MessageRequest, ResumeRequest, RunDetail, RunList, RunView, StartRequest,
};

use super::files;
use crate::{
    app::{App, AppState},
    error::ApiError,
    extract::{JsonBody, Path, Query},
};

pub(super) async fn start(
    app: AppState,
    headers: HeaderMap,
    JsonBody(request): JsonBody<StartRequest>,
) -> Result<(StatusCode, Json<RunView>), ApiError> {
    let team = app.teams.get(&request.team)?;
    let task = request.task.as_deref().or(team.default_task()).unwrap_or_default();
    if task.trim().is_empty() {
        return Err(ApiError::unprocessable("there is no task"));
    }
    let mut options = decode_uploads(&request.files)?.onto(task, &team)?;
    if let Some(key) = headers.get("idempotency-key") {
        // The key is scoped, so that it never returns the run of another team, user or session.
        let scoped_key = json!([request.team, request.user, request.session, key.as_bytes()]);
        options = options.idempotency_key(scoped_key.to_string());
    }
    if let Some(session) = request.session {
        options = options.session(session);
    }
    if let Some(user) = request.user {
        options = options.user(user);
    }

    let started = app.runs.start(&team, options).await?;
    let status = if started.is_new { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(find_run(&app, &started.id).await?)))
}

#[derive(Deserialize)]
pub(super) struct ListQuery {
    limit: Option<u32>,
    before: Option<String>,
    team: Option<String>,
    user: Option<String>,
}

pub(super) async fn list(
    app: AppState,
    Query(ListQuery { limit, before, team, user }): Query<ListQuery>,
) -> Result<Json<RunList>, ApiError> {
    let limit = limit.unwrap_or(50);
    if !(1..=1000).contains(&limit) {
        return Err(ApiError::bad_request("`limit` must be from 1 to 1000"));
    }
    if let Some(id) = &before {
        // An unknown id must be an error, because an empty page would look like the end of the list.
        find_run(&app, id).await?;
    }
    let mut query = RunQuery::from(limit);
    query.before = before;
    query.team = team;
    query.user = user;
    let runs = app.host.runs(query).await?;
    Ok(Json(RunList { runs: runs.into_iter().map(|run| run_view(&app, run)).collect() }))
}

pub(super) async fn read(
    app: AppState,
    Path(id): Path<String>,
) -> Result<Json<RunDetail>, ApiError> {
    let summary = find_run(&app, &id).await?;
    let run = app.recording_alone(&id).await?;
    let events = run.events()?;
    let finished = events.last().filter(|event| matches!(event, Event::RunFinished { .. }));
    Ok(Json(RunDetail {
        summary: RunView { task: run.task().text().into(), ..summary },
        changes: app.teams.get(run.team()).map(|team| run.changes(&team)).unwrap_or_default(),
        session: run.session().map(Into::into),
        answer: run.answer()?.map(|answer| answer.text().into()),
        finished: finished.map(|event| json!(event)),
        questions: run.questions().iter().map(|question| json!(question)).collect(),
        files: files::written_paths(&events).into_iter().map(Into::into).collect(),
    }))
}

/// Responds once the message has joined the chat, so that a caller knows whether to send it again.
pub(super) async fn send_message(
    app: AppState,
    Path(id): Path<String>,
    JsonBody(MessageRequest { content }): JsonBody<MessageRequest>,
) -> Result<Json<RunView>, ApiError> {
    if content.trim().is_empty() {
        return Err(ApiError::unprocessable("the message is empty"));
    }
    let Some(run) = app.runs.handle(&id) else {
        find_run(&app, &id).await?;
        return Err(ApiError::conflict("the run is not going on this server"));
    };
    run.send(content).await.map_err(|error| ApiError::conflict(error.to_string()))?;
    Ok(Json(find_run(&app, &id).await?))
}

pub(super) async fn cancel(
    app: AppState,
    Path(id): Path<String>,
) -> Result<Json<RunView>, ApiError> {
    app.runs.cancel(app.recording(&id).await?).await?;
    Ok(Json(find_run(&app, &id).await?))
}

pub(super) async fn resume(
    app: AppState,
    Path(id): Path<String>,
    JsonBody(ResumeRequest { accept_changes }): JsonBody<ResumeRequest>,
) -> Result<Json<RunView>, ApiError> {
    let run = app.recording(&id).await?;
    let team = app.teams.for_resume(&run, accept_changes).await?;
    app.runs.resume(&team, run, ResumeOptions::new().accept_changes(accept_changes)).await?;
    Ok(Json(find_run(&app, &id).await?))
}

pub(super) async fn answer(
    app: AppState,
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
    app.answer_question(&id, &question_id, answer, accept_changes).await?;
    Ok(Json(find_run(&app, &id).await?))
}

#[derive(Deserialize)]
pub(super) struct StepQuery {
    step: String,
}

/// Returns the body of the model request that was sent at a step.
pub(super) async fn model_request(
    app: AppState,
    Path(id): Path<String>,
    Query(StepQuery { step }): Query<StepQuery>,
) -> Result<impl IntoResponse, ApiError> {
    let run = app.recording(&id).await?;
    let team = match app.teams.for_run(&run) {
        Ok(team) if run.changes(&team).is_empty() => team,
        _ => {
            let recorded = app.host.recorded_team(&run).await;
            recorded.map_err(|error| ApiError::conflict(error.to_string()))?
        }
    };
    let body = app.host.request(&team, run, &step).await;
    let body = body.map_err(|error| ApiError::not_found(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], body))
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

async fn find_run(app: &App, id: &str) -> Result<RunView, ApiError> {
    let mut query = RunQuery::from(1);
    query.id = Some(id.into());
    let run = app.host.runs(query).await?.pop().ok_or_else(ApiError::no_such_run)?;
    Ok(run_view(app, run))
}

fn run_view(app: &App, run: RunSummary) -> RunView {
    let RunSummary { id, team, user, task, started, status, .. } = run;
    // The store does not know about this server's queue.
    let status = if app.runs.is_queued(&id) { "queued".into() } else { status.to_string() };
    let started = humantime::format_rfc3339_seconds(started).to_string();
    RunView { id, team, user, task, started, status }
}
