//! Lists, searches and describes runs.

use axum::{Json, http::header, response::IntoResponse};
use folkmoot_host::{
    Event,
    store::{RunQuery, RunSummary},
};
use serde::Deserialize;
use serde_json::json;

use super::bodies::{RunDetail, RunList, RunView};
use crate::{
    api::files,
    app::{App, AppState},
    caller::Caller,
    error::ApiError,
    extract::{Path, Query, page_size},
};

const LONGEST_SEARCH: usize = 500;
const MOST_FORKS: u32 = 100;

#[derive(Deserialize)]
pub(crate) struct ListQuery {
    limit: Option<u32>,
    before: Option<String>,
    team: Option<String>,
    user: Option<String>,
    session: Option<String>,
    status: Option<String>,
    q: Option<String>,
    #[serde(default)]
    shared: bool,
    #[serde(default)]
    evaluations: bool,
}

pub(crate) async fn list(
    app: AppState,
    caller: Caller,
    Query(filters): Query<ListQuery>,
) -> Result<Json<RunList>, ApiError> {
    if let Some(id) = &filters.before {
        // An unknown id must be an error, because an empty page would look like the end of the list.
        caller.find(id).await?;
    }
    if filters.q.as_ref().is_some_and(|text| text.chars().count() > LONGEST_SEARCH) {
        return Err(ApiError::bad_request(format!("`q` has over {LONGEST_SEARCH} characters")));
    }
    let status = filters.status.as_deref().map(str::parse).transpose();
    let mut query = RunQuery::from(page_size(filters.limit)?);
    query.status = status.map_err(|error| ApiError::unprocessable(format!("`status`: {error}")))?;
    query.before = filters.before;
    query.team = filters.team;
    query.user = filters.user;
    query.session = filters.session;
    query.text = filters.q.filter(|text| !text.trim().is_empty());
    query.is_evaluation = Some(filters.evaluations);
    let query = if filters.shared { caller.shared(query) } else { caller.own(query)? };
    Ok(Json(RunList { runs: views(&app, app.host.runs(query).await?).await? }))
}

pub(crate) async fn read(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<RunDetail>, ApiError> {
    Ok(Json(detail(&app, &caller, &id).await?))
}

#[derive(Deserialize)]
pub(crate) struct StepQuery {
    step: String,
}

/// Returns the body of the model request that was sent at a step. A reader may not have it, since it
/// holds the earlier runs of the session.
pub(crate) async fn model_request(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
    Query(StepQuery { step }): Query<StepQuery>,
) -> Result<impl IntoResponse, ApiError> {
    let run = caller.read_own(&id).await?;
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

pub(super) async fn view(app: &App, caller: &Caller, id: &str) -> Result<RunView, ApiError> {
    view_of(app, caller.find(id).await?).await
}

pub(super) async fn detail(app: &App, caller: &Caller, id: &str) -> Result<RunDetail, ApiError> {
    let summary = caller.find(id).await?;
    let run = app.host.recording_alone(&summary.id).await?;
    let events = run.events()?;
    let finished = events.last().filter(|event| matches!(event, Event::RunFinished { .. }));
    let mut forks = RunQuery::from(MOST_FORKS);
    forks.forked_from = Some(summary.id.clone());
    let forks = app.host.runs(caller.own(forks)?).await?;
    let is_owner = caller.owns(&summary);
    Ok(RunDetail {
        writable: is_owner,
        readers: if is_owner { summary.readers.clone() } else { Vec::new() },
        summary: RunView { task: run.task().text().into(), ..view_of(app, summary).await? },
        follows: run.follows().map(Into::into),
        forked_at: run.forked_at(),
        forks: forks.into_iter().map(|fork| fork.id).collect(),
        changes: caller.team(run.team()).map(|team| run.changes(&team)).unwrap_or_default(),
        answer: run.answer()?.map(|answer| answer.text().into()),
        finished: finished.map(|event| json!(event)),
        questions: run.questions().iter().map(|question| json!(question)).collect(),
        files: files::written_paths(&events).into_iter().map(Into::into).collect(),
    })
}

async fn view_of(app: &App, run: RunSummary) -> Result<RunView, ApiError> {
    views(app, vec![run]).await?.pop().ok_or_else(ApiError::no_such_run)
}

async fn views(app: &App, runs: Vec<RunSummary>) -> Result<Vec<RunView>, ApiError> {
    let usage = app.host.usage_of(&runs).await?;
    let view =
        |RunSummary { id, team, user, task, started, status, session, forked_from, .. }| {
            RunView {
                // The store does not know about this server's queue.
                status: if app.runs.is_queued(&id) { "queued".into() } else { status.to_string() },
                started: humantime::format_rfc3339_seconds(started).to_string(),
                usage: usage.get(&id).copied().unwrap_or_default().into(),
                id,
                team,
                user,
                task,
                session,
                forked_from,
            }
        };
    Ok(runs.into_iter().map(view).collect())
}
