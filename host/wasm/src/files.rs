//! Limits what guests may do with files, beyond WASI's own rule that no path leads out of a folder.
//!
//! Scripts and components use different versions of WASI, and both go through one [`Guard`]. It
//! asks a [`FilePolicy`] which files are protected, and enforces the disk limit.

mod folder;
mod guard;
mod quota;

use std::{fmt::Debug, fs::File, io, path::Path};

use folkmoot_os::{Errno, Metadata};
use wasmtime_wasi::p2::FsError;

pub use folder::{Folder, Location};
pub use guard::{Guard, OpenMode, Permit};
pub use quota::{DiskFull, DiskUsage};

/// Says which of the host's files are protected from guests.
pub trait FilePolicy: Debug + Send + Sync {
    /// Returns the rules for one guest in one folder, or `None` if nothing there is protected. The
    /// folder's path is canonical. This may block.
    fn rules(&self, folder: &Path, is_writable: bool) -> Option<Box<dyn FileRules>>;
}

/// A [`FilePolicy`] as it applies in one folder. Only the last part of a path may be a link.
pub trait FileRules: Send + Sync {
    /// Returns the protection of this entry, which also covers everything under it. `metadata`
    /// describes the entry, if it exists.
    fn protection(&self, path: &Path, metadata: Option<&Metadata>) -> Option<Protection>;

    /// Returns the protection that a file has because of its contents. `path` is `None` if the file
    /// has been renamed since it was opened.
    fn protection_of_contents(&self, path: Option<&Path>, file: &File) -> Option<Protection>;
}

/// Keeps guests from creating, changing, moving or removing a file.
#[derive(Clone, Copy, Debug)]
pub struct Protection {
    /// Whether guests cannot read the file either.
    pub is_hidden: bool,
    /// The reason that a refusal gives.
    pub reason: &'static str,
}

/// Why a guest's file operation failed.
#[derive(Debug, thiserror::Error)]
pub enum GuardError {
    /// The guest receives this error and continues.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The disk limit was reached, which stops the guest.
    #[error(transparent)]
    DiskFull(#[from] DiskFull),
}

impl From<Errno> for GuardError {
    fn from(errno: Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl From<GuardError> for FsError {
    fn from(error: GuardError) -> Self {
        match error {
            GuardError::Io(error) => error.into(),
            GuardError::DiskFull(error) => Self::trap(error),
        }
    }
}

impl From<GuardError> for wasmtime_wasi::p1::types::Error {
    fn from(error: GuardError) -> Self {
        FsError::from(error).into()
    }
}
