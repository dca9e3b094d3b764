//! Notices when a project's source or a team file is saved.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use folkmoot_host::registry::FileVersions;
use walkdir::{DirEntry, WalkDir};

const POLL_INTERVAL: Duration = Duration::from_millis(150);

/// Only these files count, so that neither a build's outputs nor a call's can start another build.
const SOURCE_EXTENSIONS: [&str; 14] =
    ["c", "cjs", "go", "h", "js", "json", "mjs", "mod", "mts", "py", "rs", "toml", "ts", "wit"];
const BUILD_FOLDERS: [&str; 3] = ["__pycache__", "node_modules", "target"];

pub(super) struct Watcher {
    project: PathBuf,
    team_file: Option<PathBuf>,
    reported: Versions,
}

pub(super) enum Change {
    Source,
    /// Only the team file has changed, so there is nothing to build.
    Team,
}

#[derive(Clone, PartialEq)]
struct Versions {
    source: FileVersions,
    team: FileVersions,
}

impl Watcher {
    pub(super) fn new(project: PathBuf, team_file: Option<PathBuf>) -> Self {
        let reported = Versions::read(&project, &team_file);
        Self { project, team_file, reported }
    }

    /// Waits until files have changed, and have then stayed the same from one poll to the next.
    pub(super) async fn next_change(&mut self) -> Change {
        let mut previous = self.reported.clone();
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let current = Versions::read(&self.project, &self.team_file);
            if current != self.reported && current == previous {
                let is_source = current.source != self.reported.source;
                self.reported = current;
                return if is_source { Change::Source } else { Change::Team };
            }
            previous = current;
        }
    }
}

impl Versions {
    fn read(project: &Path, team_file: &Option<PathBuf>) -> Self {
        let entries = WalkDir::new(project).min_depth(1).into_iter().filter_entry(is_authored);
        let sources: Vec<_> =
            entries.flatten().map(DirEntry::into_path).filter(|path| is_source(path)).collect();
        Self {
            source: FileVersions::read(&sources),
            team: FileVersions::read(team_file.as_slice()),
        }
    }
}

fn is_authored(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !name.starts_with('.') && !BUILD_FOLDERS.contains(&&*name)
}

fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known))
}
