//! Gives a fork the files and variables that its source had at the start of a turn.

use std::path::{Path, PathBuf};

use super::ForkError;
use crate::{
    journal::{Entry, Header, History, Record, SessionHistory, Store},
    run::{RunServices, start},
};

/// Assigns the fork's workspace, and fills it.
pub(super) async fn copy(
    source: &SessionHistory,
    turn: u32,
    fork: &mut Header,
    services: &RunServices,
) -> Result<(), ForkError> {
    let Some(workspace) = source.header().workspace.as_deref().map(Path::new) else {
        start::assign_workspace(fork, None, &[], services);
        return Ok(());
    };
    if let Some(origin) = &source.header().forked
        && turn < origin.turn
    {
        return Err(unavailable(format!(
            "it has kept that turn from {}; fork that run",
            origin.run
        )));
    }
    let own_folder = source.own_folder().map_err(unavailable)?;
    // A folder that the user has chosen is never copied. It may be large, and hold protected files.
    let chosen: Option<PathBuf> = (!workspace.ends_with(own_folder)).then(|| workspace.into());
    start::assign_workspace(fork, chosen, &[], services);

    let to = services.workspaces.join(&fork.run);
    let uploaded = source.uploaded_files_after(entries_before(&source.run, turn));
    if let Some((name, files)) = uploaded.map_err(unavailable)? {
        let store = services.require_workspace_store().map_err(unavailable)?;
        return store.download(name, &files, &to).await.map_err(unavailable);
    }
    let keeper = services.folder_versions.as_ref();
    let keeper = keeper.ok_or_else(|| unavailable("this host keeps no earlier versions"))?;
    let version = version_at(source, turn, &*services.store).await?;
    let from = services.workspaces.join(own_folder);
    keeper.restore(&from, version.as_deref(), &to).await.map_err(unavailable)
}

fn entries_before(run: &History, turn: u32) -> &[Entry] {
    let mut parts = run.entries().split(|entry| entry.key.turn() >= Some(turn));
    parts.next().unwrap_or_default()
}

/// Returns the first version that was saved from this turn on, or `None` if nothing has changed since.
async fn version_at(
    source: &SessionHistory,
    turn: u32,
    store: &dyn Store,
) -> Result<Option<String>, ForkError> {
    if let Some(version) = first_version(&source.run, turn)? {
        return Ok(Some(version));
    }
    // The later runs of its session have worked in the same folder.
    let Some(session) = start::session_name(source.header()) else { return Ok(None) };
    let mut later = Vec::<History>::new();
    let mut next = store.latest(&session).await.map_err(unavailable)?;
    while let Some(id) = next
        && id != source.id()
        && later.iter().all(|run| run.header.run != id)
    {
        let run = History::read(store, &id).await.map_err(unavailable)?;
        next = run.header.follows.clone();
        later.push(run);
    }
    later.iter().rev().find_map(|run| first_version(run, 0).transpose()).transpose()
}

fn first_version(run: &History, from_turn: u32) -> Result<Option<String>, ForkError> {
    let is_later_call = |entry: &Entry| {
        entry.key.turn() >= Some(from_turn) && matches!(entry.record, Record::ToolStarted(_))
    };
    if run.revision() == 0 && run.entries().iter().any(is_later_call) {
        return Err(unavailable("an earlier release made the run, and did not keep them"));
    }
    match run.saved_folders().find(|(turn, _)| *turn >= from_turn) {
        Some((_, Some(version))) => Ok(Some(version.into())),
        Some((_, None)) => Err(unavailable("they were too large to keep, or could not be copied")),
        None => Ok(None),
    }
}

fn unavailable(cause: impl ToString) -> ForkError {
    ForkError::Files(cause.to_string())
}
