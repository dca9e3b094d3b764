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

/// Unpacks a language's SDK. Another version of it is removed first, since its files may have other
/// names, and would then be compiled too.
pub(crate) fn unpack_sdk(language: &str, into: &Path) -> Result<()> {
    let folder = format!("sdk/{language}");
    let is_current =
        files(&folder).all(|file| has_contents(&into.join(file.path), file.text.as_bytes()));
    if !is_current && into.exists() {
        fs::remove_dir_all(into).with_context(|| format!("cannot remove {}", into.display()))?;
    }
    unpack(&folder, into)
}

/// Writes a file and creates its folder.
///
/// A file that already has these contents is left alone, since Cargo rebuilds by modification time.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let contents = contents.as_ref();
    if has_contents(path, contents) {
        return Ok(());
    }
    write_with_parents(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

fn has_contents(path: &Path, contents: &[u8]) -> bool {
    fs::read(path).is_ok_and(|existing| existing == contents)
}

fn write_with_parents(path: &Path, contents: &[u8]) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(path, contents)
}
