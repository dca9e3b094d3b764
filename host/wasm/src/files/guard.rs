//! Checks each of a guest's calls against the protections and the disk limit.
//!
//! A path is resolved here, and WASI is given the result. No guest can make or move a link, so that
//! result still means the same when WASI uses it, whatever other guests do meanwhile.

use std::{
    fs::{self, File, Metadata},
    io::{self, Write as _},
    os::unix::fs::{FileExt as _, MetadataExt as _},
    path::Path,
    sync::{Arc, Mutex},
};

use rustix::{
    fs::{OFlags, fcntl_getfl, fcntl_setfl},
    io::Errno,
};
use walkdir::WalkDir;

use super::{
    Fault, Folder, Location, Usage,
    quota::{Quota, Reservation, lock},
};

/// The most refusals that one guest is told the reasons for.
const REFUSAL_LIMIT: usize = 5;

/// One guest's folders. Its methods block.
pub(crate) struct Guard {
    folders: Vec<Arc<Folder>>,
    quota: Quota,
    refusals: Mutex<Vec<String>>,
}

/// How a file is to be opened.
#[derive(Clone, Copy)]
pub(crate) struct Opening {
    pub(crate) follows_link: bool,
    pub(crate) writes: bool,
    pub(crate) creates: bool,
}

/// A call that WASI may make. It is kept until that is done.
pub(crate) struct Permit {
    pub(crate) location: Location,
    /// What to give WASI in place of the guest's path.
    pub(crate) path: String,
    _reservation: Option<Reservation>,
}

impl Guard {
    pub(crate) fn new(folders: Vec<Arc<Folder>>, limit: Usage) -> Self {
        Self { quota: Quota::new(&folders, limit), folders, refusals: Mutex::default() }
    }

