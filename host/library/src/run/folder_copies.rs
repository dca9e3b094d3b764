//! Keeps the earlier versions of a run's folder as copies, inside its private folder.
//!
//! A file that equals the one in the previous version is a hard link to that, and takes no space.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use folkmoot_core::journal::{FolderVersions, PRIVATE_FOLDER};
use folkmoot_os::files::{create_private_folder, symlink};
use tokio::task::spawn_blocking;
use walkdir::{DirEntry, WalkDir};

/// A larger folder is not kept, because copying it would hold up the turn.
const VERSION_LIMIT: u64 = 256 << 20;
/// The oldest versions are removed once a folder's copies take more space than this.
const TOTAL_LIMIT: u64 = 1 << 30;

pub(crate) struct FolderCopies;

/// Its folder is called `NUMBER-BYTES`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    number: u64,
    /// The size of the files that were copied for it, and not linked.
    bytes: u64,
}

#[async_trait]
impl FolderVersions for FolderCopies {
    async fn save(&self, folder: &Path) -> io::Result<String> {
        let folder = folder.to_owned();
        spawn_blocking(move || save(&folder, TOTAL_LIMIT)).await?
    }

    async fn restore(&self, folder: &Path, version: Option<&str>, to: &Path) -> io::Result<()> {
        let gone = || io::Error::other("they are not on this machine, or have been removed");
        let from = match version {
            // The name comes from the store, which is not trusted to choose a path.
            Some(name) => versions_of(folder).join(Version::parse(name).ok_or_else(gone)?.name()),
            None => folder.to_owned(),
        };
        if !from.exists() {
            // A run that has written nothing has no folder.
            return if version.is_some() { Err(gone()) } else { Ok(()) };
        }
        let to = to.to_owned();
        spawn_blocking(move || copy(&from, &list(&from)?, &to, None).map(drop)).await?
    }
}

impl Version {
    fn parse(name: &str) -> Option<Self> {
        let (number, bytes) = name.split_once('-')?;
        Some(Self { number: number.parse().ok()?, bytes: bytes.parse().ok()? })
    }

    fn name(self) -> String {
        format!("{}-{}", self.number, self.bytes)
    }
}

fn versions_of(folder: &Path) -> PathBuf {
    folder.join(PRIVATE_FOLDER).join("versions")
}

fn save(folder: &Path, total_limit: u64) -> io::Result<String> {
    let versions = versions_of(folder);
    // Versions hold scripts' variables, which are not redacted.
    create_private_folder(&versions)?;
    let versions = versions.canonicalize()?;
    let entries = list(folder)?;
    let sizes = entries.iter().map(|entry| Ok(entry.metadata()?.len()));
    if sizes.sum::<io::Result<u64>>()? > VERSION_LIMIT {
        return Err(io::ErrorKind::FileTooLarge.into());
    }

    let names =
        fs::read_dir(&versions)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut kept: Vec<_> = names.filter_map(|name| Version::parse(&name)).collect();
    kept.sort_unstable();
    let previous = kept.last().map(|version| versions.join(version.name()));
    let unfinished = tempfile::tempdir_in(&versions)?;
    let bytes = copy(folder, &entries, unfinished.path(), previous.as_deref())?;
    let new = Version { number: kept.last().map_or(1, |version| version.number + 1), bytes };
    fs::rename(unfinished.keep(), versions.join(new.name()))?;

    let mut total = new.bytes;
    for old in kept.iter().rev() {
        total += old.bytes;
        if total > total_limit {
            fs::remove_dir_all(versions.join(old.name()))?;
        }
    }
    Ok(new.name())
}

/// Lists all that is in a folder but its versions. Each folder comes before its contents.
fn list(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let versions = versions_of(folder);
    let walk = WalkDir::new(folder).min_depth(1).into_iter();
    Ok(walk.filter_entry(|entry| entry.path() != versions).collect::<Result<_, _>>()?)
}

/// Copies a folder's entries without following links, and returns how many bytes it has written.
fn copy(from: &Path, entries: &[DirEntry], to: &Path, previous: Option<&Path>) -> io::Result<u64> {
    fs::create_dir_all(to)?;
    let mut bytes = 0;
    for entry in entries {
        let name = entry.path().strip_prefix(from).map_err(io::Error::other)?;
        let target = to.join(name);
        if entry.file_type().is_dir() {
            fs::create_dir(&target)?;
            fs::set_permissions(&target, entry.metadata()?.permissions())?;
        } else if entry.file_type().is_symlink() {
            symlink(&fs::read_link(entry.path())?, &target)?;
        } else if let Some(earlier) = previous.map(|previous| previous.join(name))
            && is_same_file(entry, &earlier)?
        {
            fs::hard_link(earlier, &target)?;
        } else if entry.file_type().is_file() {
            bytes += fs::copy(entry.path(), &target)?;
        }
    }
    Ok(bytes)
}

/// This compares the contents, because a script can set a file's times.
fn is_same_file(entry: &DirEntry, earlier: &Path) -> io::Result<bool> {
    // A link anywhere in the earlier path could lead to a file that still changes.
    let is_direct = earlier.canonicalize().is_ok_and(|real| real == earlier);
    if !entry.file_type().is_file() || !is_direct || !earlier.is_file() {
        return Ok(false);
    }
    Ok(entry.metadata()?.len() == earlier.metadata()?.len()
        && hash(entry.path())? == hash(earlier)?)
}

fn hash(file: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(fs::File::open(file)?)?.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_version_comes_back_as_it_was() -> io::Result<()> {
        let root = tempfile::tempdir()?;
        let folder = root.path().join("run");
        fs::create_dir_all(folder.join("data"))?;
        fs::write(folder.join("data/same"), "same")?;
        fs::write(folder.join("edited"), "one")?;
        symlink("/etc/hostname".as_ref(), &folder.join("link"))?;
        let first = FolderCopies.save(&folder).await?;
        fs::write(folder.join("edited"), "two")?;
        let second = FolderCopies.save(&folder).await?;
        fs::write(folder.join("edited"), "now")?;
        assert_eq!([&first, &second], ["1-7", "2-3"], "only what has changed is copied again");

        for (version, text) in [(Some(&*first), "one"), (Some(&*second), "two"), (None, "now")] {
            let to = root.path().join(text);
            FolderCopies.restore(&folder, version, &to).await?;
            assert_eq!(fs::read_to_string(to.join("edited"))?, text);
            assert_eq!(fs::read_to_string(to.join("data/same"))?, "same");
            assert!(to.join("link").is_symlink() && !versions_of(&to).exists());
        }
        Ok(())
    }

    #[tokio::test]
    async fn the_oldest_versions_go_first_and_cannot_be_restored() -> io::Result<()> {
        let root = tempfile::tempdir()?;
        let folder = root.path().join("run");
        fs::create_dir(&folder)?;
        let mut names = Vec::new();
        for text in ["aaaa", "bbbb", "cccc"] {
            fs::write(folder.join("file"), text)?;
            names.push(save(&folder, 8)?);
        }
        let to = root.path().join("fork");
        assert!(FolderCopies.restore(&folder, Some(&names[0]), &to).await.is_err());
        assert!(FolderCopies.restore(&folder, Some("../.."), &to).await.is_err());
        FolderCopies.restore(&folder, Some(&names[1]), &to).await
    }
}
