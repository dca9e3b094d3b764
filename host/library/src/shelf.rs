//! The teams of a folder, kept up to date with their files.

mod stamps;

use std::{
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    path::{Path, PathBuf},
    sync::{PoisonError, RwLock, RwLockReadGuard},
    time::Duration,
};

use tokio::sync::Mutex;

pub use stamps::FileVersions;
use stamps::entries;

use crate::{Host, Recording, Team, TeamFile};

const POLL: Duration = Duration::from_millis(300);
/// How many versions of a team are kept, for parked runs to go on with.
const VERSIONS: usize = 4;

/// The teams that `folkmoot serve` and `folkmoot worker` have.
pub struct TeamRegistry {
    host: Host,
    folder: PathBuf,
    model: Option<String>,
    warn: fn(&str),
    files: Mutex<BTreeMap<PathBuf, Source>>,
    /// By name, newest first.
    served: RwLock<BTreeMap<String, VecDeque<Team>>>,
}

/// A file that may be a team.
#[derive(Default)]
struct Source {
    versions: VecDeque<Team>,
    /// Why its latest text is not among those.
    fault: Option<String>,
    /// As they were when it was last tried, and last looked at.
    tried: Option<FileVersions>,
    seen: FileVersions,
}

impl TeamRegistry {
    /// Loads a folder's teams, with `model` in place of theirs. `warn` hears of those that are wrong.
    pub async fn open(host: Host, folder: PathBuf, model: Option<String>, warn: fn(&str)) -> Self {
        let shelf =
            Self { host, folder, model, warn, files: Mutex::default(), served: RwLock::default() };
        shelf.refresh(true).await;
        shelf
    }

    /// The latest version of each, by name.
    pub fn all(&self) -> Vec<Team> {
        self.served().values().map(|versions| versions[0].clone()).collect()
    }

    /// The latest version of one.
    pub fn get(&self, name: &str) -> Option<Team> {
        self.served().get(name)?.front().cloned()
    }

    /// One as its files are at this moment.
    ///
    /// # Errors
    ///
    /// What is wrong with those files, where [`get`](Self::get) would give the last good version.
    pub async fn current(&self, name: &str) -> Result<Option<Team>, String> {
        self.refresh(true).await;
        let Some(team) = self.get(name) else { return Ok(None) };
        let files = self.files.lock().await;
        let source = files.values().find(|source| {
            source
                .versions
                .front()
                .is_some_and(|latest| latest.source().files == team.source().files)
        });
        match source.and_then(|source| source.fault.clone()) {
            Some(fault) => Err(fault),
            None => Ok(Some(team)),
        }
    }

    /// The version that a run had, or else the latest.
    pub fn of(&self, run: &Recording) -> Option<Team> {
        let served = self.served();
        let versions = served.get(run.team())?;
        versions.iter().find(|team| run.changes(team).is_empty()).or(versions.front()).cloned()
    }

    /// Loads teams again as their files change.
    pub async fn watch(&self) -> Infallible {
        loop {
            tokio::time::sleep(POLL).await;
            self.refresh(false).await;
        }
    }

    fn served(&self) -> RwLockReadGuard<'_, BTreeMap<String, VecDeque<Team>>> {
        self.served.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Unless it `is_urgent`, a file that is still changing is taken to be half written.
    async fn refresh(&self, is_urgent: bool) {
        let (mut files, candidates) = (self.files.lock().await, candidates(&self.folder));
        let (count, mut tried) = (files.len(), Vec::new());
        files.retain(|path, _| candidates.contains(path));
        let is_any_gone = files.len() < count;
        for path in candidates {
            let source = files.entry(path.clone()).or_default();
            let now = FileVersions::of(&source.watched(&path));
            let is_still = std::mem::replace(&mut source.seen, now.clone()) == now;
            if source.tried.as_ref() != Some(&now) && (is_urgent || is_still) {
                source.load(&path, now, self.file(&path)).await;
                tried.push(path);
            }
        }
        if is_any_gone || !tried.is_empty() {
            self.publish(&files, &tried);
        }
    }

    fn file(&self, path: &Path) -> TeamFile {
        let warn = self.warn;
        self.model
            .iter()
            .fold(self.host.team_file(path), TeamFile::model)
            .on_warning(move |problem| warn(&problem.to_string()))
    }

    fn publish(&self, files: &BTreeMap<PathBuf, Source>, tried: &[PathBuf]) {
        let warn = self.warn;
        // A script, a schema or an inner team is part of the team that uses it.
        let is_part = |path: &PathBuf| {
            let others = files
                .iter()
                .filter(|(other, _)| *other != path)
                .filter_map(|(_, source)| source.versions.front());
            others.flat_map(|team| team.source().files.as_slice()).any(|used| used == path)
        };
        let mut served = BTreeMap::new();
        for (path, Source { versions, fault, .. }) in
            files.iter().filter(|(path, _)| !is_part(path))
        {
            if let Some(fault) = fault.as_ref().filter(|_| tried.contains(path)) {
                warn(&format!(
                    "{}: {fault}",
                    if versions.is_empty() {
                        "not served"
                    } else {
                        "still serving the last good version"
                    }
                ));
            }
            match versions.front().map(Team::name) {
                Some(name) if served.contains_key(name) => warn(&format!(
                    "not served: {}: another team is called `{name}`",
                    path.display()
                )),
                Some(name) => _ = served.insert(name.to_owned(), versions.clone()),
                None => {}
            }
        }
        *self.served.write().unwrap_or_else(PoisonError::into_inner) = served;
    }
}

impl Source {
    fn watched(&self, path: &Path) -> Vec<PathBuf> {
        let known = self
            .versions
            .front()
            .map(|team| team.source().files.as_slice())
            .unwrap_or_default()
            .iter()
            .cloned();
        // What would mend a broken team is not known, so its neighbours count too.
        let near = entries(path.parent().unwrap_or(path))
            .filter(|near| self.fault.is_some() && is_text(near));
        known
            .chain(near)
            .chain([path.into(), path.with_file_name("plugins"), path.with_file_name(".env")])
            .collect()
    }

    async fn load(&mut self, path: &Path, before: FileVersions, file: TeamFile) {
        self.fault = file
            .load()
            .await
            .map(|team| self.versions.push_front(team))
            .err()
            .map(|error| error.to_string());
        self.versions.truncate(VERSIONS);
        // It may have other files now. If one has changed meanwhile, it is loaded again.
        self.tried =
            Some(FileVersions::of(&self.watched(path))).filter(|after| !before.clash(after));
    }
}

fn candidates(folder: &Path) -> Vec<PathBuf> {
    let files =
        entries(folder).map(|path| if path.is_dir() { path.join("team.toml") } else { path });
    files.filter(|path| is_text(path) && path.is_file()).collect()
}

fn is_text(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml" || extension == "json")
}
