//! Reads the files that `build.rs` embeds, and writes them to disk.

use std::{fs, io, path::Path};

use anyhow::{Context as _, Result};

/// Where the SDK is unpacked, relative to a project's folder.
pub(crate) const SDK_FOLDER: &str = ".folkmoot/sdk";

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

pub(crate) struct EmbeddedFile {
    /// Relative to the folder that was listed.
    pub(crate) path: &'static str,
    pub(crate) text: &'static str,
}

/// Lists the embedded files under `folder`.
pub(crate) fn files(folder: &str) -> impl Iterator<Item = EmbeddedFile> {
    FILES.iter().filter_map(move |(path, text)| {
        let path = path.strip_prefix(folder)?.strip_prefix('/')?;
        Some(EmbeddedFile { path, text })
    })
}

/// Writes the embedded files under `folder` into a folder on disk.
pub(crate) fn unpack(folder: &str, into: &Path) -> Result<()> {
    files(folder).try_for_each(|file| write(&into.join(file.path), file.text))
}

/// Writes a file and creates its folder.
///
/// A file that already has these contents is left alone, since Cargo rebuilds by modification time.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let contents = contents.as_ref();
    if fs::read(path).is_ok_and(|existing| existing == contents) {
        return Ok(());
    }
    write_with_parents(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

fn write_with_parents(path: &Path, contents: &[u8]) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(path, contents)
}