    /// In the order of its folders.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Location> {
        self.folders.iter().map(Location::root)
    }

    /// Why calls were refused, since an error number cannot say.
    pub(crate) fn refusals(&self) -> Vec<String> {
        lock(&self.refusals).clone()
    }

    pub(crate) fn open(&self, base: &Location, path: &str, how: Opening) -> Result<Permit, Fault> {
        let location = self.resolve(base, path, how.follows_link)?;
        if location.found.is_none() && !how.creates {
            return Err(Errno::NOENT.into());
        }
        if how.writes {
            self.check_change(&location)?;
        } else {
            self.check_read(&location)?;
        }
        self.check_kind(&location)?;
        let reservation = match &location.found {
            Some(found) if how.writes && found.is_file() && found.nlink() > 1 => {
                let reason = "it is a hard link, so another file would change with it";
                return Err(self.refuse(&location, "written", reason));
            }
            None => Some(self.quota.reserve_file()?),
            Some(_) => None,
        };
        Permit::new(base, path, location, reservation)
    }

    /// Called with each file that WASI has opened.
    pub(crate) fn note_open(&self, location: &Location, file: &Arc<File>) {
        if location.folder.is_writable {
            self.quota.note_open(file);
        }
    }

    pub(crate) fn create_folder(&self, base: &Location, path: &str) -> Result<Permit, Fault> {
        let location = self.resolve(base, path, false)?;
        if location.found.is_some() {
            return Err(Errno::EXIST.into());
        }
        self.check_change(&location)?;
        Permit::new(base, path, location, Some(self.quota.reserve_file()?))
    }

    pub(crate) fn remove(&self, base: &Location, path: &str) -> Result<Permit, Fault> {
        let location = self.resolve(base, path, false)?;
        self.check_change(&location)?;
        Permit::new(base, path, location, None)
    }

    pub(crate) fn set_times(
        &self,
        base: &Location,
        path: &str,
        follows_link: bool,
    ) -> Result<Permit, Fault> {
        let location = self.resolve(base, path, follows_link)?;
        self.check_change(&location)?;
        self.check_kind(&location)?;
        Permit::new(base, path, location, None)
    }

    /// A link could not lead a guest out, but it could mislead whoever opens the folder later.
    pub(crate) fn refuse_link(&self) -> Fault {
        self.tell("Links cannot be made. Copy the file instead.".into());
        Errno::PERM.into()
    }

    /// This is not left to WASI, so that nothing is written or measured between its checks and it.
    pub(crate) fn rename(
        &self,
        (old_base, old_path): (&Location, &str),
        (new_base, new_path): (&Location, &str),
    ) -> Result<(), Fault> {
        let _locked = self.quota.lock();
        let old = self.resolve(old_base, old_path, false)?;
        let new = self.resolve(new_base, new_path, false)?;
        if old.path == old_base.path || new.path == new_base.path {
            return Err(Errno::BUSY.into());
        }
        let is_folder = old.found.as_ref().ok_or(Errno::NOENT)?.is_dir();
        if !is_folder && (old_path.ends_with('/') || new_path.ends_with('/')) {
            return Err(Errno::NOTDIR.into());
        }
        self.check_move(&old, &new)?;
        if is_folder {
            for entry in WalkDir::new(&old.path).min_depth(1) {
                let path = entry.map_err(io::Error::from)?.into_path();
                let inside = path.strip_prefix(&old.path).map_err(io::Error::other)?;
                let moved = new.at(new.path.join(inside))?;
                self.check_move(&old.at(path)?, &moved)?;
            }
        }
        Ok(fs::rename(&old.path, &new.path)?)
    }

    /// Writes all of `bytes`, at the file's end if there is no offset. Gives the offset after them.
    pub(crate) fn write(
        &self,
        location: &Location,
        mut file: &File,
        offset: Option<u64>,
        bytes: &[u8],
    ) -> Result<u64, Fault> {
        if bytes.is_empty() {
            return Ok(offset.unwrap_or(file.metadata()?.len()));
        }
        let end = |length: u64| offset.unwrap_or(length).saturating_add(bytes.len() as u64);
        self.change(location, file, end, move || match offset {
            Some(offset) => file.write_all_at(bytes, offset),
            None => {
                // The system's own appending is safe beside other processes that append.
                let flags = fcntl_getfl(file)?;
                fcntl_setfl(file, flags | OFlags::APPEND)?;
                let written = file.write_all(bytes);
                fcntl_setfl(file, flags)?;
                written
            }
        })
    }

    pub(crate) fn resize(&self, location: &Location, file: &File, size: u64) -> Result<(), Fault> {
        self.change(location, file, |_| size, || file.set_len(size)).map(drop)
    }

    /// Refuses to let this be made, changed, moved or removed, if it is protected.
    pub(crate) fn check_change(&self, location: &Location) -> Result<(), Fault> {
        if !location.folder.is_writable {
            return Err(Errno::PERM.into());
        }
        if let Some(protection) = location.protection() {
            return Err(self.refuse(location, "changed", protection.reason));
        }
        self.check_contents(location, location)
    }

    /// `end` gives the length that the change needs, from the length before it.
    fn change(
        &self,
        location: &Location,
        file: &File,
        end: impl FnOnce(u64) -> u64,
        change: impl FnOnce() -> io::Result<()>,
    ) -> Result<u64, Fault> {
        if !location.folder.is_writable {
            return Err(Errno::PERM.into());
        }
        let mut locked = self.quota.lock();
        let before = file.metadata()?;
        let end = end(before.len());
        locked.charge(Usage { bytes: end.saturating_sub(before.len()), files: 0 })?;
        // Even a write that fails may have written a part.
        let changed = change();
        let protection = if location.holds(&before) {
            let rules = location.folder.rules();
            rules.and_then(|rules| rules.protection_of_contents(Some(&location.path), file))
        } else if before.nlink() > 0 {
            // It has been renamed, perhaps into another of the folders.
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

    fn resolve(&self, base: &Location, path: &str, follows_link: bool) -> Result<Location, Fault> {
        let (location, links) = base.resolve(path, follows_link)?;
        links.iter().try_for_each(|link| self.check_read(link))?;
        Ok(location)
    }

    fn check_read(&self, location: &Location) -> Result<(), Fault> {
        match location.protection() {
            Some(protection) if protection.is_hidden => {
                Err(self.refuse(location, "read", protection.reason))
            }
            _ => Ok(()),
        }
    }

    /// To open a named pipe or a device can block for ever, and no limit could end that.
    fn check_kind(&self, location: &Location) -> Result<(), Fault> {
        match &location.found {
            Some(found) if !(found.is_file() || found.is_dir() || found.is_symlink()) => {
                Err(self.refuse(location, "opened", "it is a pipe, a socket or a device"))
            }
            _ => Ok(()),
        }
    }

    fn check_move(&self, old: &Location, new: &Location) -> Result<(), Fault> {
        self.check_change(old)?;
        self.check_change(new)?;
        if old.found.as_ref().is_some_and(|found| !found.is_file() && !found.is_dir()) {
            return Err(self.refuse(old, "moved", "only plain files and folders can be"));
        }
        self.check_contents(old, new)
    }

    /// Refuses if what `source` holds would be protected at `location`.
    fn check_contents(&self, source: &Location, location: &Location) -> Result<(), Fault> {
        let Some(rules) = location.folder.rules() else { return Ok(()) };
        if !source.found.as_ref().is_some_and(Metadata::is_file) {
            return Ok(());
        }
        let file = match File::open(&source.path) {
            // Then the host could make nothing of its contents either.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(()),
            file => file?,
        };
        match rules.protection_of_contents(Some(&location.path), &file) {
            Some(protection) => Err(self.refuse(location, "changed", protection.reason)),
            None => Ok(()),
        }
    }

    fn refuse(&self, location: &Location, verb: &str, reason: &str) -> Fault {
        self.tell(format!("{} cannot be {verb}: {reason}.", location.guest_path().display()));
        Errno::ACCESS.into()
    }

    fn tell(&self, refusal: String) {
        let mut refusals = lock(&self.refusals);
        if refusals.len() < REFUSAL_LIMIT && !refusals.contains(&refusal) {
            refusals.push(refusal);
        }
    }
}

impl Permit {
    fn new(
        base: &Location,
        asked: &str,
        location: Location,
        reservation: Option<Reservation>,
    ) -> Result<Self, Fault> {
        let inside = location.path.strip_prefix(&base.path).ok().and_then(Path::to_str);
        let mut path = match inside.ok_or(Errno::ILSEQ)? {
            "" => ".".to_owned(),
            inside => inside.to_owned(),
        };
        // A final slash asks for a folder, so WASI refuses anything else. It cannot remove a folder
        // by such a path, though, and would follow a link.
        if asked.ends_with('/') && location.found.as_ref().is_none_or(Metadata::is_file) {
            path.push('/');
        }
        Ok(Self { location, path, _reservation: reservation })
    }
}
