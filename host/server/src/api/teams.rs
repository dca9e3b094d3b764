//! Lists the served teams.

use axum::Json;
use folkmoot_host::{Member, Team};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{app::AppState, caller::Caller};

pub(super) async fn list(app: AppState, caller: Caller) -> Json<TeamList> {
    let faulty_files = app.teams.registry().files().into_iter().filter(|file| file.fault.is_some());
    let outdated: Vec<_> = faulty_files.filter_map(|file| file.team).collect();
    let view = |team: &Team| TeamView::new(team, outdated.iter().any(|name| name == team.name()));
    Json(TeamList { teams: caller.teams().iter().map(view).collect() })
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
    /// The variables that a start must give.
    required_variables: Vec<String>,
    agents: Vec<AgentView>,
    /// A Mermaid flowchart.
    diagram: String,
    /// Whether its files have a fault, so that this is its last good version.
    outdated: bool,
}

#[derive(Serialize, JsonSchema)]
struct AgentView {
    name: String,
    description: String,
    kind: MemberKind,
    tools: Vec<String>,
    /// The members of an inner team.
    members: Vec<AgentView>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MemberKind {
    Agent,
    Person,
    Team,
}

impl TeamView {
    fn new(team: &Team, outdated: bool) -> Self {
        Self {
            name: team.name().into(),
            description: team.description().into(),
            task: team.default_task().map(Into::into),
            required_variables: team.required_variables().map(Into::into).collect(),
            agents: team.members().map(AgentView::new).collect(),
            diagram: team.diagram(),
            outdated,
        }
    }
}

impl AgentView {
    fn new(member: &Member) -> Self {
        let kind = match member.team() {
            Some(_) => MemberKind::Team,
            None if member.is_person() => MemberKind::Person,
            None => MemberKind::Agent,
        };
        Self {
            name: member.name().into(),
            description: member.description().into(),
            kind,
            tools: member.tools().map(|tool| tool.name().into()).collect(),
            members: member.team().into_iter().flat_map(Team::members).map(Self::new).collect(),
        }
    }
}
