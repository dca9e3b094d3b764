//! Decides which files scripts and plugins may not read or change, in whatever folder they are
//! given.

mod rules;
mod teams;

use std::{
    collections::BTreeMap,
    path::{self, Path, PathBuf},
};

use folkmoot_wasm::files::{FilePolicy, FileRules, Protection};
use parking_lot::Mutex;

use crate::workspace_name::is_workspace_name;
use rules::{FolderRules, OwnWorkspaceRules};

const KEYS: Protection = hidden("it may hold keys");
const STORE: Protection = hidden("it belongs to the store of runs");
const OTHER_WORKSPACE: Protection = hidden("it belongs to another run");
const PRIVATE: Protection = hidden("it holds the variables of the run's scripts");
const TEAM: Protection = read_only("team files are read-only, and none can be added");
const PLUGINS: Protection = read_only("plugins are read-only, and none can be added");
const MCP_PROGRAM: Protection = read_only("a team starts an MCP server with it");
const GIT: Protection = read_only("Git's own files are read-only");
const GENERATED: Protection = read_only("installed packages and build caches are read-only");

const fn hidden(reason: &'static str) -> Protection {
    Protection { is_hidden: true, reason }
}

const fn read_only(reason: &'static str) -> Protection {
    Protection { is_hidden: false, reason }
}

/// The files that one host protects from guests.
#[derive(Debug)]
pub(crate) struct ProtectedFiles {
    /// The host's SQLite file, if it has one.
    store: Option<PathBuf>,
    workspaces: PathBuf,
    /// The files of each team and plugin that the host has loaded, whether or not they exist.
    loaded: Mutex<BTreeMap<PathBuf, Protection>>,
}

impl ProtectedFiles {
    pub(crate) fn new(store: Option<PathBuf>, workspaces: PathBuf) -> Self {
        Self { store, workspaces, loaded: Mutex::default() }
    }

    pub(crate) fn add_team(&self, path: &Path, team: &toml::Table) {
        for (path, protection) in teams::files(path, team) {
            self.add(&path, protection);
        }
    }

    pub(crate) fn add_plugin(&self, path: &Path) {
        self.add(path, PLUGINS);
    }

    fn add(&self, path: &Path, protection: Protection) {
        let path = path::absolute(path).unwrap_or_else(|_| path.into());
        let mut loaded = self.loaded.lock();
        let known = loaded.entry(path).or_insert(protection);
        *known = stricter(*known, protection);
    }
}

impl FilePolicy for ProtectedFiles {
    fn rules(&self, folder: &Path, is_writable: bool) -> Option<Box<dyn FileRules>> {
        // A workspace that a host made needs few rules, unless a team is run from it.
        if folder.file_name().is_some_and(|name| is_workspace_name(&name.to_string_lossy()))
            && !self.loaded.lock().keys().any(|path| path.starts_with(folder))
        {
            return Some(Box::new(OwnWorkspaceRules::new(folder)));
        }
        let mut rules = FolderRules::new(folder, self.store.as_deref(), &self.workspaces);
        let loaded = self.loaded.lock().clone();
        for (path, protection) in loaded {
            rules.protect(&path, protection);
        }
        rules.protect_enclosing_teams();
        if is_writable {
            rules.protect_teams_inside();
        }
        Some(Box::new(rules))
    }
}

fn stricter(one: Protection, other: Protection) -> Protection {
    if other.is_hidden && !one.is_hidden { other } else { one }
}
