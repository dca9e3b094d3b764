//! Tells a run that is going from one whose process has died.
//!
//! A process that owns runs holds a lock on one file beside the store, however many runs it has.
//! The system releases the lock when the process dies.

use std::{
    cell::OnceCell,
    collections::HashMap,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{Claim, Fault};
use crate::{custody::Holder, rows::UnstoredEnd};

/// Stands in place of a token while workers have a run.
pub(super) const WORKERS: &str = "workers";

/// Runs that this process has given up, and that the file still shows as its own. They stay here
/// for as long as it cannot be written, as when its disk is full.
#[derive(Clone, Default)]
pub(super) struct Abandoned(Arc<Mutex<HashMap<Claim, UnstoredEnd>>>);

impl Abandoned {
    pub(super) fn claims(&self) -> MutexGuard<'_, HashMap<Claim, UnstoredEnd>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Owner {
    /// `None` for a store in memory, which no other process can see.
    store: Option<PathBuf>,
    /// Taken with the first run.
    held: OnceCell<(String, Option<File>)>,
    abandoned: Abandoned,
}

impl Owner {
    pub(super) fn new(store: Option<&Path>, abandoned: Abandoned) -> Self {
        let resolved = store.map(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
        Self { store: resolved, held: OnceCell::new(), abandoned }
    }

    /// This process's token.
    pub(super) fn token(&self) -> Result<&str, Fault> {
        if let Some((token, _)) = self.held.get() {
            return Ok(token);
        }
        let lock = |path| File::create(path).and_then(|file| file.lock().map(|()| file));
        let token = format!("{:016x}", getrandom::u64().map_err(io::Error::other)?);
        let file = self.lock_path(&token).map(lock).transpose()?;
        Ok(&self.held.get_or_init(|| (token, file)).0)
    }

    pub(super) fn holder(&self, token: Option<&str>, claim: Claim) -> Result<Holder, Fault> {
        Ok(match token {
            Some(WORKERS) => Holder::Workers,
            Some(_) if self.abandoned.claims().contains_key(&claim) => Holder::Nobody,
            Some(token) if self.is_alive(token)? => Holder::Process,
            _ => Holder::Nobody,
        })
    }

    fn is_alive(&self, token: &str) -> Result<bool, Fault> {
        let Some(path) = self.lock_path(token) else { return Ok(true) };
        match File::open(&path).map(|file| file.try_lock_shared()) {
            Ok(Err(TryLockError::WouldBlock)) => Ok(true),
            Ok(Ok(())) => {
                // Only tidiness: a dead owner's file means the same as none.
                _ = fs::remove_file(path);
                Ok(false)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) | Ok(Err(TryLockError::Error(error))) => Err(error.into()),
        }
    }

    fn lock_path(&self, token: &str) -> Option<PathBuf> {
        let mut path = self.store.clone()?.into_os_string();
        // The token comes from the store, which is not trusted to name a path.
        path.push(format!(
            "-owner-{}",
            token.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
        ));
        Some(path.into())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(path) = self.held.get().and_then(|(token, _)| self.lock_path(token)) {
            _ = fs::remove_file(path);
        }
    }
}
