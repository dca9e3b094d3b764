//! One file of the served folder, with the teams that were loaded from it.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::team::Team;

use super::file_versions::{FileVersions, visible_entries};
use crate::{
    error::Error,
    mcp::{Connections, OAuthClient},
    team_file::{TeamFile, is_grants_file},
};

/// How many versions of a team are kept, so that a waiting run can resume with the one that it had.
const KEPT_VERSIONS: usize = 4;

/// A file that may hold a team.
#[derive(Default)]
pub(super) struct WatchedFile {
    /// The teams that were loaded from it, newest first.
    pub(super) versions: VecDeque<Team>,
    /// Why its latest text did not load.
    pub(super) error: Option<Arc<Error>>,
    /// Its files as they were at the last attempt to load it.
    pub(super) at_last_load: Option<FileVersions>,
    /// Its files as they were at the last poll.
    pub(super) at_last_poll: FileVersions,
    /// The MCP servers of the last attempt to load it.
    pub(super) mcp: Arc<Connections>,
    /// What signs users in to the MCP servers of its latest good version.
    pub(super) oauth_clients: Vec<OAuthClient>,
}

impl WatchedFile {
    /// The files and folders from which its latest good version was loaded.
    pub(super) fn dependencies(&self) -> &[PathBuf] {
        self.versions.front().map_or(&[], |team| &team.source().files)
    }

    pub(super) fn watched_paths(&self, path: &Path) -> Vec<PathBuf> {
        let mut paths = self.dependencies().to_vec();
        // It is not known which file would fix an invalid team, so its neighbours are watched too.
        if self.error.is_some() {
            let neighbours = visible_entries(path.parent().unwrap_or(path));
            paths.extend(neighbours.filter(|neighbour| has_team_extension(neighbour)));
        }
        paths.extend([path.into(), path.with_file_name("plugins"), path.with_file_name(".env")]);
        paths
    }

    pub(super) async fn load(
        &mut self,
        path: &Path,
        before: FileVersions,
        file: TeamFile,
        mcp: Connections,
    ) {
        self.mcp = Arc::new(mcp);
        match file.mcp_connections(Arc::clone(&self.mcp)).load().await {
            Ok(team) => {
                self.versions.push_front(team);
                self.versions.truncate(KEPT_VERSIONS);
                self.error = None;
                self.oauth_clients = self.mcp.oauth_clients();
            }
            Err(error) => {
                self.error = Some(Arc::new(error));
                self.mcp.close_unused();
            }
        }
        // The team may depend on other files now. If one changed during the load, it is loaded again.
        let after = FileVersions::read(&self.watched_paths(path));
        self.at_last_load = if before.is_any_modified_in(&after) { None } else { Some(after) };
    }
}

pub(super) fn candidates(folder: &Path) -> Vec<PathBuf> {
    // A team file may stand in for the folder.
    if folder.is_file() {
        return vec![folder.into()];
    }
    visible_entries(folder)
        .map(|path| if path.is_dir() { path.join("team.toml") } else { path })
        .filter(|path| has_team_extension(path) && path.is_file() && !is_grants_file(path))
        .collect()
}

fn has_team_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml" || extension == "json")
}
