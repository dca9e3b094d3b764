//! Reads files up to a limit, and replaces them in one step.

use std::{
    fs::{self, File},
    io::{self, Read as _, Write as _},
    path::Path,
};

use bytesize::ByteSize;
use folkmoot_core::types::text::decode;

use crate::error::{Error, Result};

/// The limit on a lock file, a manifest, a key or a signature.
pub(crate) const TEXT_LIMIT: u64 = bytesize::MIB;

pub(crate) fn too_large(limit: u64) -> Error {
    Error::new(format!("it is larger than the limit of {}", ByteSize(limit)))
}

pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::in_file(path, error))?;
    if bytes.len() as u64 > limit {
        return Err(Error::in_file(path, too_large(limit)));
    }
    Ok(bytes)
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(&read(path, TEXT_LIMIT)?).map_err(|error| Error::in_file(path, error))
}

/// Writes a file so that no reader sees half of it. A file that exists keeps its permissions, and a
/// link is followed.
///
/// # Errors
///
/// If it cannot be written. The file is then as it was.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        // `tempfile` would make a file that only its owner can read.
        let mut partial =
            tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Ok(metadata) = target.metadata() {
            partial.as_file().set_permissions(metadata.permissions())?;
        }
        partial.write_all(bytes)?;
        partial.as_file().sync_all()?;
        partial.persist(target)?;
        Ok(())
    };
    write().map_err(|error| Error::in_file(path, error))
}
