//! Compares a workspace's local folder with the files that the journal lists.
//!
//! A listed path has `/` between its parts. A folder's path also ends in `/`, and its hash is empty.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Component, Path, PathBuf},
};

use folkmoot_core::journal::FileHashes;
use tokio::task::spawn_blocking;
use walkdir::WalkDir;

/// A file that must be downloaded.
pub(super) struct MissingFile {
    pub(super) path: PathBuf,
    pub(super) version: String,
}

/// Prepares a folder for a download: removes what is deleted or out of date, and creates the
/// subfolders. Returns the files that are then missing.
pub(super) async fn prepare(folder: &Path, files: FileHashes) -> io::Result<Vec<MissingFile>> {
    let folder = folder.to_owned();
    spawn_blocking(move || {
        let mut missing = Vec::new();
        // A folder is listed before its contents, so no link is ever followed.
        for (listed, version) in files {
            missing.extend(prepare_path(&folder, &listed, version)?);
        }
        Ok(missing)
    })
    .await?
}

fn prepare_path(
    folder: &Path,
    listed: &str,
    version: Option<String>,
) -> io::Result<Option<MissingFile>> {
    let is_inside = Path::new(listed).components().all(|part| matches!(part, Component::Normal(_)));
    if listed.is_empty() || !is_inside {
        let message = format!("the journal names a file outside them: {listed:?}");
        return Err(io::Error::other(message));
    }
    let path = folder.join(listed.trim_end_matches('/'));
    if let Ok(found) = path.symlink_metadata() {
        let should_keep = match &version {
            Some(_) if found.is_dir() => is_folder(listed),
            Some(version) => found.is_file() && has_hash(version, &hash_file(&path)?),
            // A folder may have replaced the deleted file, or a file the deleted folder.
            None => found.is_dir() != is_folder(listed),
        };
        if should_keep {
            return Ok(None);
        }
        if found.is_dir() {
            fs::remove_dir_all(&path)?;
        } else {
            fs::remove_file(&path)?;
        }
    }

    let Some(version) = version else { return Ok(None) };
    if is_folder(listed) {
        fs::create_dir_all(&path)?;
        return Ok(None);
    }
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    Ok(Some(MissingFile { path, version }))
}

/// Returns the hash of each file and subfolder, by its path. Links are left out.
pub(super) async fn hashes(folder: &Path) -> io::Result<BTreeMap<String, String>> {
    let folder = folder.to_owned();
    spawn_blocking(move || {
        let mut hashes = BTreeMap::new();
        fs::create_dir_all(&folder)?;
        for entry in WalkDir::new(&folder).min_depth(1) {
            let Some(entry) = ignore_not_found(entry.map_err(Into::into))? else { continue };
            let parts = entry.path().strip_prefix(&folder).map_err(io::Error::other)?;
            let path = Vec::from_iter(parts.iter().map(|part| part.to_string_lossy())).join("/");
            if entry.file_type().is_dir() {
                hashes.insert(path + "/", String::new());
            } else if entry.file_type().is_file()
                && let Some(hash) = ignore_not_found(hash_file(entry.path()))?
            {
                hashes.insert(path, hash);
            }
        }
        Ok(hashes)
    })
    .await?
}

pub(super) fn is_folder(path: &str) -> bool {
    path.ends_with('/')
}

pub(super) fn has_hash(version: &str, hash: &str) -> bool {
    version.split('-').next() == Some(hash)
}

/// Another script may delete a file at any time. The upload after that script corrects the list.
pub(super) fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn hash_file(path: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_hex()[..32].into())
}
