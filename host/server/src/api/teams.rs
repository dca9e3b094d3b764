//! Lists the served teams.

use axum::Json;
use folkmoot_host::{Member, Team};
use schemars::JsonSchema;
use serde::Serialize;

use crate::caller::Caller;

pub(super) async fn list(caller: Caller) -> Json<TeamList> {
    Json(TeamList { teams: caller.teams().iter().map(TeamView::new).collect() })
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TeamList {
    teams: Vec<TeamView>,
}

#[derive(Serialize, JsonSchema)]
struct TeamView {
    name: String,
    description: String,
    /// The default task, for a run that is started without one.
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

impl TeamView {
    fn new(team: &Team) -> Self {
        Self {
            name: team.name().into(),
            description: team.description().into(),
            task: team.default_task().map(Into::into),
            agents: team.members().map(AgentView::new).collect(),
            diagram: team.diagram(),
        }
    }
}

impl AgentView {
    fn new(member: &Member) -> Self {
        Self {
            name: member.name().into(),
            description: member.description().into(),
            tools: member.tools().map(|tool| tool.name().into()).collect(),
        }
    }
}
