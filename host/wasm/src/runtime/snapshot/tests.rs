use std::{fs, ops::Range};

use tempfile::TempDir;
use wasmtime::{MemoryType, Store};

use super::{layers::LAYER_LIMIT, *};
use crate::Runtime;

const WASM_PAGE: usize = 16 * PAGE;
const IMAGE_PAGES: usize = 256;

/// A guest that is started afresh from its snapshot for each change.
struct Guest {
    runtime: Runtime,
    image: MemoryImage,
    snapshot: MemorySnapshot,
    /// What its memory must hold.
    expected: Vec<u8>,
    folder: TempDir,
    _cache: TempDir,
}

impl Guest {
    fn new() -> Result<Self> {
        let cache = tempfile::tempdir()?;
        let runtime = Runtime::new(cache.path(), 1 << 30)?;
        let expected = vec![7; IMAGE_PAGES * PAGE];
        let image =
            runtime.load_memory_image("image", |path| Ok(MemoryImage::write(&expected, path)?))?;
        let snapshot = MemorySnapshot::empty(&image);
        Ok(Self { runtime, image, snapshot, expected, folder: tempfile::tempdir()?, _cache: cache })
    }

    /// Checks that the memory is restored exactly, fills these pages of it, and saves it.
    async fn fill(&mut self, pages: Range<usize>, value: u8, limit: u64) -> Result<()> {
        let folder = self.folder.path();
        let mut store = Store::new(self.runtime.engine(), ());
        let memory = Memory::new_async(&mut store, MemoryType::new(1, None)).await?;
        self.image.restore(memory, &mut store).await?;
        self.snapshot.check(folder)?;
        self.snapshot.restore(folder, memory, &mut store).await?;
        assert!(memory.data(&store) == self.expected);

        let size = (pages.end * PAGE).next_multiple_of(WASM_PAGE).max(self.expected.len());
        grow_to(size, memory, &mut store).await?;
        memory.data_mut(&mut store)[pages.start * PAGE..pages.end * PAGE].fill(value);
        self.snapshot = self.snapshot.save(folder, &self.image, memory.data(&store), limit)?;
        self.expected = memory.data(&store).into();
        Ok(self.snapshot.remove_unused(folder)?)
    }

    /// The number of pages in each layer on the disk.
    fn layers(&self) -> Result<Vec<usize>> {
        let entries = fs::read_dir(self.folder.path())?;
        entries.map(|entry| Ok(entry?.metadata()?.len() as usize / PAGE)).collect()
    }
}

#[tokio::test]
async fn any_series_of_changes_is_restored_and_takes_bounded_room() -> Result<()> {
    let mut guest = Guest::new()?;
    let mut random = blake3::Hasher::new().update(b"seed").finalize_xof();
    for _ in 0..150 {
        let mut bytes = [0; 4];
        random.fill(&mut bytes);
        let [start, length, is_long, value] = bytes;
        let start = 3 * usize::from(start);
        let length = if is_long < 30 { usize::from(length) } else { 1 };
        // The values include the image's own, and zero.
        guest.fill(start..start + length, value % 8, u64::MAX).await?;

        let layers = guest.layers()?;
        let in_use: usize = guest.snapshot.runs.iter().map(|run| run.count).sum();
        assert!(layers.len() <= LAYER_LIMIT + 1);
        assert!(layers.iter().sum::<usize>() <= 2 * in_use);
    }
    Ok(())
}

#[tokio::test]
async fn a_small_change_does_not_write_a_large_value_again() -> Result<()> {
    let mut guest = Guest::new()?;
    guest.fill(300..900, 1, u64::MAX).await?;
    guest.fill(400..401, 2, u64::MAX).await?;
    let mut layers = guest.layers()?;
    layers.sort_unstable();
    assert_eq!(layers, [1, 600]);
    Ok(())
}

#[tokio::test]
async fn a_save_past_the_limit_leaves_the_earlier_snapshot() -> Result<()> {
    let mut guest = Guest::new()?;
    let limit = 10 * PAGE as u64;
    guest.fill(0..6, 1, limit).await?;
    let refused = guest.fill(20..25, 1, limit).await;
    assert!(refused.is_err_and(|error| error.is::<SnapshotTooLarge>()));
    guest.fill(20..24, 1, limit).await
}

#[tokio::test]
async fn a_layer_that_is_cut_short_or_missing_fails_the_check() -> Result<()> {
    let mut guest = Guest::new()?;
    guest.fill(0..100, 1, u64::MAX).await?;
    let folder = guest.folder.path();
    for layer in fs::read_dir(folder)? {
        let layer = layer?.path();
        fs::write(&layer, [0; PAGE])?;
        assert!(guest.snapshot.check(folder).is_err());
        fs::remove_file(&layer)?;
    }
    assert!(guest.snapshot.check(folder).is_err());
    Ok(())
}
