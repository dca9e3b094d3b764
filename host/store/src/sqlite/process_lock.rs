//! Tells a run that is running from one whose process has died.
//!
//! A process that owns runs locks one file beside the store, however many runs it has, and writes
//! that file's token in each run's `owner` column. The system releases the lock when the process dies.

use std::{
    cell::OnceCell,
    collections::HashMap,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::error::DbError;
use crate::{
    lease::{Lease, LeaseHolder},
    rows::UnstoredEnd,
};

/// The `owner` of a run while workers have it.
pub(super) const WORKERS: &str = "workers";

/// The leases that this process has released, and that the database still shows as held. They stay
/// here for as long as the file cannot be written, for example because its disk is full.
pub(super) type PendingReleases = Arc<Mutex<HashMap<Lease, UnstoredEnd>>>;

pub(super) struct ProcessLock {
    /// `None` for a store in memory, which no other process can see.
    store_path: Option<PathBuf>,
    /// The lock is taken when the process first owns a run.
    held: OnceCell<HeldLock>,
    pending_releases: PendingReleases,
}

struct HeldLock {
    token: String,
    /// The lock lasts while this file is open.
    _file: Option<File>,
}

impl ProcessLock {
    pub(super) fn new(store_path: Option<&Path>, pending_releases: PendingReleases) -> Self {
        let store_path = store_path.map(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
        Self { store_path, held: OnceCell::new(), pending_releases }
    }

    /// Returns this process's token, after taking the lock if it is not held yet.
    pub(super) fn token(&self) -> Result<&str, DbError> {
        if let Some(held) = self.held.get() {
            return Ok(&held.token);
        }
        let token = format!("{:016x}", getrandom::u64().map_err(io::Error::other)?);
        let file = self.lock_path(&token).map(create_locked).transpose()?;
        Ok(&self.held.get_or_init(|| HeldLock { token, _file: file }).token)
    }

    /// Returns who holds a lease, given the run's `owner` column.
    pub(super) fn holder(&self, owner: Option<&str>, lease: Lease) -> Result<LeaseHolder, DbError> {
        Ok(match owner {
            Some(WORKERS) => LeaseHolder::Workers,
            Some(_) if self.pending_releases.lock().contains_key(&lease) => LeaseHolder::Nobody,
            Some(token) if self.is_alive(token)? => LeaseHolder::Process,
            _ => LeaseHolder::Nobody,
        })
    }

    fn is_alive(&self, token: &str) -> Result<bool, DbError> {
        let Some(path) = self.lock_path(token) else { return Ok(true) };
        let file = match File::open(&path) {
            Ok(file) => file,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(error.into()),
        };
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error.into()),
            Ok(()) => {
                drop(file);
                // This only tidies up, since an unlocked file means the same as no file.
                _ = fs::remove_file(path);
                Ok(false)
            }
        }
    }

    fn lock_path(&self, token: &str) -> Option<PathBuf> {
        // The token comes from the database, which is not trusted to name a path.
        let token = token.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let mut path = self.store_path.clone()?.into_os_string();
        path.push(format!("-owner-{token}"));
        Some(path.into())
    }
}

impl Drop for ProcessLock {
    fn drop(&mut self) {
        if let Some(held) = self.held.get()
            && let Some(path) = self.lock_path(&held.token)
        {
            _ = fs::remove_file(path);
        }
    }
}

fn create_locked(path: PathBuf) -> io::Result<File> {
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}
