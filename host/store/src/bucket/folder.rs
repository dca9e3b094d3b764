//! A workspace's folder on this machine, beside what the journal lists.
//!
//! A path has `/` between its parts. That of a folder also ends in one, and has an empty hash.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Component, Path, PathBuf},
};

use folkmoot_core::journal::FileHashes;
use tokio::task::spawn_blocking;
use walkdir::WalkDir;

/// The hash of each content, by its path.
pub(super) type Hashes = BTreeMap<String, String>;

pub(super) fn is_folder(path: &str) -> bool {
    path.ends_with('/')
}

pub(super) fn has_hash(version: &str, hash: &str) -> bool {
    version.split('-').next() == Some(hash)
}

/// Another script may delete a file at any time. Its own deposit follows, and sets the list right.
pub(super) fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Of files and folders. Links are left out.
pub(super) async fn hashes(folder: &Path) -> io::Result<Hashes> {
    let folder = folder.to_owned();
    let walk = move || {
        let mut hashes = Hashes::new();
        fs::create_dir_all(&folder)?;
        for entry in WalkDir::new(&folder).min_depth(1) {
            let Some(entry) = unless_gone(entry.map_err(Into::into))? else { continue };
            let parts = entry.path().strip_prefix(&folder).map_err(io::Error::other)?;
            let path = Vec::from_iter(parts.iter().map(|part| part.to_string_lossy())).join("/");
            if entry.file_type().is_dir() {
                hashes.insert(path + "/", String::new());
            } else if entry.file_type().is_file() {
                hashes.extend(unless_gone(hash(entry.path()))?.map(|hash| (path, hash)));
            }
        }
        Ok(hashes)
    };
    spawn_blocking(walk).await?
}

/// Removes what is gone or out of date, makes the folders, and gives the versions that are missing.
pub(super) async fn make_way(
    folder: &Path,
    files: FileHashes,
) -> io::Result<Vec<(PathBuf, String)>> {
    let folder = folder.to_owned();
    let make_way = move || {
        let mut missing = Vec::new();
        for (path, version) in files {
            let is_inside =
                Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
            if path.is_empty() || !is_inside {
                return Err(io::Error::other(format!(
                    "the journal names a file outside them: {path:?}"
                )));
            }
            let place = folder.join(path.trim_end_matches('/'));
            // A folder is listed before what is in it, so no link is ever followed.
            match (place.symlink_metadata().ok(), &version) {
                (Some(found), Some(_)) if found.is_dir() && is_folder(&path) => {}
                (Some(found), Some(version))
                    if found.is_file() && has_hash(version, &hash(&place)?) =>
                {
                    continue;
                }
                (Some(found), None) if found.is_dir() != is_folder(&path) => {}
                (Some(found), _) if found.is_dir() => fs::remove_dir_all(&place)?,
                (Some(_), _) => fs::remove_file(&place)?,
                (None, _) => {}
            }
            match version {
                Some(_) if is_folder(&path) => fs::create_dir_all(&place)?,
                Some(version) => {
                    place.parent().map_or(Ok(()), fs::create_dir_all)?;
                    missing.push((place, version));
                }
                None => {}
            }
        }
        Ok(missing)
    };
    spawn_blocking(make_way).await?
}

fn hash(file: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(file)?)?.finalize().to_hex()[..32].into())
}
