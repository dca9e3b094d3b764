//! Where a team's files are read from.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read as _},
    path::{Path, PathBuf},
};

use folkmoot_core::types::text::decode;

use crate::FileError;

const MIB: u64 = 1 << 20;
pub(crate) const TEXT_LIMIT: u64 = 4 * MIB;
/// Compiling cannot be interrupted, so its input is bounded instead.
const COMPONENT_LIMIT: u64 = 256 * MIB;

pub(crate) enum Files {
    Disk,
    /// These and no others: a translation, or what a run recorded.
    Memory(BTreeMap<PathBuf, Vec<u8>>),
}

impl Files {
    pub(crate) fn text(&self, path: &Path) -> Result<String, FileError> {
        decode(&self.bytes(path, TEXT_LIMIT)?).map_err(|fault| FileError::new(path, fault))
    }

    pub(crate) fn component(&self, path: &Path) -> Result<Vec<u8>, FileError> {
        self.bytes(path, COMPONENT_LIMIT)
    }

    pub(crate) fn bytes(&self, path: &Path, limit: u64) -> Result<Vec<u8>, FileError> {
        let too_large =
            || io::Error::other(format!("it is larger than the limit of {} MiB", limit / MIB));
        let read = || {
            let mut bytes = Vec::new();
            match self {
                Self::Memory(files) => {
                    bytes.extend(files.get(path).ok_or(io::ErrorKind::NotFound)?)
                }
                Self::Disk if fs::metadata(path)?.len() > limit => return Err(too_large()),
                Self::Disk => _ = File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?,
            }
            if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
        };
        read().map_err(|error| {
            let is_team = error.kind() == io::ErrorKind::NotFound && path.ends_with("team.toml");
            FileError::new(path, error)
                .with_hint(is_team.then(|| "`folkmoot init DIR` writes a starter team".into()))
        })
    }

    /// A team's file, given that or its folder.
    pub(crate) fn team_at(&self, path: PathBuf) -> PathBuf {
        let is_folder = match self {
            Self::Memory(files) => !files.contains_key(&path),
            Self::Disk => path.is_dir(),
        };
        if is_folder { path.join("team.toml") } else { path }
    }

    /// A folder that does not exist is an empty one.
    pub(crate) fn list(&self, folder: &Path) -> Result<Vec<PathBuf>, FileError> {
        let read =
            || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>();
        match self {
            Self::Memory(files) => {
                Ok(files.keys().filter(|path| path.parent() == Some(folder)).cloned().collect())
            }
            Self::Disk if folder.is_dir() => read().map_err(|error| FileError::new(folder, error)),
            Self::Disk => Ok(Vec::new()),
        }
    }
}
