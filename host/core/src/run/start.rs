//! Starts a new run.

use std::path::{self, PathBuf};

use serde_json::json;

use super::{
    Run, RunOptions, RunServices, Submission, session,
    task::{self, ClaimedRun, Placement},
};
use crate::{
    journal::{Header, History, SessionHistory, SessionLink, Store, StoreError},
    team::{Team, Variables},
    types::Changes,
};

/// Starts a run on the current tokio runtime. Its id and its random numbers derive from `seed`.
pub fn start(team: &Team, options: RunOptions, services: RunServices, seed: [u8; 32]) -> Run {
    let RunOptions {
        task,
        idempotency_key,
        workspace,
        session,
        user,
        is_evaluation,
        state,
        variables,
        for_task,
    } = options;
    let secrets = &team.0.secrets;
    let id_source = idempotency_key.as_ref().map_or(&seed[..], String::as_bytes);
    let mut header = Header {
        user: user.map(|user| secrets.redact(user)),
        evaluation: is_evaluation,
        ..new_header(team, id_source, blake3::Hash::from(seed).to_string(), session)
    };
    let task = secrets.redact_content(task);
    let team = team.clone();
    task::spawn(team.clone(), header.run.clone(), for_task, async move {
        let link = session_link(&*services.store, &header).await?;
        header.follows = link.as_ref().and_then(|link| link.follows.clone());
        let earlier = session::read_earlier(&*services.store, &team, &header).await?;
        set_variables(&mut header, &team, variables, &earlier).map_err(StoreError::InvalidStart)?;
        session::set_state(&mut header, &team, state, &earlier)?;
        if team.writes_files() {
            assign_workspace(&mut header, workspace, &earlier, &services);
        }
        let snapshot = session::snapshot(&team, &earlier, &header)?;
        let mut run = History::new(header, task);
        run.extend(snapshot);

        let history = SessionHistory::new(run, earlier);
        let workspace = services.workspace_of(&history)?;
        let first_entries = history.run.entries().to_vec();
        let journal = services.store.create(history.id(), link, &first_entries).await?;
        let placement = Placement::new(services, journal, Submission::New);
        Ok(ClaimedRun { history, placement, workspace, first_entries })
    })
}

/// Gives a new run the values that it was given, and the others of the run before it.
fn set_variables(
    header: &mut Header,
    team: &Team,
    given: Variables,
    earlier: &[History],
) -> Result<(), String> {
    team.check_variable_names(&given)?;
    if let Some(previous) = earlier.last() {
        header.variables.clone_from(&previous.header.variables);
    }
    for (name, value) in given {
        header.variables.insert(name, team.0.secrets.redact(value));
    }
    team.resolve_variables(&header.variables).map(drop)
}

async fn session_link(
    store: &dyn Store,
    header: &Header,
) -> Result<Option<SessionLink>, StoreError> {
    let Some(session) = session_name(header) else { return Ok(None) };
    let follows = store.latest(&session).await?;
    Ok(Some(SessionLink { session, follows }))
}

/// The name under which the store knows a run's session.
pub(super) fn session_name(header: &Header) -> Option<String> {
    Some(json!([header.team, header.user, header.session.as_ref()?]).to_string())
}

pub(super) fn run_id(source: &[u8]) -> String {
    blake3::hash(source).to_hex()[..20].to_owned()
}

/// What the header of any new run has.
pub(super) fn new_header(
    team: &Team,
    id_source: &[u8],
    seed: String,
    session: Option<String>,
) -> Header {
    Header {
        run: run_id(id_source),
        team: team.name().into(),
        models: team.model_names(),
        seed,
        fingerprint: team.0.fingerprint.clone(),
        workspace: None,
        workspace_key: None,
        private_of: None,
        user: None,
        session: session.map(|session| team.0.secrets.redact(session)),
        follows: None,
        forked: None,
        evaluation: false,
        state: Changes::new(),
        variables: Variables::new(),
    }
}

/// Gives a new run the workspace that it asks for, or else its session's, or else its own.
pub(super) fn assign_workspace(
    header: &mut Header,
    asked: Option<PathBuf>,
    earlier: &[History],
    services: &RunServices,
) {
    let previous = earlier.iter().map(|run| &run.header).rfind(|run| run.workspace.is_some());
    header.private_of = previous.map(|run| run.private_folder_owner().into());
    let folder = match (asked, previous) {
        (Some(folder), _) => folder,
        (None, Some(Header { workspace_key: Some(name), .. })) => {
            header.workspace_key = Some(name.clone());
            services.workspaces.join(name)
        }
        (None, Some(Header { workspace: Some(folder), .. })) => folder.into(),
        (None, _) => {
            if services.workspace_store.is_some() {
                header.workspace_key = Some(header.run.clone());
            }
            services.workspaces.join(&header.run)
        }
    };
    let folder = path::absolute(&folder).unwrap_or(folder);
    header.workspace = Some(folder.to_string_lossy().into_owned());
}
