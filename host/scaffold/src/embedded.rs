//! The files that `build.rs` embeds, and putting them on disk.

use std::{fs, path::Path};

use anyhow::{Context as _, Result};

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Each file's path below `folder`, and its text.
pub(crate) fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text))
    })
}

pub(crate) fn unpack(folder: &str, into: &Path) -> Result<()> {
    files(folder).try_for_each(|(path, text)| write(&into.join(path), text))
}

/// Leaves a file alone if it is right already, since Cargo rebuilds by the time of change.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents.as_ref()) {
        return Ok(());
    }
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
