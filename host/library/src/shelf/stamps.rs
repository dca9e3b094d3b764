//! Tells when files have changed. Polling also works on network and container mounts, where the
//! system reports no changes.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// Each file's size, and when it was changed and made. A copy may keep the time of change.
#[derive(Clone, Default, PartialEq)]
pub struct FileVersions(BTreeMap<PathBuf, (u64, Option<SystemTime>, Option<SystemTime>)>);

impl FileVersions {
    /// Of these files, and of the files in these folders.
    pub fn of(paths: &[PathBuf]) -> Self {
        let stamp = |path: PathBuf| {
            let file = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
            Some((path, (file.len(), file.modified().ok(), file.created().ok())))
        };
        Self(
            paths
                .iter()
                .flat_map(|path| entries(path))
                .chain(paths.iter().cloned())
                .filter_map(stamp)
                .collect(),
        )
    }

    /// Whether any file of these differs in those.
    pub(super) fn clash(&self, other: &Self) -> bool {
        self.0.iter().any(|(path, stamp)| other.0.get(path).is_some_and(|theirs| theirs != stamp))
    }
}

/// What is in a folder, but for what is hidden.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
}
