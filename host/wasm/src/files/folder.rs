//! A folder that a guest can see, and the paths in it.

use std::{
    ffi::OsString,
    fmt, fs, io, iter,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use folkmoot_os::{Errno, Metadata, names};
use walkdir::WalkDir;
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use super::{FilePolicy, FileRules, Protection};

/// These limits are the same as Linux's.
const LINK_LIMIT: usize = 40;
const PATH_LIMIT: usize = 4096;

/// A folder that one guest can see.
pub struct Folder {
    /// Its canonical path on this machine.
    pub(super) root: PathBuf,
    guest_path: String,
    pub(super) is_writable: bool,
    /// Whether it lasts only as long as its guest.
    pub(super) is_temporary: bool,
    policy: Option<Arc<dyn FilePolicy>>,
    /// The rules are made at first use, because making them reads the folder.
    rules: OnceLock<Option<Box<dyn FileRules>>>,
}

impl Folder {
    /// Describes the folder at `host_path`, which the guest will see at `guest_path`.
    pub fn new(
        host_path: &Path,
        guest_path: &str,
        is_writable: bool,
        policy: Option<Arc<dyn FilePolicy>>,
    ) -> io::Result<Self> {
        Ok(Self {
            root: host_path.canonicalize()?,
            guest_path: guest_path.into(),
            is_writable,
            is_temporary: false,
            policy,
            rules: OnceLock::new(),
        })
    }

    /// Describes a writable folder that lasts only as long as its guest.
    pub fn temporary(host_path: &Path, guest_path: &str) -> io::Result<Self> {
        Ok(Self { is_temporary: true, ..Self::new(host_path, guest_path, true, None)? })
    }

    /// Its canonical path on this machine.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path at which the guest sees it.
    pub fn guest_path(&self) -> &str {
        &self.guest_path
    }

    /// Opens the folder in a guest's WASI context.
    pub fn preopen(&self, wasi: &mut WasiCtxBuilder) -> wasmtime::Result<()> {
        let permissions = if self.is_writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        wasi.preopened_dir(&self.root, &self.guest_path, permissions)?;
        Ok(())
    }

    pub(super) fn rules(&self) -> Option<&dyn FileRules> {
        let make = || self.policy.as_ref()?.rules(&self.root, self.is_writable);
        self.rules.get_or_init(make).as_deref()
    }

    /// Returns this entry's own protection, ignoring that of the folders above it.
    pub(super) fn protection(
        &self,
        path: &Path,
        metadata: Option<&Metadata>,
    ) -> Option<Protection> {
        self.rules()?.protection(path, metadata)
    }

    /// Lists everything in the folder that is not protected. Links are not followed.
    pub fn walk(&self) -> impl Iterator<Item = io::Result<(PathBuf, Metadata)>> {
        let mut entries = WalkDir::new(&self.root).min_depth(1).into_iter();
        iter::from_fn(move || {
            loop {
                let entry = entries.next()?.map_err(io::Error::from);
                match entry.and_then(|entry| Ok((Metadata::of_entry(entry.path())?, entry))) {
                    Ok((metadata, entry))
                        if self.protection(entry.path(), Some(&metadata)).is_none() =>
                    {
                        return Some(Ok((entry.into_path(), metadata)));
                    }
                    Ok((_, entry)) if entry.file_type().is_dir() => entries.skip_current_dir(),
                    Ok(_) => {}
                    // A guest cannot enter a folder that the host cannot, and another guest may be
                    // deleting files.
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

impl fmt::Debug for Folder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Folder")
            .field("root", &self.root)
            .field("is_writable", &self.is_writable)
            .finish_non_exhaustive()
    }
}

/// A path in a [`Folder`], with no `..` and no link before its last part.
#[derive(Clone, Debug)]
pub struct Location {
    pub(super) folder: Arc<Folder>,
    pub(super) path: PathBuf,
    /// Describes the entry as it was when the path was resolved, if it existed.
    pub(super) metadata: Option<Metadata>,
}

impl Location {
    pub(super) fn root(folder: &Arc<Folder>) -> Self {
        Self { folder: Arc::clone(folder), path: folder.root.clone(), metadata: None }
    }

    /// The path on this machine.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the index of its folder among these, and its path in that folder. Returns `None` if
    /// it is in a temporary folder.
    pub fn place_among(&self, folders: &[Arc<Folder>]) -> Option<(usize, &Path)> {
        let is_own = |folder| Arc::ptr_eq(folder, &self.folder) && !self.folder.is_temporary;
        Some((folders.iter().position(is_own)?, self.path.strip_prefix(&self.folder.root).ok()?))
    }

    /// Returns where a guest's path leads from this folder, and the links that it passes through.
    pub(super) fn resolve(&self, path: &str, follows_link: bool) -> io::Result<(Self, Vec<Self>)> {
        self.ensure_unmoved()?;
        let mut pending = parts(Path::new(path))?;
        let mut current = self.path.clone();
        let mut links = Vec::new();
        while let Some(part) = pending.pop() {
            if part == ".." {
                if current == self.path {
                    return Err(Errno::NotPermitted.into());
                }
                current.pop();
                continue;
            }
            current.push(part);
            if pending.is_empty() && !(follows_link && current.is_symlink()) {
                break;
            }
            let metadata = current.symlink_metadata()?;
            if metadata.is_symlink() {
                if links.len() == LINK_LIMIT {
                    return Err(Errno::LinkLoop.into());
                }
                pending.extend(parts(&fs::read_link(&current)?)?);
                links.push(self.with_path(current.clone())?);
                current.pop();
            } else if !metadata.is_dir() {
                return Err(Errno::NotAFolder.into());
            }
        }
        Ok((self.with_path(current)?, links))
    }

    /// Returns the location of another path in the same folder. The path must already be resolved.
    pub(super) fn with_path(&self, path: PathBuf) -> io::Result<Self> {
        let metadata = match Metadata::of_entry(&path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        Ok(Self { folder: Arc::clone(&self.folder), path, metadata })
    }

    /// Returns the strictest protection of this entry and the folders above it.
    pub(super) fn protection(&self) -> Option<Protection> {
        let rules = self.folder.rules()?;
        self.path
            .ancestors()
            .take_while(|path| path.starts_with(&self.folder.root))
            .filter_map(|path| rules.protection(path, Metadata::of_entry(path).ok().as_ref()))
            .max_by_key(|protection| protection.is_hidden)
    }

    /// Whether the path still leads to this file.
    pub fn leads_to(&self, file: &Metadata) -> bool {
        Metadata::of_entry(&self.path).is_ok_and(|now| now.id() == file.id())
    }

    /// Lists the entries in this folder, except for those that are hidden.
    pub fn entries(
        &self,
    ) -> io::Result<impl Iterator<Item = io::Result<(OsString, Metadata)>> + use<>> {
        self.ensure_unmoved()?;
        let folder = Arc::clone(&self.folder);
        Ok(fs::read_dir(&self.path)?.filter_map(move |entry| {
            match entry.and_then(|entry| Ok((Metadata::of_entry(&entry.path())?, entry))) {
                Ok((metadata, entry)) => match folder.protection(&entry.path(), Some(&metadata)) {
                    Some(Protection { is_hidden: true, .. }) => None,
                    _ => Some(Ok((entry.file_name(), metadata))),
                },
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => Some(Err(error)),
            }
        }))
    }

    pub(super) fn guest_path(&self) -> String {
        let inside = self.path.strip_prefix(&self.folder.root).unwrap_or(Path::new(""));
        let path = PathBuf::from_iter(Path::new(&self.folder.guest_path).iter().chain(inside));
        names::with_slashes(&path).into()
    }

    /// Fails if this open folder has been renamed, because checks of its old path no longer apply.
    fn ensure_unmoved(&self) -> io::Result<()> {
        match &self.metadata {
            Some(metadata) if !self.leads_to(metadata) => Err(Errno::NotFound.into()),
            _ => Ok(()),
        }
    }
}

/// Returns the parts of a relative path in reverse order.
fn parts(path: &Path) -> io::Result<Vec<OsString>> {
    if path.as_os_str().is_empty() {
        return Err(Errno::NotFound.into());
    }
    if path.as_os_str().len() > PATH_LIMIT {
        return Err(Errno::NameTooLong.into());
    }
    let mut parts = Vec::new();
    for part in path.components().rev() {
        match part {
            Component::CurDir => {}
            Component::Prefix(_) | Component::RootDir => return Err(Errno::NotPermitted.into()),
            Component::Normal(name) if names::is_alias(&name.to_string_lossy()) => {
                return Err(Errno::NotPermitted.into());
            }
            Component::Normal(_) | Component::ParentDir => parts.push(part.as_os_str().into()),
        }
    }
    Ok(parts)
}
