//! Lists a folder for a script. WASI's own function reads the whole folder again for each buffer
//! that it fills, which takes quadratic time.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher},
    io,
    iter::Peekable,
};

use folkmoot_os::Metadata;
use folkmoot_wasm::files::Location;
use wasmtime_wasi::p1::types::Filetype;

type Entries = Box<dyn Iterator<Item = io::Result<(OsString, Metadata)>> + Send>;

/// A folder that is being read.
pub(super) struct Listing {
    entries: Peekable<Entries>,
    /// How many entries have been returned in full. This is WASI's cookie.
    pub(super) position: u64,
    is_repeatable: bool,
}

impl Listing {
    /// A repeatable listing is sorted, and has no inode numbers.
    pub(super) fn new(folder: &Location, position: u64, is_repeatable: bool) -> io::Result<Self> {
        let own = Metadata::of_target(folder.path())?;
        // As in WASI's own function, `..` has this folder's metadata and not its parent's.
        let dots = [".", ".."].map(|name| Ok((name.into(), own.clone())));
        let skipped = position.try_into().unwrap_or(usize::MAX);
        let mut entries: Entries = Box::new(folder.entries()?);
        if is_repeatable {
            let sorted = entries.collect::<io::Result<BTreeMap<_, _>>>()?;
            entries = Box::new(sorted.into_iter().map(Ok));
        }
        let entries: Entries = Box::new(dots.into_iter().chain(entries).skip(skipped));
        Ok(Self { entries: entries.peekable(), position, is_repeatable })
    }

    /// Returns the next entries as `dirent`s. One that `length` cuts short is repeated next time.
    pub(super) fn read(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(Ok((name, metadata))) = self.entries.peek() {
            let name = name.as_encoded_bytes();
            bytes.extend((self.position + 1).to_le_bytes());
            bytes.extend(if self.is_repeatable { 1 } else { inode(metadata) }.to_le_bytes());
            bytes.extend((name.len() as u32).to_le_bytes());
            bytes.extend([file_type(metadata) as u8, 0, 0, 0]);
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

/// Returns the same inode number as WASI's `stat`.
fn inode(metadata: &Metadata) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(metadata.id())
}

fn file_type(metadata: &Metadata) -> Filetype {
    if metadata.is_file() {
        Filetype::RegularFile
    } else if metadata.is_dir() {
        Filetype::Directory
    } else if metadata.is_symlink() {
        Filetype::SymbolicLink
    } else {
        Filetype::Unknown
    }
}
