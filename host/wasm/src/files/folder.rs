//! A folder that a guest can see, and the paths in it.

use std::{
    ffi::OsString,
    fs::{self, Metadata},
    io, iter,
    os::unix::fs::MetadataExt as _,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use rustix::io::Errno;
use walkdir::WalkDir;
use wasmtime_wasi::FsPerms;

use super::{Policy, Protection, Rules};

/// As on Linux.
const LINK_LIMIT: usize = 40;
const PATH_LIMIT: usize = 4096;

pub(crate) struct Folder {
    /// Canonical.
    pub(crate) root: PathBuf,
    /// Where the guest sees it.
    pub(crate) guest: String,
    pub(crate) is_writable: bool,
    /// Whether it lasts only as long as its guest.
    pub(super) is_temporary: bool,
    policy: Option<Arc<dyn Policy>>,
    /// Made at first use, since that reads the folder.
    rules: OnceLock<Option<Box<dyn Rules>>>,
}

impl Folder {
    pub(crate) fn new(
        host: &Path,
        guest: &str,
        is_writable: bool,
        policy: Option<Arc<dyn Policy>>,
    ) -> io::Result<Self> {
        Ok(Self {
            root: host.canonicalize()?,
            guest: guest.into(),
            is_writable,
            is_temporary: false,
            policy,
            rules: OnceLock::new(),
        })
    }

    pub(crate) fn temporary(host: &Path, guest: &str) -> io::Result<Self> {
        Ok(Self { is_temporary: true, ..Self::new(host, guest, true, None)? })
    }

    pub(crate) fn permissions(&self) -> FsPerms {
        if self.is_writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly }
    }

    pub(super) fn rules(&self) -> Option<&dyn Rules> {
        let make = || self.policy.as_ref()?.rules(&self.root, self.is_writable);
        self.rules.get_or_init(make).as_deref()
    }

    /// Of this entry alone, whatever the folders above it have.
    pub(super) fn protection(&self, path: &Path, found: Option<&Metadata>) -> Option<Protection> {
        self.rules()?.protection(path, found)
    }

    /// Everything in it that is not protected. No link is followed.
    pub(crate) fn walk(&self) -> impl Iterator<Item = io::Result<(PathBuf, Metadata)>> {
        let mut entries = WalkDir::new(&self.root).min_depth(1).into_iter();
        iter::from_fn(move || {
            loop {
                let entry = entries.next()?.and_then(|entry| Ok((entry.metadata()?, entry)));
                match entry.map_err(io::Error::from) {
                    Ok((found, entry)) if self.protection(entry.path(), Some(&found)).is_none() => {
                        return Some(Ok((entry.into_path(), found)));
                    }
                    Ok((_, entry)) if entry.file_type().is_dir() => entries.skip_current_dir(),
                    Ok(_) => {}
                    // What we may not enter, a guest may not either; and another may be deleting.
                    Err(error)
                        if matches!(
                            error.kind(),
                            io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound
                        ) => {}
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }
}

/// A path in a [`Folder`], with no `..` and no link before its last part.
#[derive(Clone)]
pub(crate) struct Location {
    pub(super) folder: Arc<Folder>,
    pub(crate) path: PathBuf,
    /// What was there when the path was resolved.
    pub(super) found: Option<Metadata>,
}

impl Location {
    pub(super) fn root(folder: &Arc<Folder>) -> Self {
        Self { folder: Arc::clone(folder), path: folder.root.clone(), found: None }
    }

    /// Where a guest's path leads from this folder, and the links on the way.
    pub(super) fn resolve(&self, path: &str, follows: bool) -> io::Result<(Self, Vec<Self>)> {
        self.ensure_unmoved()?;
        let mut pending = steps(Path::new(path))?;
        let mut at = self.path.clone();
        let mut links = Vec::new();
        while let Some(step) = pending.pop() {
            if step == ".." {
                if at == self.path {
                    return Err(Errno::PERM.into());
                }
                at.pop();
                continue;
            }
            at.push(step);
            if pending.is_empty() && !(follows && at.is_symlink()) {
                break;
            }
            let found = at.symlink_metadata()?;
            if found.is_symlink() {
                if links.len() == LINK_LIMIT {
                    return Err(Errno::LOOP.into());
                }
                pending.extend(steps(&fs::read_link(&at)?)?);
                links.push(self.at(at.clone())?);
                at.pop();
            } else if !found.is_dir() {
                return Err(Errno::NOTDIR.into());
            }
        }
        Ok((self.at(at)?, links))
    }

    /// Another path in the same folder, which is known to be resolved.
    pub(super) fn at(&self, path: PathBuf) -> io::Result<Self> {
        let found = match path.symlink_metadata() {
            Ok(found) => Some(found),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        Ok(Self { folder: Arc::clone(&self.folder), path, found })
    }

    /// The strictest of its own and those of the folders above it.
    pub(super) fn protection(&self) -> Option<Protection> {
        let rules = self.folder.rules()?;
        self.path
            .ancestors()
            .take_while(|path| path.starts_with(&self.folder.root))
            .filter_map(|path| rules.protection(path, path.symlink_metadata().ok().as_ref()))
            .max_by_key(|protection| protection.is_hidden)
    }

    /// Whether its path leads to this file now.
    pub(super) fn holds(&self, file: &Metadata) -> bool {
        self.path.symlink_metadata().is_ok_and(|now| identity(&now) == identity(file))
    }

    /// The names in this folder, but for those that are hidden.
    pub(crate) fn entries(
        &self,
    ) -> io::Result<impl Iterator<Item = io::Result<(OsString, Metadata)>> + use<>> {
        self.ensure_unmoved()?;
        let folder = Arc::clone(&self.folder);
        Ok(fs::read_dir(&self.path)?.filter_map(move |entry| {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((found, entry)) => match folder.protection(&entry.path(), Some(&found)) {
                    Some(Protection { is_hidden: true, .. }) => None,
                    _ => Some(Ok((entry.file_name(), found))),
                },
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => Some(Err(error)),
            }
        }))
    }

    pub(super) fn guest_path(&self) -> PathBuf {
        let inside = self.path.strip_prefix(&self.folder.root).unwrap_or(Path::new(""));
        Path::new(&self.folder.guest).iter().chain(inside).collect()
    }

    /// Once an open folder is renamed, a check of its old path would say nothing about it.
    fn ensure_unmoved(&self) -> io::Result<()> {
        match &self.found {
            Some(found) if !self.holds(found) => Err(Errno::NOENT.into()),
            _ => Ok(()),
        }
    }
}

pub(super) fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// The parts of a relative path, last first.
fn steps(path: &Path) -> io::Result<Vec<OsString>> {
    if path.as_os_str().is_empty() {
        Err(Errno::NOENT.into())
    } else if path.as_os_str().len() > PATH_LIMIT {
        Err(Errno::NAMETOOLONG.into())
    } else if path.is_absolute() {
        Err(Errno::PERM.into())
    } else {
        let parts = path.components().rev().filter(|part| *part != Component::CurDir);
        Ok(parts.map(|part| part.as_os_str().into()).collect())
    }
}
