//! The files that hold a snapshot's pages.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufWriter, Write as _},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::PAGE;

const EXTENSION: &str = "pages";
/// The most layers that are kept, besides the newest.
pub(super) const LAYER_LIMIT: usize = 15;

/// This is random, so that a layer which a dead worker has left is never taken for another.
pub(super) type LayerId = u64;

/// A page of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Source {
    pub(super) layer: LayerId,
    pub(super) page: usize,
}

impl Source {
    pub(super) fn offset(self) -> u64 {
        (self.page * PAGE) as u64
    }

    pub(super) fn after(self, pages: usize) -> Self {
        Self { page: self.page + pages, ..self }
    }
}

fn path(folder: &Path, layer: LayerId) -> PathBuf {
    folder.join(format!("{layer:016x}.{EXTENSION}"))
}

pub(super) fn open(
    folder: &Path,
    layers: BTreeSet<LayerId>,
) -> io::Result<BTreeMap<LayerId, File>> {
    layers.into_iter().map(|layer| Ok((layer, File::open(path(folder, layer))?))).collect()
}

pub(super) fn copy(from: &Path, to: &Path, layers: BTreeSet<LayerId>) -> io::Result<()> {
    for (layer, mut source) in open(from, layers)? {
        let mut copy = File::create(path(to, layer))?;
        io::copy(&mut source, &mut copy)?;
        copy.sync_data()?;
    }
    Ok(())
}

/// Returns the number of pages in each.
pub(super) fn sizes(files: &BTreeMap<LayerId, File>) -> io::Result<BTreeMap<LayerId, usize>> {
    files.iter().map(|(layer, file)| Ok((*layer, file.metadata()?.len() as usize / PAGE))).collect()
}

/// Writes these pages of the memory to a new layer.
pub(super) fn write(folder: &Path, memory: &[u8], pages: &[usize]) -> io::Result<LayerId> {
    let layer = getrandom::u64().map_err(io::Error::other)?;
    let file = File::create_new(path(folder, layer))?;
    let mut writer = BufWriter::with_capacity(1 << 20, &file);
    for index in pages {
        writer.write_all(&memory[index * PAGE..][..PAGE])?;
    }
    writer.flush()?;
    // Half a layer, after a power cut, would give wrong values and no error.
    file.sync_data()?;
    Ok(layer)
}

/// Returns the pages to copy into the next layer, so that their own layers can be deleted.
///
/// A layer is kept if at least half of it is still in use, and it is among the largest. So the
/// layers take at most twice the snapshot's size, and a large value is not copied again and again.
pub(super) fn pages_to_compact(
    sources: &[Option<Source>],
    sizes: &BTreeMap<LayerId, usize>,
) -> Vec<usize> {
    let mut in_use = BTreeMap::<LayerId, usize>::new();
    for source in sources.iter().flatten() {
        *in_use.entry(source.layer).or_default() += 1;
    }
    let mut kept: Vec<_> = in_use.keys().filter(|it| 2 * in_use[it] >= sizes[it]).collect();
    kept.sort_by_key(|layer| Reverse(in_use[layer]));
    kept.truncate(LAYER_LIMIT);
    let is_dropped = |index: &usize| sources[*index].is_some_and(|it| !kept.contains(&&it.layer));
    (0..sources.len()).filter(is_dropped).collect()
}

pub(super) fn remove_all_but(folder: &Path, kept: BTreeSet<LayerId>) -> io::Result<()> {
    let kept: Vec<_> = kept.into_iter().map(|layer| path(folder, layer)).collect();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == EXTENSION) && !kept.contains(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
