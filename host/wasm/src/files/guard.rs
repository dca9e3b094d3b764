//! Checks each of a guest's calls against the protections and the disk limit.
//!
//! Each path is resolved here, and WASI is given the result. No guest can create or move a link, so
//! the result still means the same when WASI uses it, whatever other guests do in between.

use std::{
    fs::{self, File},
    io,
    path::Path,
    sync::Arc,
};

use folkmoot_os::{Errno, Metadata, files::FileExt as _};
use parking_lot::Mutex;
use walkdir::WalkDir;

use super::{
    DiskUsage, Folder, GuardError, Location,
    quota::{Quota, Reservation},
};

/// The most refusals whose reasons are kept for one guest.
const REFUSAL_LIMIT: usize = 5;

/// Checks one guest's file operations. Its methods block.
#[derive(Debug)]
pub struct Guard {
    folders: Vec<Arc<Folder>>,
    quota: Quota,
    refusals: Mutex<Vec<String>>,
}

/// How a file is to be opened.
#[derive(Clone, Copy, Debug)]
pub struct OpenMode {
    /// Whether a link in the last part of the path is followed.
    pub follows_link: bool,
    /// Whether the file may be changed.
    pub writes: bool,
    /// Whether the file is created if it is missing.
    pub creates: bool,
}

/// Allows one WASI call. Keep it until the call is done, because it may reserve disk space.
#[derive(Debug)]
pub struct Permit {
    /// Where the guest's path leads.
    pub location: Location,
    /// The path to give WASI in place of the guest's.
    pub path: String,
    _reservation: Option<Reservation>,
}

impl Guard {
    /// Creates the guard for a guest that has these folders and this disk limit.
    pub fn new(folders: Vec<Arc<Folder>>, limit: DiskUsage) -> Self {
        Self { quota: Quota::new(&folders, limit), folders, refusals: Mutex::default() }
    }

    /// Returns the root of each folder, in order.
    pub fn roots(&self) -> impl Iterator<Item = Location> {
        self.folders.iter().map(Location::root)
    }

    /// Returns the reasons for refused calls. The guest itself only gets an error number.
    pub fn refusals(&self) -> Vec<String> {
        self.refusals.lock().clone()
    }

    /// Checks that `path`, relative to `base`, may be opened.
    pub fn open(&self, base: &Location, path: &str, mode: OpenMode) -> Result<Permit, GuardError> {
        let location = self.resolve(base, path, mode.follows_link)?;
        if location.metadata.is_none() && !mode.creates {
            return Err(Errno::NotFound.into());
        }
        if mode.writes {
            self.check_change(&location)?;
        } else {
            self.check_read(&location)?;
        }
        self.check_kind(&location)?;
        let reservation = match &location.metadata {
            Some(metadata) if mode.writes && metadata.is_file() && metadata.links() > 1 => {
                let reason = "it is a hard link, so another file would change with it";
                return Err(self.refuse(&location, "written", reason));
            }
            None => Some(self.quota.reserve_file()?),
            Some(_) => None,
        };
        Permit::new(base, path, location, reservation)
    }

    /// Call this with each file that WASI has opened, so that it still counts if it is deleted.
    pub fn track_open_file(&self, location: &Location, file: &Arc<File>) {
        if location.folder.is_writable {
            self.quota.track_open_file(file);
        }
    }

    /// Checks that a folder may be created.
    pub fn create_folder(&self, base: &Location, path: &str) -> Result<Permit, GuardError> {
        let location = self.resolve(base, path, false)?;
        if location.metadata.is_some() {
            return Err(Errno::AlreadyExists.into());
        }
        self.check_change(&location)?;
        Permit::new(base, path, location, Some(self.quota.reserve_file()?))
    }

    /// Checks that a file or a folder may be removed.
    pub fn remove(&self, base: &Location, path: &str) -> Result<Permit, GuardError> {
        let location = self.resolve(base, path, false)?;
        self.check_change(&location)?;
        Permit::new(base, path, location, None)
    }

