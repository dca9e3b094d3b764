//! Decides which paths are protected in one folder.

use std::{
    collections::HashMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use folkmoot_core::journal::PRIVATE_FOLDER;
use folkmoot_distribution::LOCK_FILE;
use folkmoot_os::{FileId, Metadata, names::with_slashes};
use folkmoot_wasm::files::{FileRules, Protection};
use unicode_normalization::UnicodeNormalization as _;
use walkdir::WalkDir;

use super::{
    GENERATED, GIT, KEYS, OTHER_WORKSPACE, PLUGINS, PRIVATE, STORE, TEAM, stricter, teams,
};
use crate::{files::Files, team_file::GRANTS_SUFFIX, workspace_name::is_workspace_name};

/// A folder with one of these is a Python environment, or a cache such as Cargo's `target`.
const MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
/// The most links that are followed from one path.
const LINK_LIMIT: usize = 40;

/// Each path that is kept as a string has been through [`normalize`].
pub(super) struct FolderRules {
    root: PathBuf,
    store: Option<String>,
    workspaces: String,
    paths: HashMap<String, Protection>,
    /// Protected files that have other names as well.
    hard_links: HashMap<FileId, Protection>,
}

impl FolderRules {
    pub(super) fn new(root: &Path, store: Option<&Path>, workspaces: &Path) -> Self {
        let resolve = |path: &Path| {
            normalize(&path.canonicalize().unwrap_or_else(|_| canonicalize_parent(path)))
        };
        let mut rules = Self {
            root: root.into(),
            store: store.map(resolve),
            workspaces: resolve(workspaces),
            paths: HashMap::new(),
            hard_links: HashMap::new(),
        };
        if let Some(store) = store {
            rules.protect(store, STORE);
        }
        rules.protect(&root.join(".env"), KEYS);
        // `folkmoot tools` loads these with no team.
        rules.protect(&root.join("plugins"), PLUGINS);
        rules
    }

    /// Protects a path, its target if it is a link, and any links among the folders above it.
    pub(super) fn protect(&mut self, path: &Path, protection: Protection) {
        self.protect_one(path, protection);
        // Each plugin in a folder may be a link to a file elsewhere.
        if protection.reason == PLUGINS.reason {
            for plugin in Files::Disk.list(path).unwrap_or_default() {
                self.protect_one(&plugin, protection);
            }
        }
    }

    /// Protects the files of each team whose folder contains this one.
    pub(super) fn protect_enclosing_teams(&mut self) {
        for folder in self.root.clone().ancestors() {
            self.protect_team(&folder.join("team.toml"));
        }
    }

    /// Protects the files of each team in this folder, and the targets of its protected links.
    pub(super) fn protect_teams_inside(&mut self) {
        let mut entries = WalkDir::new(&self.root).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let path = entry.path();
            if let Some(protection) = self.protection(path, Metadata::of_entry(path).ok().as_ref())
            {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                    continue;
                }
                self.protect(path, protection);
            }
            if teams::has_extension(path, "toml") {
                self.protect_team(path);
            } else if let Some(folder) = git_folder(path) {
                self.protect(&folder, GIT);
                self.protect(&folder.join("config"), KEYS);
            }
        }
    }

    fn protect_team(&mut self, path: &Path) {
        let Some(team) = teams::read(path) else { return };
        for (path, protection) in teams::files(path, &team) {
            self.protect(&path, protection);
        }
    }

    fn protect_one(&mut self, path: &Path, protection: Protection) {
        if let Ok(metadata) = Metadata::of_target(path)
            && metadata.is_file()
            && metadata.links() > 1
        {
            let known = self.hard_links.entry(metadata.id()).or_insert(protection);
            *known = stricter(*known, protection);
        }
        let mut path = path.to_owned();
        for _ in 0..LINK_LIMIT {
            // A linked folder is only read-only, so that it can still be followed to other files.
            for link in path.ancestors().skip(1).filter(|folder| folder.is_symlink()) {
                self.insert(
                    &canonicalize_parent(link),
                    Protection { is_hidden: false, ..protection },
                );
            }
            path = canonicalize_parent(&path);
            self.insert(&path, protection);
            let Ok(target) = fs::read_link(&path) else { return };
            path.pop();
            path.push(target);
        }
    }

    fn insert(&mut self, path: &Path, protection: Protection) {
        let known = self.paths.entry(normalize(path)).or_insert(protection);
        *known = stricter(*known, protection);
    }

    fn protection_by_name(&self, path: &str) -> Option<Protection> {
        let (folder, name) = path.rsplit_once('/')?;
        // SQLite's own side files, the lock files of running processes, and copies such as
        // `runs.db.bak`.
        let after_store = self.store.as_ref().and_then(|store| path.strip_prefix(store));
        if after_store.is_some_and(|rest| rest.starts_with(['-', '.'])) {
            return Some(STORE);
        }
        match name {
            _ if is_dotenv(name) => Some(KEYS),
            // A remote's URL may have a token in it.
            "config" if path.contains("/.git/") => Some(KEYS),
            ".git" => Some(GIT),
            "team.toml" | LOCK_FILE => Some(TEAM),
            _ if name.ends_with(GRANTS_SUFFIX) => Some(TEAM),
            PRIVATE_FOLDER if folder.rsplit('/').next().is_some_and(is_workspace_name) => {
                Some(PRIVATE)
            }
            // A guest that could make a marker could take a folder out of the disk limit.
            _ if name == "node_modules"
                || MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(name)) =>
            {
                Some(GENERATED)
            }
            _ if folder == self.workspaces && is_workspace_name(name) => Some(OTHER_WORKSPACE),
            _ => None,
        }
    }

    fn protection_by_kind(&self, path: &Path, metadata: &Metadata) -> Option<Protection> {
        if !metadata.is_dir() {
            self.hard_links.get(&metadata.id()).copied()
        } else if MARKERS.iter().any(|marker| path.join(marker).exists()) {
            Some(GENERATED)
        } else {
            None
        }
    }

    /// The user chose this folder, so the rules that go by name alone do not apply above it.
    fn protection_of_root(&self) -> Option<Protection> {
        self.root.ancestors().map(normalize).find_map(|folder| match self.paths.get(&folder) {
            Some(protection) => Some(*protection),
            None if folder.ends_with("/.git") => Some(GIT),
            None => None,
        })
    }
}

