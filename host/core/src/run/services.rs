//! What a host gives its runs.

use std::{fmt, path::PathBuf, sync::Arc};

use super::Scheduler;
use crate::{
    engine::Workspace,
    journal::{FolderVersions, Notifier, SessionHistory, Store, StoreError, WorkspaceStore},
};

/// What a host gives its runs.
#[derive(Clone)]
pub struct RunServices {
    /// Where runs are recorded.
    pub store: Arc<dyn Store>,
    /// The folder under which each run gets a workspace of its own.
    pub workspaces: PathBuf,
    /// Keeps those workspaces' files for other machines.
    pub workspace_store: Option<Arc<dyn WorkspaceStore>>,
    /// Keeps the earlier versions of the workspaces that are not in that store.
    pub folder_versions: Option<Arc<dyn FolderVersions>>,
    /// Gives runs' turns to workers. With none, they are taken in this process.
    pub scheduler: Option<Arc<dyn Scheduler>>,
    /// Reaches the other processes that share the store. With none, they poll it.
    pub notifier: Option<Arc<dyn Notifier>>,
}

impl RunServices {
    /// The workspace store, for a run that keeps its files in one.
    ///
    /// # Errors
    ///
    /// If this host has none.
    pub fn require_workspace_store(&self) -> Result<&Arc<dyn WorkspaceStore>, StoreError> {
        let missing = || StoreError::workspace("S3", "FOLKMOOT_WORKSPACES names no bucket here");
        self.workspace_store.as_ref().ok_or_else(missing)
    }

    pub(super) fn workspace_of(&self, run: &SessionHistory) -> Result<Workspace, StoreError> {
        if let Some((name, files)) = run.uploaded_files()? {
            let store = Arc::clone(self.require_workspace_store()?);
            return Ok(Workspace::mirrored(self.workspaces.join(name), store, name, files));
        }
        let folder = match &run.header().workspace {
            Some(folder) => folder.into(),
            None => self.workspaces.join(run.id()),
        };
        let workspace = Workspace::local(folder, self.workspaces.join(run.private_folder()?));
        let Some(keeper) = self.folder_versions.clone() else { return Ok(workspace) };
        let saved_at = run.run.saved_folders().last().map(|(turn, _)| turn);
        Ok(workspace.with_versions(keeper, self.workspaces.join(run.own_folder()?), saved_at))
    }
}

impl fmt::Debug for RunServices {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("RunServices")
            .field("workspaces", &self.workspaces)
            .finish_non_exhaustive()
    }
}