    /// Checks that an entry's access and modification times may be set.
    pub fn set_times(
        &self,
        base: &Location,
        path: &str,
        follows_link: bool,
    ) -> Result<Permit, GuardError> {
        let location = self.resolve(base, path, follows_link)?;
        self.check_change(&location)?;
        self.check_kind(&location)?;
        Permit::new(base, path, location, None)
    }

    /// Returns the error for an attempt to create a link.
    ///
    /// A link could not lead a guest out of its folder, but it could mislead a program or a person
    /// that opens the folder later.
    pub fn refuse_link(&self) -> GuardError {
        self.record_refusal("Links cannot be made. Copy the file instead.".into());
        Errno::NotPermitted.into()
    }

    /// Renames a file or a folder. The guard does this itself, under the quota's lock, so that
    /// nothing is written or measured between the checks and the rename.
    pub fn rename(
        &self,
        old_base: &Location,
        old_path: &str,
        new_base: &Location,
        new_path: &str,
    ) -> Result<(), GuardError> {
        let _locked = self.quota.lock();
        let old = self.resolve(old_base, old_path, false)?;
        let new = self.resolve(new_base, new_path, false)?;
        if old.path == old_base.path || new.path == new_base.path {
            return Err(Errno::Busy.into());
        }
        let is_folder = old.metadata.as_ref().ok_or(Errno::NotFound)?.is_dir();
        if !is_folder && (old_path.ends_with('/') || new_path.ends_with('/')) {
            return Err(Errno::NotAFolder.into());
        }
        self.check_move(&old, &new)?;
        if is_folder {
            for entry in WalkDir::new(&old.path).min_depth(1) {
                let path = entry.map_err(io::Error::from)?.into_path();
                let inside = path.strip_prefix(&old.path).map_err(io::Error::other)?;
                let moved = new.with_path(new.path.join(inside))?;
                self.check_move(&old.with_path(path)?, &moved)?;
            }
        }
        Ok(fs::rename(&old.path, &new.path)?)
    }

    /// Writes all of `bytes`, or appends them if there is no offset. Returns the offset after them.
    pub fn write(
        &self,
        location: &Location,
        file: &File,
        offset: Option<u64>,
        bytes: &[u8],
    ) -> Result<u64, GuardError> {
        if bytes.is_empty() {
            return Ok(offset.unwrap_or(file.metadata()?.len()));
        }
        let end = |length: u64| offset.unwrap_or(length).saturating_add(bytes.len() as u64);
        self.change(location, file, end, move || match offset {
            Some(offset) => file.write_all_at(bytes, offset),
            None => file.append_all(bytes),
        })
    }

    /// Sets a file's length.
    pub fn resize(&self, location: &Location, file: &File, size: u64) -> Result<(), GuardError> {
        self.change(location, file, |_| size, || file.set_len(size)).map(drop)
    }

    /// Checks that an entry may be created, changed, moved or removed.
    pub fn check_change(&self, location: &Location) -> Result<(), GuardError> {
        if !location.folder.is_writable {
            return Err(Errno::NotPermitted.into());
        }
        if let Some(protection) = location.protection() {
            return Err(self.refuse(location, "changed", protection.reason));
        }
        self.check_contents(location, location)
    }

