//! Lists the team files with their faults, and lets an editor read, check and save them.
//!
//! Only admins may use these routes, since a fault may name a path and a file may hold a key.

use std::path::PathBuf;

use axum::Json;
use folkmoot_host::{
    FileError,
    accounts::AuditAction,
    registry::{EditError, FileText, TeamRegistry},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    app::{App, AppState},
    caller::Caller,
    error::ApiError,
    extract::{JsonBody, Path},
};

pub(super) async fn list(app: AppState, caller: Caller) -> Result<Json<TeamFileList>, ApiError> {
    caller.require_admin()?;
    let files = app.teams.registry().files().into_iter().map(|file| TeamFileView {
        editable: app.settings.edits_teams && file.is_toml(),
        path: file.path.to_string_lossy().into(),
        fault: file.fault.as_ref().map(Fault::new),
        team: file.team,
    });
    Ok(Json(TeamFileList { files: files.collect() }))
}

pub(super) async fn read(
    app: AppState,
    caller: Caller,
    Path(path): Path<PathBuf>,
) -> Result<Json<VersionedText>, ApiError> {
    let FileText { text, version, .. } = editable_teams(&app, &caller)?.read(&path)?;
    Ok(Json(VersionedText { text, version }))
}

pub(super) async fn check(
    app: AppState,
    caller: Caller,
    Path(path): Path<PathBuf>,
    JsonBody(UnsavedText { text }): JsonBody<UnsavedText>,
) -> Result<Json<Verdict>, ApiError> {
    let verdict = match editable_teams(&app, &caller)?.check(&path, &text).await {
        Ok(notes) => Verdict { fault: None, notes: notes.iter().map(Fault::new).collect() },
        Err(EditError::Invalid(fault)) => {
            Verdict { fault: Some(Fault::new(&fault)), notes: Vec::new() }
        }
        Err(error) => return Err(error.into()),
    };
    Ok(Json(verdict))
}

pub(super) async fn save(
    app: AppState,
    caller: Caller,
    Path(path): Path<PathBuf>,
    JsonBody(VersionedText { text, version }): JsonBody<VersionedText>,
) -> Result<Json<VersionedText>, ApiError> {
    let saved = caller.spawn(async move |caller| {
        let new_version = editable_teams(&app, &caller)?.save(&path, &text, &version).await?;
        let detail = format!("from version {version} to {new_version}");
        caller.audit(AuditAction::EditTeam, &path.to_string_lossy(), &detail).await;
        Ok(VersionedText { text, version: new_version })
    });
    Ok(Json(saved.await?))
}

/// A team file can start any command, so an admin's key alone does not allow editing one.
fn editable_teams<'a>(app: &'a App, caller: &Caller) -> Result<&'a TeamRegistry, ApiError> {
    caller.require_admin()?;
    if !app.settings.edits_teams {
        return Err(ApiError::forbidden("editing is off; `folkmoot serve --edit-teams` allows it"));
    }
    Ok(app.teams.registry())
}

impl From<EditError> for ApiError {
    fn from(error: EditError) -> Self {
        let message = error.to_string();
        match error {
            EditError::NoSuchFile => Self::not_found(message),
            EditError::Stale => Self::conflict(message),
            EditError::Invalid(_) => Self::unprocessable(message),
            _ => Self::internal(message),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TeamFileList {
    files: Vec<TeamFileView>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TeamFile")]
struct TeamFileView {
    /// The path from the served folder.
    path: String,
    /// The team that is served from it. If there is a `fault` too, that is its last good version.
    team: Option<String>,
    /// Why its latest text is not served.
    fault: Option<Fault>,
    /// Whether it can be read and saved.
    editable: bool,
}

#[derive(Serialize, JsonSchema)]
struct Fault {
    /// The team's own file, or one that it uses.
    file: String,
    /// Counted from 1, as is `column`.
    line: Option<usize>,
    column: Option<usize>,
    message: String,
    hint: Option<String>,
}

impl Fault {
    fn new(error: &FileError) -> Self {
        let (line, column) = error.position().unzip();
        Self {
            file: error.file().to_string_lossy().into(),
            line,
            column,
            message: error.message().into(),
            hint: error.hint().map(Into::into),
        }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct VersionedText {
    text: String,
    /// A hash of the file. To save, send the one that came with the text that you have edited.
    version: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UnsavedText {
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Verdict {
    /// The first fault that was found. This is null if the team is valid.
    fault: Option<Fault>,
    /// What could not be checked without starting an MCP server.
    notes: Vec<Fault>,
}
