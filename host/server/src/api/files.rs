//! Serves the files that a run's code has written.

use std::collections::BTreeSet;

use axum::{Json, body::Body, http::header, response::IntoResponse};
use folkmoot_host::Event;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::fs::File;
use tokio_util::io::ReaderStream;

use crate::{app::AppState, caller::Caller, error::ApiError, extract::Path};

#[derive(Serialize, JsonSchema)]
pub(crate) struct FileList {
    /// The files that the run's code has written, and that still exist.
    files: Vec<String>,
}

pub(super) async fn list(
    app: AppState,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<FileList>, ApiError> {
    let run = app.host.recording(&caller.find(&id).await?.id).await?;
    let events = run.events()?;
    let existing = app.host.existing_files(&run, written_paths(&events))?;
    Ok(Json(FileList { files: existing.into_iter().map(Into::into).collect() }))
}

pub(super) async fn download(
    app: AppState,
    caller: Caller,
    Path((id, path)): Path<(String, String)>,
) -> Result<impl IntoResponse, ApiError> {
    let summary = caller.find(&id).await?;
    let run = app.host.recording(&summary.id).await?;
    let no_such_file = || ApiError::not_found("the run has no such file");
    // A workspace that the user chose may hold other files, and those must stay private.
    if !written_paths(&run.events()?).contains(path.as_str()) {
        return Err(no_such_file());
    }
    // The session's later runs are not shared with a reader, so neither is what they write.
    let file = if caller.owns(&summary) {
        app.host.open_file(&run, &path).await?
    } else {
        app.host.open_unchanged_file(&run, &path).await?
    };
    let file = File::from(file.ok_or_else(no_such_file)?);
    // Every file is sent as a download, so that its scripts never run in the page's origin.
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, Body::from_stream(ReaderStream::new(file))))
}

pub(super) fn written_paths(events: &[Event]) -> BTreeSet<&str> {
    let mut paths = BTreeSet::new();
    for event in events {
        if let Event::ToolResult { files, .. } = event {
            paths.extend(files.iter().map(String::as_str));
        }
    }
    paths
}