impl FileRules for FolderRules {
    fn protection(&self, path: &Path, metadata: Option<&Metadata>) -> Option<Protection> {
        if path == self.root {
            return self.protection_of_root();
        }
        let by_kind = metadata.and_then(|metadata| self.protection_by_kind(path, metadata));
        let normalized = normalize(path);
        let by_path = self.paths.get(&normalized).copied();
        [by_path, self.protection_by_name(&normalized), by_kind]
            .into_iter()
            .flatten()
            .reduce(stricter)
    }

    fn protection_of_contents(&self, path: Option<&Path>, file: &File) -> Option<Protection> {
        if teams::is_team_file(path, file) { Some(TEAM) } else { None }
    }
}

/// The rules for a workspace that a host has made. It holds only what its run put there, and the
/// run's private folder.
pub(super) struct OwnWorkspaceRules {
    private_folder: String,
}

impl OwnWorkspaceRules {
    pub(super) fn new(root: &Path) -> Self {
        Self { private_folder: normalize(&root.join(PRIVATE_FOLDER)) }
    }
}

impl FileRules for OwnWorkspaceRules {
    fn protection(&self, path: &Path, _: Option<&Metadata>) -> Option<Protection> {
        if normalize(path) == self.private_folder { Some(PRIVATE) } else { None }
    }

    fn protection_of_contents(&self, _: Option<&Path>, _: &File) -> Option<Protection> {
        None
    }
}

/// `.env`, `.env.local`, `prod.env` and direnv's `.envrc`, but not the templates that projects
/// publish.
fn is_dotenv(name: &str) -> bool {
    match name.strip_prefix(".env") {
        Some(".example" | ".sample" | ".template") => false,
        Some(rest) if rest == "rc" || rest.starts_with(['.', '-', '_', '~']) => true,
        _ => name.ends_with(".env"),
    }
}

/// Returns the folder that a `.git` file names, as in a worktree.
fn git_folder(path: &Path) -> Option<PathBuf> {
    if !path.ends_with(".git") || !path.is_file() {
        return None;
    }
    let text = Files::Disk.text(path).ok()?;
    Some(path.parent()?.join(text.strip_prefix("gitdir:")?.trim()))
}

/// Makes a path's folder canonical, and leaves its last part as it is, even if that is a link.
fn canonicalize_parent(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let located = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => folder.canonicalize().map(|folder| folder.join(name)),
        _ => path.canonicalize(),
    };
    located.unwrap_or(path)
}

/// Returns one spelling for all the paths that some file systems treat as the same, by folding case
/// and Unicode forms.
fn normalize(path: &Path) -> String {
    let text = with_slashes(path);
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.to_uppercase().to_lowercase().nfd().collect()
    }
}
