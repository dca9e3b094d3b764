//! The teams in a folder, reloaded whenever their files or their MCP servers' tools change.
//!
//! `folkmoot serve` and `folkmoot worker` find their teams this way. A service of your own can too.
//!
//! ```
//! use folkmoot_host::{Host, registry::TeamRegistry};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().to_owned();
//! let text = r#"
//!     name = "review"
//!     agents = [{ name = "Editor", kind = "human" }]
//! "#;
//! std::fs::write(folder.join("review.toml"), text)?;
//!
//! let host = Host::builder().store_in_memory().build()?;
//! let teams = TeamRegistry::open(host, folder, None, |warning| eprintln!("{warning}")).await;
//! assert!(teams.get("review").is_some());
//!
//! // From here on, changes in the folder are picked up.
//! tokio::spawn(async move { teams.watch().await });
//! # Ok(())
//! # }
//! ```

mod editing;
mod file_versions;
mod status;
mod watched_file;

use std::{
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use folkmoot_core::team::Team;
use parking_lot::RwLock;
use tokio::sync::{Mutex, watch};

pub use editing::{EditError, FileText};
pub use file_versions::FileVersions;
pub use status::FileStatus;
use status::name_in_use;
use watched_file::{WatchedFile, candidates};

use crate::{
    error::Error,
    files::Files,
    host::Host,
    mcp::{Connections, OAuthClient},
    run::Recording,
    team_file::TeamFile,
};

const POLL_INTERVAL: Duration = Duration::from_millis(300);

/// The teams of one folder, by name.
///
/// A team is a `.toml` or `.json` file in the folder, or the `team.toml` of a subfolder. When a team's
/// files become invalid, the registry keeps its last good version.
pub struct TeamRegistry {
    host: Host,
    folder: PathBuf,
    model: Option<String>,
    on_warning: Arc<dyn Fn(&str) + Send + Sync>,
    files: Mutex<BTreeMap<PathBuf, WatchedFile>>,
    /// The versions of each team, newest first. None of the lists is empty.
    teams: RwLock<BTreeMap<String, VecDeque<Team>>>,
    statuses: RwLock<Vec<FileStatus>>,
    reloads: watch::Sender<()>,
    /// By the name of their team.
    oauth_clients: RwLock<BTreeMap<String, Vec<OAuthClient>>>,
}

/// When a file that has changed is loaded again.
#[derive(Clone, Copy, PartialEq)]
enum Reload {
    AtOnce,
    /// A file that changed since the last poll may be half written, so it waits for the next one.
    WhenSettled,
}

impl TeamRegistry {
    /// Loads a folder's teams. If `model` is given, as `provider/name`, it replaces their models.
    /// `on_warning` is called for each team that is invalid or has a warning, now and on each reload.
    pub async fn open(
        host: Host,
        folder: PathBuf,
        model: Option<String>,
        on_warning: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        let registry = Self {
            host,
            folder,
            model,
            on_warning: Arc::new(on_warning),
            files: Mutex::default(),
            teams: RwLock::default(),
            statuses: RwLock::default(),
            reloads: watch::Sender::default(),
            oauth_clients: RwLock::default(),
        };
        registry.refresh(Reload::AtOnce).await;
        registry
    }

    /// Returns the latest good version of each team, sorted by name.
    pub fn all(&self) -> Vec<Team> {
        self.teams.read().values().map(|versions| versions[0].clone()).collect()
    }

    /// Returns the latest good version of one team.
    pub fn get(&self, name: &str) -> Option<Team> {
        self.teams.read().get(name)?.front().cloned()
    }

    /// Returns a team as its files are at this moment, without waiting for the next poll.
    ///
    /// # Errors
    ///
    /// If those files are invalid. In that case [`get`](Self::get) returns the last good version.
    pub async fn current(&self, name: &str) -> Result<Option<Team>, Arc<Error>> {
        self.refresh(Reload::AtOnce).await;
        let Some(team) = self.get(name) else { return Ok(None) };
        let files = self.files.lock().await;
        let file = files.values().find(|file| file.dependencies() == team.source().files);
        match file.and_then(|file| file.error.clone()) {
            Some(error) => Err(error),
            None => Ok(Some(team)),
        }
    }

    /// Returns the version of a run's team that the run had, or else the latest version.
    pub fn for_run(&self, run: &Recording) -> Option<Team> {
        let teams = self.teams.read();
        let versions = teams.get(run.team())?;
        versions.iter().find(|team| run.changes(team).is_empty()).or(versions.front()).cloned()
    }

    /// Returns what signs users in to the MCP servers of a team, and of the teams inside it.
    pub fn oauth_clients(&self, team: &str) -> Vec<OAuthClient> {
        self.oauth_clients.read().get(team).cloned().unwrap_or_default()
    }

    /// Reloads teams as their files change, until the future is dropped.
    pub async fn watch(&self) -> Infallible {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            self.refresh(Reload::WhenSettled).await;
        }
    }

    /// Returns a receiver that is told whenever a team is added, reloaded or removed.
    pub fn reloads(&self) -> watch::Receiver<()> {
        self.reloads.subscribe()
    }

    async fn refresh(&self, reload: Reload) {
        let mut files = self.files.lock().await;
        let candidates = candidates(&self.folder);
        let count_before = files.len();
        files.retain(|path, _| candidates.contains(path));
        let is_any_removed = files.len() < count_before;

        let mut reloaded = Vec::new();
        for path in candidates {
            let file = files.entry(path.clone()).or_default();
            let now = FileVersions::read(&file.watched_paths(&path));
            let is_settled = file.at_last_poll == now;
            file.at_last_poll = now.clone();
            let has_changed = file.at_last_load.as_ref() != Some(&now);
            let mcp = if has_changed && (is_settled || reload == Reload::AtOnce) {
                Connections::default()
            } else if !has_changed && file.mcp.have_changed().await {
                file.mcp.for_reload()
            } else {
                continue;
            };
            file.load(&path, now, self.team_file(&path), mcp).await;
            reloaded.push(path);
        }
        if is_any_removed || !reloaded.is_empty() {
            self.publish(&files, &reloaded);
        }
    }

    fn team_file(&self, path: &Path) -> TeamFile {
        let on_warning = Arc::clone(&self.on_warning);
        let file =
            self.host.team_file(path).on_warning(move |warning| on_warning(&warning.to_string()));
        match &self.model {
            Some(model) => file.model(model),
            None => file,
        }
    }

    /// Replaces the teams on offer, and reports the errors of the files that were just reloaded.
    fn publish(&self, files: &BTreeMap<PathBuf, WatchedFile>, reloaded: &[PathBuf]) {
        let mut teams = BTreeMap::new();
        let mut statuses = Vec::new();
        let mut oauth_clients = BTreeMap::new();
        for (path, file) in files {
            // A script, a schema or an inner team is part of the team that uses it, and not a team.
            let is_used_by_another = files.iter().any(|(other_path, other)| {
                other_path != path && other.dependencies().contains(path)
            });
            if is_used_by_another {
                continue;
            }
            if let Some(error) = &file.error
                && reloaded.contains(path)
            {
                let status = if file.versions.is_empty() {
                    "not served"
                } else {
                    "still serving the last good version"
                };
                (self.on_warning)(&format!("{status}: {error}"));
            }
            let text = || Files::Disk.text(path).unwrap_or_default();
            let mut status = FileStatus {
                path: path.strip_prefix(&self.folder).unwrap_or(path).into(),
                team: None,
                fault: file.error.as_ref().map(|error| self.fault(path, &text(), error)),
            };
            match file.versions.front().map(Team::name) {
                Some(name) if teams.contains_key(name) => {
                    (self.on_warning)(&format!("not served: {}", name_in_use(path, name)));
                    status.fault.get_or_insert(name_in_use(&status.path, name));
                }
                Some(name) => {
                    teams.insert(name.to_owned(), file.versions.clone());
                    oauth_clients.insert(name.to_owned(), file.oauth_clients.clone());
                    status.team = Some(name.into());
                }
                None => {}
            }
            statuses.push(status);
        }
        *self.teams.write() = teams;
        *self.statuses.write() = statuses;
        self.reloads.send_replace(());
        *self.oauth_clients.write() = oauth_clients;
    }
}

impl fmt::Debug for TeamRegistry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TeamRegistry")
            .field("folder", &self.folder)
            .field("teams", &self.teams.read().keys())
            .finish_non_exhaustive()
    }
}
