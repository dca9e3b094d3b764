//! Lists a folder for a script. WASI's own function reads the whole folder again for each buffer
//! that it fills, which takes quadratic time.

use std::{
    ffi::OsString,
    fs::Metadata,
    hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher},
    io,
    iter::Peekable,
    os::unix::fs::MetadataExt as _,
};

use wasmtime_wasi::p1::types::Filetype;

use crate::files::Location;

type Entries = Box<dyn Iterator<Item = io::Result<(OsString, Metadata)>> + Send>;

/// A folder that is being read.
pub(super) struct Listing {
    entries: Peekable<Entries>,
    /// How many entries have been given whole. This is WASI's cookie.
    pub(super) position: u64,
}

impl Listing {
    pub(super) fn new(folder: &Location, position: u64) -> io::Result<Self> {
        let own = folder.path.metadata()?;
        // As in WASI's own, `..` tells nothing of the folder above.
        let dots = [".", ".."].map(|name| Ok((name.into(), own.clone())));
        let skipped = position.try_into().unwrap_or(usize::MAX);
        let entries: Entries = Box::new(dots.into_iter().chain(folder.entries()?).skip(skipped));
        Ok(Self { entries: entries.peekable(), position })
    }

    /// The next entries, as `dirent`s. One that is cut short by `length` is given again next time.
    pub(super) fn read(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(Ok((name, found))) = self.entries.peek() {
            let name = name.as_encoded_bytes();
            bytes.extend((self.position + 1).to_le_bytes());
            bytes.extend(inode(found).to_le_bytes());
            bytes.extend((name.len() as u32).to_le_bytes());
            bytes.extend([kind(found) as u8, 0, 0, 0]);
            bytes.extend(name);
            if bytes.len() > length {
                bytes.truncate(length);
                return Ok(bytes);
            }
            self.entries.next();
            self.position += 1;
        }
        self.entries.next().transpose()?;
        Ok(bytes)
    }
}

/// The number that WASI's `stat` gives.
fn inode(found: &Metadata) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((found.dev(), found.ino()))
}

fn kind(found: &Metadata) -> Filetype {
    if found.is_file() {
        Filetype::RegularFile
    } else if found.is_dir() {
        Filetype::Directory
    } else if found.is_symlink() {
        Filetype::SymbolicLink
    } else {
        Filetype::Unknown
    }
}
