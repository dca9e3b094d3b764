//! Reads and writes the files that a command line names.

use std::{
    fs::{self, File},
    io::{self, Read, Write as _},
    path::Path,
};

use anyhow::{Context as _, bail};
use folkmoot_core::types::text::decode;
use folkmoot_os::files::private_file;

use crate::exit::UsageError;

const MAX_INPUT_BYTES: u64 = 16 << 20;

/// Reads a text file, or stdin for `-`. The result is the same whichever system saved the file.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    decode(&read_bytes(path)?).map_err(io::Error::other)
}

/// Reads a file, or stdin for `-`.
pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(io::Error::other("it is larger than the limit of 16 MiB"));
    }
    Ok(bytes)
}

pub(crate) struct NewFile<'a> {
    /// Its path inside the folder.
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
}

/// Writes files into a folder. If any of them exists already, none is written.
pub(crate) fn write_new(folder: &Path, files: &[NewFile]) -> anyhow::Result<()> {
    for file in files {
        let path = folder.join(file.name);
        if path.symlink_metadata().is_ok() {
            bail!(UsageError(format!(
                "{} exists already\nhint: name another folder",
                path.display()
            )));
        }
    }
    for file in files {
        let path = folder.join(file.name);
        create(&path, file).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn create(path: &Path, file: &NewFile) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    // A `.env` holds keys, so only its owner may read it.
    let created =
        if file.name == ".env" { private_file().open(path) } else { File::create_new(path) };
    created?.write_all(file.text.as_bytes())
}
