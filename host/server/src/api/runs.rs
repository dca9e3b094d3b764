//! Starting, reading and steering runs.

use axum::{
    Json,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{
    Answer, Attachments, Error, Event, Recording, ResumeOptions, RunOptions, RunQuery, RunSummary,
    StopKind, StoreError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::files;
use crate::{
    App, Fault, State,
    fault::{Body, Path, Query},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Start {
    team: String,
    /// The default is the team's own.
    task: Option<String>,
    /// Carries on the conversation of this id, or begins it.
    session: Option<String>,
    /// Whom the run is for.
    user: Option<String>,
    #[serde(default)]
    files: Vec<Upload>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upload {
    /// With no folder.
    name: String,
    /// In base64.
    data: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Summary {
    id: String,
    team: String,
    /// Whom it is for.
    user: Option<String>,
    /// Its first 500 characters, or all of it when one run is read.
    task: String,
    /// In RFC 3339.
    started: String,
    /// `queued`, `running`, `interrupted`, `overtaken`, or the kind of its stop.
    status: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct RunList {
    runs: Vec<Summary>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Detail {
    #[serde(flatten)]
    summary: Summary,
    session: Option<String>,
    /// The last message of any agent that says more than a stop word.
    answer: Option<String>,
    /// Its `run_finished` event, if it has stopped.
    finished: Option<Value>,
    /// What it waits for, as in `question` events.
    questions: Vec<Value>,
    /// What its code has written.
    files: Vec<String>,
    /// The parts of its team that have changed since.
    changes: Vec<String>,
}

/// The reply to a question.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Reply {
    /// A message, or the name of the next speaker.
    Text {
        content: String,
        /// Goes on with the team as it is now.
        #[serde(default)]
        accept_changes: bool,
    },
    /// The call is made.
    Approve {
        /// Goes on with the team as it is now.
        #[serde(default)]
        accept_changes: bool,
    },
    /// It is not, and the model is told why.
    Deny {
        #[serde(default)]
        content: String,
        /// Goes on with the team as it is now.
        #[serde(default)]
        accept_changes: bool,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resume {
    /// Goes on with the team as it is now.
    #[serde(default)]
    accept_changes: bool,
}

#[derive(Deserialize)]
pub(super) struct Listing {
    limit: Option<u32>,
    before: Option<String>,
    team: Option<String>,
    user: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Step {
    step: String,
}

pub(super) async fn start(
    app: State,
    headers: HeaderMap,
    Body(start): Body<Start>,
) -> Result<(StatusCode, Json<Summary>), Fault> {
    let team = app.teams.get(&start.team)?;
    let task = start.task.as_deref().or(team.default_task()).filter(|task| !task.trim().is_empty());
    let task = task.ok_or_else(|| Fault::unusable("there is no task"))?;
    let files =
        start.files.iter().try_fold(Attachments::new(), |files, Upload { name, data }| {
            let bytes = BASE64_STANDARD.decode(data).map_err(|error| {
                Fault::unusable(format!("a file's `data` is not base64: {error}"))
            })?;
            Ok::<_, Fault>(files.with(name, bytes)?)
        })?;
    // No caller's key can stand for a run of another team or user.
    let key = headers
        .get("idempotency-key")
        .map(|key| json!([start.team, start.user, start.session, key.as_bytes()]).to_string());
    let options = key.into_iter().fold(files.onto(task, &team)?, RunOptions::idempotency_key);
    let options = start
        .user
        .into_iter()
        .fold(start.session.into_iter().fold(options, RunOptions::session), RunOptions::user);
    let (id, is_new) = app.desk.start(&team, options).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(app.summary(&id).await?)))
}

pub(super) async fn list(
    app: State,
    Query(Listing { limit, before, team, user }): Query<Listing>,
) -> Result<Json<RunList>, Fault> {
    let limit = Some(limit.unwrap_or(50)).filter(|limit| (1..=1000).contains(limit));
    let mut query =
        RunQuery::from(limit.ok_or_else(|| Fault::invalid("`limit` must be from 1 to 1000"))?);
    if let Some(id) = &before {
        // Or else the list would seem to have come to its end.
        app.summary(id).await?;
    }
    query.before = before;
    query.team = team;
    query.user = user;
    let runs = app.desk.host.runs(query).await?;
    Ok(Json(RunList { runs: runs.into_iter().map(|run| app.view(run)).collect() }))
}

pub(super) async fn read(app: State, Path(id): Path<String>) -> Result<Json<Detail>, Fault> {
    let summary = app.summary(&id).await?;
    let run = app.recording_alone(&id).await?;
    let events = run.events()?;
    Ok(Json(Detail {
        summary: Summary { task: run.task().text().into(), ..summary },
        changes: app.teams.get(run.team()).map(|team| run.changes(&team)).unwrap_or_default(),
        session: run.session().map(Into::into),
        answer: run.answer()?.map(|answer| answer.text().into()),
        finished: events
            .last()
            .filter(|event| matches!(event, Event::RunFinished { .. }))
            .map(|event| json!(event)),
        questions: run.questions().iter().map(|question| json!(question)).collect(),
        files: files::written(&events).into_iter().map(Into::into).collect(),
    }))
}

pub(super) async fn cancel(app: State, Path(id): Path<String>) -> Result<Json<Summary>, Fault> {
    app.desk.cancel(app.recording(&id).await?).await?;
    app.summary(&id).await.map(Json)
}

pub(super) async fn resume(
    app: State,
    Path(id): Path<String>,
    Body(Resume { accept_changes }): Body<Resume>,
) -> Result<Json<Summary>, Fault> {
    let run = app.recording(&id).await?;
    let team = app.teams.to_resume(&run, accept_changes).await?;
    app.desk.resume(&team, run, ResumeOptions::new().accept_changes(accept_changes)).await?;
    app.summary(&id).await.map(Json)
}

pub(super) async fn answer(
    app: State,
    Path((id, question)): Path<(String, String)>,
    Body(reply): Body<Reply>,
) -> Result<Json<Summary>, Fault> {
    let (answer, accepts_changes) = match reply {
        Reply::Text { content, accept_changes } => (Answer::Text(content.into()), accept_changes),
        Reply::Approve { accept_changes } => (Answer::Approve, accept_changes),
        Reply::Deny { content, accept_changes } => (Answer::Deny(content.into()), accept_changes),
    };
    app.answer(&id, &question, answer, accepts_changes).await?;
    app.summary(&id).await.map(Json)
}

pub(super) async fn request(
    app: State,
    Path(id): Path<String>,
    Query(Step { step }): Query<Step>,
) -> Result<impl IntoResponse, Fault> {
    let (run, host) = (app.recording(&id).await?, &app.desk.host);
    let team = match app.teams.of(&run) {
        Ok(team) if run.changes(&team).is_empty() => team,
        _ => host.recorded_team(&run).await.map_err(|error| Fault::conflict(error.to_string()))?,
    };
    let body = host
        .request(&team, run, &step)
        .await
        .map_err(|error| Fault::not_found(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], body))
}

fn no_such_run() -> Fault {
    Fault::not_found("there is no such run")
}

/// A run is served only by its whole id, which cannot be guessed as the start of one can.
fn with_whole_id(id: &str, found: Result<Recording, Error>) -> Result<Recording, Fault> {
    match found {
        Ok(run) if run.id() == id => Ok(run),
        Ok(_) | Err(Error::Store(StoreError::NoSuchRun(_) | StoreError::Ambiguous(_))) => {
            Err(no_such_run())
        }
        Err(error) => Err(error.into()),
    }
}

impl App {
    pub(crate) async fn recording(&self, id: &str) -> Result<Recording, Fault> {
        with_whole_id(id, self.desk.host.recording(id).await)
    }

    /// Without the earlier runs of its conversation, for a route that only tells of it.
    pub(crate) async fn recording_alone(&self, id: &str) -> Result<Recording, Fault> {
        with_whole_id(id, self.desk.host.recording_alone(id).await)
    }

    pub(crate) async fn answer(
        &self,
        id: &str,
        question: &str,
        answer: Answer,
        accepts_changes: bool,
    ) -> Result<(), Fault> {
        let run = self.recording(id).await?;
        if run.stop().is_some_and(|stop| stop.kind == StopKind::Cancelled) {
            return Err(Fault::conflict("the run was cancelled, and takes no answer"));
        }
        let team = self.teams.to_resume(&run, accepts_changes).await?;
        let options = ResumeOptions::new().answer(question, answer).accept_changes(accepts_changes);
        self.desk.resume(&team, run, options).await
    }

    async fn summary(&self, id: &str) -> Result<Summary, Fault> {
        let mut query = RunQuery::from(1);
        query.id = Some(id.into());
        let run = self.desk.host.runs(query).await?.pop();
        Ok(self.view(run.ok_or_else(no_such_run)?))
    }

    fn view(
        &self,
        RunSummary { id, team, user, task, started, status, .. }: RunSummary,
    ) -> Summary {
        let status = if self.desk.is_queued(&id) { "queued".into() } else { status.to_string() };
        Summary {
            id,
            team,
            user,
            task,
            started: humantime::format_rfc3339_seconds(started).to_string(),
            status,
        }
    }
}
