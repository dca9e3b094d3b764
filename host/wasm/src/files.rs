//! What guests may do with files, beyond WASI's own rule that no path leads out of a folder.
//!
//! Scripts (`sandbox/files.rs`) and components (`component.rs`) both go through one [`Guard`].

pub(crate) mod component;
mod folder;
mod guard;
mod quota;

use std::{
    fmt::Debug,
    fs::{File, Metadata},
    io,
    path::Path,
};

use wasmtime_wasi::p2::FsError;

pub(crate) use folder::{Folder, Location};
pub(crate) use guard::{Guard, Opening};
pub(crate) use quota::{DiskFull, Usage};

/// Says which of the host's files guests are kept from.
pub trait Policy: Debug + Send + Sync {
    /// The rules for one guest in a folder, whose path is canonical. This may block.
    fn rules(&self, folder: &Path, is_writable: bool) -> Option<Box<dyn Rules>>;
}

/// A [`Policy`] in one folder. Only the last part of a path may be a link.
pub trait Rules: Send + Sync {
    /// The protection of this entry and of all under it. `found` is what is there now.
    fn protection(&self, path: &Path, found: Option<&Metadata>) -> Option<Protection>;

    /// The protection that a file has because of what it holds. Its path is unknown if it has been
    /// renamed since it was opened.
    fn protection_of_contents(&self, path: Option<&Path>, file: &File) -> Option<Protection>;
}

/// Keeps guests from making, changing, moving or removing a file.
#[derive(Clone, Copy, Debug)]
pub struct Protection {
    /// Whether they cannot read it either.
    pub is_hidden: bool,
    /// What they are told.
    pub reason: &'static str,
}

/// Why a call was not made.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// The guest is given this error.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The guest is stopped.
    #[error(transparent)]
    Full(#[from] DiskFull),
}

impl From<rustix::io::Errno> for Fault {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl From<Fault> for FsError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Io(error) => error.into(),
            Fault::Full(full) => Self::trap(full),
        }
    }
}
