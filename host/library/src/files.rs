//! Reads a team's files, from the disk or from memory, with a limit on their size.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read as _},
    path::{Path, PathBuf},
};

use folkmoot_core::types::text::decode;
use folkmoot_distribution::Kind;

use crate::error::FileError;

const MIB: u64 = 1 << 20;
pub(crate) const TEXT_LIMIT: u64 = 4 * MIB;
/// Compiling cannot be interrupted, so its input is bounded instead.
const COMPONENT_LIMIT: u64 = Kind::Component.size_limit();

pub(crate) enum Files {
    Disk,
    /// Only these files exist. They were translated from AutoGen's JSON, or stored with a run.
    Memory(BTreeMap<PathBuf, Vec<u8>>),
    /// These files, which a program has described, and otherwise those on the disk.
    Overlay(BTreeMap<PathBuf, Vec<u8>>),
}

impl Files {
    pub(crate) fn text(&self, path: &Path) -> Result<String, FileError> {
        decode(&self.bytes(path, TEXT_LIMIT)?).map_err(|error| FileError::new(path, error))
    }

    pub(crate) fn component(&self, path: &Path) -> Result<Vec<u8>, FileError> {
        self.bytes(path, COMPONENT_LIMIT)
    }

    pub(crate) fn bytes(&self, path: &Path, limit: u64) -> Result<Vec<u8>, FileError> {
        self.read(path, limit).map_err(|error| {
            if error.kind() == io::ErrorKind::NotFound && path.ends_with("team.toml") {
                let hint = "`folkmoot init DIR` writes a starter team";
                return FileError::new(path, error).with_hint(hint.to_owned());
            }
            FileError::new(path, error)
        })
    }

    /// The path of a team's file, given either that file or its folder.
    pub(crate) fn team_file_at(&self, path: PathBuf) -> PathBuf {
        let is_folder = match self {
            Self::Memory(files) => !files.contains_key(&path),
            Self::Disk | Self::Overlay(_) => path.is_dir(),
        };
        if is_folder { path.join("team.toml") } else { path }
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        match self {
            Self::Memory(files) => files.contains_key(path),
            Self::Overlay(files) => files.contains_key(path) || path.is_file(),
            Self::Disk => path.is_file(),
        }
    }

    /// The paths in a folder. A folder that does not exist counts as empty.
    pub(crate) fn list(&self, folder: &Path) -> Result<Vec<PathBuf>, FileError> {
        match self {
            Self::Memory(files) => {
                Ok(files.keys().filter(|path| path.parent() == Some(folder)).cloned().collect())
            }
            Self::Overlay(_) => Self::Disk.list(folder),
            Self::Disk if folder.is_dir() => fs::read_dir(folder)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(|error| FileError::new(folder, error)),
            Self::Disk => Ok(Vec::new()),
        }
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let too_large =
            || io::Error::other(format!("it is larger than the limit of {} MiB", limit / MIB));
        let mut bytes = Vec::new();
        match self {
            Self::Memory(files) => bytes.extend(files.get(path).ok_or(io::ErrorKind::NotFound)?),
            Self::Overlay(files) => match files.get(path) {
                Some(file) => bytes.extend(file),
                None => return Self::Disk.read(path, limit),
            },
            Self::Disk if fs::metadata(path)?.len() > limit => return Err(too_large()),
            // A pipe or a device has no length to check in advance.
            Self::Disk => _ = File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?,
        }
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    }
}
