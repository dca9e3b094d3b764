//! A saved copy of a guest's whole memory.

use std::{fs::File, io, path::Path};

use folkmoot_os::files::FileExt as _;
use wasmtime::{Memory, Result, Store};

use super::raw;
use crate::cache;

/// A saved copy of a guest's memory, from which new instances can start.
#[derive(Debug)]
pub struct MemoryImage {
    pub(super) file: File,
    pub(super) size: usize,
    /// The hash of its bytes, which is the same on each machine that has made the same image.
    pub(super) hash: String,
}

impl MemoryImage {
    /// Writes a guest's whole memory at `path`. A part that is all zeros takes no space on most disks.
    pub fn write(memory: &[u8], path: &Path) -> io::Result<()> {
        const BLOCK: usize = 64 << 10;
        let file = File::create(path)?;
        file.set_len(memory.len() as u64)?;
        for (block, offset) in memory.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            if *block != [0; BLOCK] {
                file.write_all_at(block, offset)?;
            }
        }
        Ok(())
    }

    /// The hash of its bytes.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// Opens a file of the cache.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len().try_into().map_err(io::Error::other)?;
        Ok(Self { file, size, hash: cache::known_hash(path)? })
    }

    /// Grows `memory` to the image's size and gives it the image's contents. A page is copied only
    /// when the guest writes to it.
    pub async fn restore<T: Send>(&self, memory: Memory, store: &mut Store<T>) -> Result<()> {
        grow_to(self.size, memory, store).await?;
        Ok(raw::overlay(memory.data_mut(store), &self.file, 0)?)
    }
}

pub(super) async fn grow_to<T: Send>(
    size: usize,
    memory: Memory,
    store: &mut Store<T>,
) -> Result<()> {
    let pages = size as u64 / memory.page_size(&*store);
    let missing_pages = pages.saturating_sub(memory.size(&*store));
    memory.grow_async(store, missing_pages).await.map(drop)
}
