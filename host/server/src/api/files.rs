//! The files that a run's code has written.

use std::collections::BTreeSet;

use axum::{body::Body, http::header, response::IntoResponse};
use folkmoot_host::Event;
use tokio::fs::File;
use tokio_util::io::ReaderStream;

use crate::{Fault, State, fault::Path};

pub(super) fn written(events: &[Event]) -> BTreeSet<&str> {
    let files = events.iter().flat_map(|event| {
        if let Event::ToolResult { files, .. } = event { &files[..] } else { &[] }
    });
    files.map(String::as_str).collect()
}

/// Only those, so that a workspace that the user named gives nothing else away. Whatever it holds,
/// it is sent as bytes to be saved, and so never runs in the page's origin.
pub(super) async fn download(
    app: State,
    Path((id, path)): Path<(String, String)>,
) -> Result<impl IntoResponse, Fault> {
    let run = app.recording(&id).await?;
    let absent = || Fault::not_found("the run has no such file");
    if !written(&run.events()?).contains(&*path) {
        return Err(absent());
    }
    let file = File::from(app.desk.host.open_file(&run, &path).await?.ok_or_else(absent)?);
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, Body::from_stream(ReaderStream::new(file))))
}