    /// Charges for a change, makes it, and empties the file if its new contents are protected.
    ///
    /// `end` computes the offset at which the change ends from the file's length before it.
    fn change(
        &self,
        location: &Location,
        file: &File,
        end: impl FnOnce(u64) -> u64,
        change: impl FnOnce() -> io::Result<()>,
    ) -> Result<u64, GuardError> {
        if !location.folder.is_writable {
            return Err(Errno::NotPermitted.into());
        }
        let mut locked = self.quota.lock();
        let before = Metadata::of_file(file)?;
        let end = end(before.len());
        locked.charge(DiskUsage { bytes: end.saturating_sub(before.len()), files: 0 })?;
        // Even a write that fails may have written a part.
        let changed = change();
        let protection = if location.leads_to(&before) {
            let rules = location.folder.rules();
            rules.and_then(|rules| rules.protection_of_contents(Some(&location.path), file))
        } else if before.links() > 0 {
            // The file has been renamed, perhaps into another of the folders.
            let writable = self.folders.iter().filter(|folder| folder.is_writable);
            writable
                .filter_map(|folder| folder.rules())
                .find_map(|rules| rules.protection_of_contents(None, file))
        } else {
            None
        };
        if let Some(protection) = protection {
            file.set_len(0)?;
            return Err(self.refuse(location, "written", protection.reason));
        }
        changed?;
        Ok(end)
    }

    fn resolve(
        &self,
        base: &Location,
        path: &str,
        follows_link: bool,
    ) -> Result<Location, GuardError> {
        let (location, links) = base.resolve(path, follows_link)?;
        links.iter().try_for_each(|link| self.check_read(link))?;
        Ok(location)
    }

    fn check_read(&self, location: &Location) -> Result<(), GuardError> {
        match location.protection() {
            Some(protection) if protection.is_hidden => {
                Err(self.refuse(location, "read", protection.reason))
            }
            _ => Ok(()),
        }
    }

    /// Opening a named pipe or a device can block for ever, and no limit could interrupt it.
    fn check_kind(&self, location: &Location) -> Result<(), GuardError> {
        match &location.metadata {
            Some(metadata)
                if !(metadata.is_file() || metadata.is_dir() || metadata.is_symlink()) =>
            {
                Err(self.refuse(location, "opened", "it is a pipe, a socket or a device"))
            }
            _ => Ok(()),
        }
    }

    fn check_move(&self, old: &Location, new: &Location) -> Result<(), GuardError> {
        self.check_change(old)?;
        self.check_change(new)?;
        if old.metadata.as_ref().is_some_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            return Err(self.refuse(old, "moved", "only plain files and folders can be"));
        }
        self.check_contents(old, new)
    }

    /// Fails if the contents of `source` would be protected at `location`.
    fn check_contents(&self, source: &Location, location: &Location) -> Result<(), GuardError> {
        let Some(rules) = location.folder.rules() else { return Ok(()) };
        if !source.metadata.as_ref().is_some_and(|metadata| metadata.is_file()) {
            return Ok(());
        }
        let file = match File::open(&source.path) {
            // The host could not load such a file as a team either.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(()),
            file => file?,
        };
        match rules.protection_of_contents(Some(&location.path), &file) {
            Some(protection) => Err(self.refuse(location, "changed", protection.reason)),
            None => Ok(()),
        }
    }

    fn refuse(&self, location: &Location, verb: &str, reason: &str) -> GuardError {
        self.record_refusal(format!("{} cannot be {verb}: {reason}.", location.guest_path()));
        Errno::AccessDenied.into()
    }

    fn record_refusal(&self, refusal: String) {
        let mut refusals = self.refusals.lock();
        if refusals.len() < REFUSAL_LIMIT && !refusals.contains(&refusal) {
            refusals.push(refusal);
        }
    }
}

impl Permit {
    fn new(
        base: &Location,
        requested: &str,
        location: Location,
        reservation: Option<Reservation>,
    ) -> Result<Self, GuardError> {
        let inside = location.path.strip_prefix(&base.path).ok().and_then(Path::to_str);
        let mut path = match inside.ok_or(Errno::InvalidName)? {
            "" => ".".to_owned(),
            inside => inside.to_owned(),
        };
        // A final slash asks for a folder, so WASI refuses anything else. The slash is dropped for
        // a folder or a link, because WASI could not remove that folder and would follow that link.
        if requested.ends_with('/')
            && location.metadata.as_ref().is_none_or(|metadata| metadata.is_file())
        {
            path.push('/');
        }
        Ok(Self { location, path, _reservation: reservation })
    }
}
