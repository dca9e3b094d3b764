//! Saves the pages in which a guest's memory differs from its image, so that it can go on later.
//!
//! Each save writes the pages that have changed since the one before into a new file, a *layer*.
//! Layers are never changed, and are mapped when the guest goes on. So both saving and restoring
//! take time for what the guest has touched, and not for all that it holds.

mod layers;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io,
    path::Path,
};

use bytesize::ByteSize;
use folkmoot_os::{
    files::FileExt as _,
    memory::{PAGE, written_pages},
};
use serde::{Deserialize, Serialize};
use wasmtime::{Memory, Result, Store, ensure};

use super::{MemoryImage, image::grow_to, raw};
use layers::{LayerId, Source};

/// A shorter run is copied, because a process may have only so many mappings.
const SHORTEST_MAPPED_RUN: usize = 64;

/// Says where in its layers each saved page of a guest's memory is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemorySnapshot {
    /// The hash of the image that it differs from.
    image: String,
    pages: usize,
    runs: Vec<Run>,
}

/// Pages that follow each other both in memory and in one layer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Run {
    first: usize,
    count: usize,
    source: Source,
}

/// The error for memory that differs from its image by more than a snapshot may hold.
#[derive(Debug, thiserror::Error)]
#[error("they take {size}, and the limit is {limit}")]
pub struct SnapshotTooLarge {
    size: ByteSize,
    limit: ByteSize,
}

impl MemorySnapshot {
    /// Returns the snapshot of a guest that has only just started from this image.
    pub fn empty(image: &MemoryImage) -> Self {
        Self { image: image.hash.clone(), pages: image.size / PAGE, runs: Vec::new() }
    }

    /// Whether it was taken of a guest that started from this image.
    pub fn is_of(&self, image: &MemoryImage) -> bool {
        self.image == image.hash
    }

    /// The size that the guest's memory had, in bytes.
    pub fn memory_size(&self) -> u64 {
        (self.pages as u64).saturating_mul(PAGE as u64)
    }

    /// Checks that `folder` has all of its pages.
    pub fn check(&self, folder: &Path) -> Result<()> {
        let files = self.open_layers(folder)?;
        let sizes = layers::sizes(&files)?;
        for Run { first, count, source } in &self.runs {
            ensure!(first.saturating_add(*count) <= self.pages, "a page is outside the memory");
            let end = source.page.saturating_add(*count);
            ensure!(end <= sizes[&source.layer], "a file is cut short");
        }
        Ok(())
    }

    /// Lays its pages over a memory to which its image has been restored. It must have passed
    /// [`check`](Self::check).
    pub async fn restore<T: Send>(
        &self,
        folder: &Path,
        memory: Memory,
        store: &mut Store<T>,
    ) -> Result<()> {
        grow_to(self.pages * PAGE, memory, store).await?;
        self.restore_pages(folder, memory.data_mut(store))
    }

    fn restore_pages(&self, folder: &Path, memory: &mut [u8]) -> Result<()> {
        ensure!(memory.len() == self.pages * PAGE, "the saved memory has the wrong size");
        let files = self.open_layers(folder)?;
        for Run { first, count, source } in &self.runs {
            let pages = &mut memory[first * PAGE..][..count * PAGE];
            if *count < SHORTEST_MAPPED_RUN {
                files[&source.layer].read_exact_at(pages, source.offset())?;
            } else {
                raw::overlay(pages, &files[&source.layer], source.offset())?;
            }
        }
        Ok(())
    }

    /// Saves what has changed in a memory that this snapshot was restored to, and returns the new
    /// snapshot. The error is [`SnapshotTooLarge`] if it would hold more than `limit` bytes.
    ///
    /// This one stays usable until [`remove_unused`](Self::remove_unused) is called.
    pub fn save(
        &self,
        folder: &Path,
        image: &MemoryImage,
        memory: &[u8],
        limit: u64,
    ) -> Result<Self> {
        let files = self.open_layers(folder)?;
        let mut sources = self.source_of_each_page(memory.len() / PAGE);
        let mut to_write = Vec::new();
        let mut before = vec![0; PAGE];
        for index in written_pages(memory) {
            match sources[index] {
                Some(source) => files[&source.layer].read_exact_at(&mut before, source.offset())?,
                None if index * PAGE < image.size => {
                    image.file.read_exact_at(&mut before, (index * PAGE) as u64)?;
                }
                None => before.fill(0),
            }
            if memory[index * PAGE..][..PAGE] != before[..] {
                sources[index] = None;
                to_write.push(index);
            }
        }
        let size = ((sources.iter().flatten().count() + to_write.len()) * PAGE) as u64;
        if size > limit {
            return Err(SnapshotTooLarge { size: ByteSize(size), limit: ByteSize(limit) }.into());
        }

        to_write.extend(layers::pages_to_compact(&sources, &layers::sizes(&files)?));
        to_write.sort_unstable();
        let layer = layers::write(folder, memory, &to_write)?;
        for (page, index) in to_write.into_iter().enumerate() {
            sources[index] = Some(Source { layer, page });
        }
        Ok(Self { image: image.hash.clone(), pages: sources.len(), runs: runs_of(&sources) })
    }

    /// Copies its layers to another folder, in which it can then be used too.
    pub fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        layers::copy(from, to, self.layers())
    }

    /// Deletes the layers in `folder` that this snapshot has no page in.
    pub fn remove_unused(&self, folder: &Path) -> io::Result<()> {
        layers::remove_all_but(folder, self.layers())
    }

    fn open_layers(&self, folder: &Path) -> io::Result<BTreeMap<LayerId, File>> {
        layers::open(folder, self.layers())
    }

    fn layers(&self) -> BTreeSet<LayerId> {
        self.runs.iter().map(|run| run.source.layer).collect()
    }

    /// A page with no source is still as the image has it, or is zero if it lies beyond the image.
    fn source_of_each_page(&self, pages: usize) -> Vec<Option<Source>> {
        let mut sources = vec![None; pages];
        for run in &self.runs {
            for step in 0..run.count {
                sources[run.first + step] = Some(run.source.after(step));
            }
        }
        sources
    }
}

fn runs_of(sources: &[Option<Source>]) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    for (index, source) in sources.iter().enumerate() {
        let Some(source) = *source else { continue };
        match runs.last_mut() {
            Some(run)
                if run.first + run.count == index && run.source.after(run.count) == source =>
            {
                run.count += 1;
            }
            _ => runs.push(Run { first: index, count: 1, source }),
        }
    }
    runs
}
