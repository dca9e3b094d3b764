//! Which paths are protected in one folder.

use std::{
    collections::HashMap,
    fs::{self, File, Metadata},
    os::unix::fs::MetadataExt as _,
    path::{Path, PathBuf},
};

use folkmoot_wasm::{Protection, Rules};
use unicode_normalization::UnicodeNormalization as _;
use walkdir::WalkDir;

use super::{GENERATED, GIT, KEYS, OTHER_WORKSPACE, PLUGINS, STORE, TEAM, stricter, teams};
use crate::{files::Files, host::is_workspace_name};

/// A folder with one of these is a Python environment, or a cache such as Cargo's `target`.
const MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
/// The most links that are followed from one path.
const LINK_LIMIT: usize = 40;

/// The paths that are kept as strings have been through [`fold`].
pub(super) struct FolderRules {
    root: PathBuf,
    store: Option<String>,
    workspaces: String,
    paths: HashMap<String, Protection>,
    /// Protected files that have other names as well, by device and inode.
    hard_links: HashMap<(u64, u64), Protection>,
}

impl FolderRules {
    pub(super) fn new(root: &Path, store: Option<&Path>, workspaces: &Path) -> Self {
        let resolve = |path: &Path| fold(&path.canonicalize().unwrap_or_else(|_| locate(path)));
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

    /// Protects a path, whatever it is a link to, and the links that lead to it.
    pub(super) fn protect(&mut self, path: &Path, protection: Protection) {
        self.protect_one(path, protection);
        // Each plugin in a folder may be a link to a file elsewhere.
        if protection.reason == PLUGINS.reason {
            for plugin in Files::Disk.list(path).unwrap_or_default() {
                self.protect_one(&plugin, protection);
            }
        }
    }

    /// Finds the teams whose folders this one is in.
    pub(super) fn search_above(&mut self) {
        for folder in self.root.clone().ancestors() {
            self.protect_team(&folder.join("team.toml"));
        }
    }

    /// Finds the teams in the folder, and where its protected links lead.
    pub(super) fn search_inside(&mut self) {
        let mut entries = WalkDir::new(&self.root).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let path = entry.path();
            if let Some(protection) = self.protection(path, entry.metadata().ok().as_ref()) {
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
        if let Ok(found) = path.metadata()
            && found.is_file()
            && found.nlink() > 1
        {
            let known = self.hard_links.entry((found.dev(), found.ino())).or_insert(protection);
            *known = stricter(*known, protection);
        }
        let mut path = path.to_owned();
        for _ in 0..LINK_LIMIT {
            // Such a link may still be followed to other files.
            for link in path.ancestors().skip(1).filter(|folder| folder.is_symlink()) {
                self.insert(&locate(link), Protection { is_hidden: false, ..protection });
            }
            path = locate(&path);
            self.insert(&path, protection);
            let Ok(target) = fs::read_link(&path) else { return };
            path.pop();
            path.push(target);
        }
    }

    fn insert(&mut self, path: &Path, protection: Protection) {
        let known = self.paths.entry(fold(path)).or_insert(protection);
        *known = stricter(*known, protection);
    }

    fn protection_by_name(&self, path: &str) -> Option<Protection> {
        let (folder, name) = path.rsplit_once('/')?;
        // SQLite's own side files, the owners' locks, and copies such as `runs.db.bak`.
        let after_store = self.store.as_ref().and_then(|store| path.strip_prefix(store));
        if after_store.is_some_and(|rest| rest.starts_with(['-', '.'])) {
            return Some(STORE);
        }
        match name {
            _ if is_dotenv(name) => Some(KEYS),
            // A remote's URL may have a token in it.
            "config" if path.contains("/.git/") => Some(KEYS),
            ".git" => Some(GIT),
            "team.toml" => Some(TEAM),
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

    /// The user chose this folder, so the rules that go by name alone do not apply above it.
    fn protection_of_root(&self) -> Option<Protection> {
        self.root.ancestors().map(fold).find_map(|folder| {
            let known = self.paths.get(&folder).copied();
            known.or(folder.ends_with("/.git").then_some(GIT))
        })
    }
}

impl Rules for FolderRules {
    fn protection(&self, path: &Path, found: Option<&Metadata>) -> Option<Protection> {
        if path == self.root {
            return self.protection_of_root();
        }
        let by_kind = found.and_then(|found| {
            if found.is_dir() {
                MARKERS.iter().any(|marker| path.join(marker).exists()).then_some(GENERATED)
            } else {
                self.hard_links.get(&(found.dev(), found.ino())).copied()
            }
        });
        let folded = fold(path);
        let by_path = self.paths.get(&folded).copied();
        [by_path, self.protection_by_name(&folded), by_kind].into_iter().flatten().reduce(stricter)
    }

    fn protection_of_contents(&self, path: Option<&Path>, file: &File) -> Option<Protection> {
        teams::is_team_file(path, file).then_some(TEAM)
    }
}

/// `.env`, `.env.local`, `prod.env` and direnv's file, but not the blank ones that projects publish.
fn is_dotenv(name: &str) -> bool {
    match name.strip_prefix(".env") {
        Some(".example" | ".sample" | ".template") => false,
        Some(rest) if rest == "rc" || rest.starts_with(['.', '-', '_', '~']) => true,
        _ => name.ends_with(".env"),
    }
}

/// The folder that a `.git` file names, as in a worktree.
fn git_folder(path: &Path) -> Option<PathBuf> {
    if !path.ends_with(".git") || !path.is_file() {
        return None;
    }
    let text = Files::Disk.text(path).ok()?;
    Some(path.parent()?.join(text.strip_prefix("gitdir:")?.trim()))
}

/// The path with its folder made canonical, and its last part as it is.
fn locate(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let located = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => folder.canonicalize().map(|folder| folder.join(name)),
        _ => path.canonicalize(),
    };
    located.unwrap_or(path)
}

/// One spelling for all that some file systems take for the same path.
fn fold(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.to_uppercase().to_lowercase().nfd().collect()
    }
}
