//! Detects changes in files by polling. Unlike the system's notifications, polling also works on
//! network and container mounts.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// The sizes and times of some files at one moment. Compare two to learn whether any has changed.
///
/// ```
/// use folkmoot_host::registry::FileVersions;
///
/// # let scratch = tempfile::tempdir()?;
/// # let folder = scratch.path().to_owned();
/// let watched = [folder.clone()];
/// let before = FileVersions::read(&watched);
/// std::fs::write(folder.join("shout.py"), "")?;
/// assert_ne!(FileVersions::read(&watched), before);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileVersions(BTreeMap<PathBuf, FileVersion>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct FileVersion {
    size: u64,
    modified: Option<SystemTime>,
    /// A copy may keep the original's time of modification, but it has its own time of creation.
    created: Option<SystemTime>,
}

impl FileVersions {
    /// Reads the versions of these files. A folder stands for the files directly in it, except for
    /// hidden ones.
    pub fn read(paths: &[PathBuf]) -> Self {
        let in_folders = paths.iter().flat_map(|path| visible_entries(path));
        let mut versions = BTreeMap::new();
        for path in in_folders.chain(paths.iter().cloned()) {
            if let Ok(file) = fs::metadata(&path)
                && file.is_file()
            {
                let version = FileVersion {
                    size: file.len(),
                    modified: file.modified().ok(),
                    created: file.created().ok(),
                };
                versions.insert(path, version);
            }
        }
        Self(versions)
    }

    /// Whether any file that is in both has another version in `later`.
    pub(super) fn is_any_modified_in(&self, later: &Self) -> bool {
        self.0.iter().any(|(path, version)| later.0.get(path).is_some_and(|new| new != version))
    }
}

/// Lists a folder without its hidden files. A folder that cannot be read counts as empty.
pub(super) fn visible_entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
}
