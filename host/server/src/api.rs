//! The routes under `/v1` that are our own.

mod events;
mod files;
pub(crate) mod runs;

use std::sync::Arc;

use axum::{
    Json, Router,
    routing::{get, post},
};
use folkmoot_host::{Member, Team};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{App, State};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/teams", get(teams))
        .route("/v1/runs", get(runs::list).post(runs::start))
        .route("/v1/runs/{id}", get(runs::read))
        .route("/v1/runs/{id}/events", get(events::events))
        .route("/v1/runs/{id}/cancel", post(runs::cancel))
        .route("/v1/runs/{id}/resume", post(runs::resume))
        .route("/v1/runs/{id}/questions/{question}", post(runs::answer))
        .route("/v1/runs/{id}/request", get(runs::request))
        .route("/v1/runs/{id}/files/{*path}", get(files::download))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TeamList {
    teams: Vec<TeamView>,
}

#[derive(Serialize, JsonSchema)]
struct TeamView {
    name: String,
    description: String,
    /// The task of a run that gives none.
    task: Option<String>,
    agents: Vec<AgentView>,
    /// A Mermaid flowchart.
    diagram: String,
}

#[derive(Serialize, JsonSchema)]
struct AgentView {
    name: String,
    description: String,
    tools: Vec<String>,
}

async fn teams(app: State) -> Json<TeamList> {
    let agent = |member: &Member| AgentView {
        name: member.name().into(),
        description: member.description().into(),
        tools: member.tools().map(|tool| tool.name().into()).collect(),
    };
    let view = |team: &Team| TeamView {
        name: team.name().into(),
        description: team.description().into(),
        task: team.default_task().map(Into::into),
        agents: team.members().map(agent).collect(),
        diagram: team.diagram(),
    };
    Json(TeamList { teams: app.teams.all().iter().map(view).collect() })
}
