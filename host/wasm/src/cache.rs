//! A folder of things that are slow to make, such as compiled code.
//!
//! Each entry is made once, by one process, and appears either complete or not at all.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use wasmtime::{Result, error::Context as _};

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The cache folder, which several processes may share.
#[derive(Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// Returns the path of a cached file. If the file is missing or damaged, `make` is called first
    /// to write it at a temporary path.
    pub fn file(
        &self,
        name: impl AsRef<Path>,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.entry(name.as_ref(), is_intact, |temporary, path| {
            make(temporary)?;
            File::options().write(true).open(temporary)?.sync_all()?;
            // The checksum is written before the rename, so that no process sees a file without
            // one.
            let checksum = format!("{} {}", hash(temporary)?, size_and_time(temporary)?);
            Ok(fs::write(checksum_path(path), checksum)?)
        })
    }

    /// Returns the path of a cached folder. If the folder is missing, `make` is called first to
    /// fill an empty temporary one.
    pub fn folder(
        &self,
        name: impl AsRef<Path>,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.entry(name.as_ref(), Path::is_dir, |temporary, _| {
            fs::create_dir(temporary)?;
            make(temporary)
        })
    }

    /// Fails if a guest's writable folder overlaps the cache, because the guest could then write
    /// machine code for the host to run.
    pub fn ensure_outside(&self, writable: &Path) -> Result<()> {
        let root = self.root.canonicalize()?;
        let writable = writable.canonicalize()?;
        let overlaps = root.starts_with(&writable) || writable.starts_with(&root);
        wasmtime::ensure!(
            !overlaps,
            "{} overlaps the cache, {}; name another folder",
            writable.display(),
            root.display()
        );
        Ok(())
    }

    /// Returns the path of a cached file, if the file is there and intact.
    pub(crate) fn existing(&self, name: &Path) -> Option<PathBuf> {
        let path = self.root.join(name);
        is_intact(&path).then_some(path)
    }

    /// Deletes a cached file. A process that has it open or mapped can go on using it.
    pub fn remove(&self, name: &Path) {
        let path = self.root.join(name);
        // A file that stays only takes space.
        if fs::remove_file(&path).is_ok() {
            for suffix in ["seal", "lock", "claim"] {
                _ = fs::remove_file(path.with_added_extension(suffix));
            }
        }
    }

    /// Waits until no other task or process is making this file, and keeps them waiting until the
    /// result is dropped. This wait can be cancelled, unlike the one inside [`file`](Self::file).
    pub(crate) async fn claim(&self, name: &Path) -> io::Result<File> {
        let claim = self.create_lock_file(&self.root.join(name).with_added_extension("claim"))?;
        while let Err(error) = claim.try_lock() {
            match error {
                TryLockError::WouldBlock => tokio::time::sleep(LOCK_POLL_INTERVAL).await,
                TryLockError::Error(error) => return Err(error),
            }
        }
        Ok(claim)
    }

    /// `make` is given the temporary path to write at, and the path that the entry will have.
    fn entry(
        &self,
        name: &Path,
        is_ready: fn(&Path) -> bool,
        make: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let path = self.root.join(name);
        if is_ready(&path) {
            return Ok(path);
        }
        let _lock = self
            .lock(&path)
            .with_context(|| format!("cannot write in the cache, {}", self.root.display()))?;
        if is_ready(&path) {
            return Ok(path);
        }
        // Anything in this folder was left by a process that died. A child of that process may
        // still be writing there, so the temporary path is unique to this process.
        let scratch = path.with_added_extension("draft");
        _ = fs::remove_dir_all(&scratch);
        fs::create_dir_all(&scratch)?;
        let temporary = scratch.join(std::process::id().to_string());
        let result = make(&temporary, &path).and_then(|()| Ok(fs::rename(&temporary, &path)?));
        _ = fs::remove_dir_all(scratch);
        result?;
        Ok(path)
    }

    fn lock(&self, entry: &Path) -> io::Result<File> {
        let file = self.create_lock_file(&entry.with_added_extension("lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn create_lock_file(&self, path: &Path) -> io::Result<File> {
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        File::create(path)
    }
}

fn is_intact(path: &Path) -> bool {
    matches_checksum(path).unwrap_or(false)
}

/// Hashing Python's compiled code would take most of the start-up time. So a file is hashed only if
/// its size or modification time has changed, as it does when the cache is copied.
fn matches_checksum(path: &Path) -> io::Result<bool> {
    let checksum = fs::read_to_string(checksum_path(path))?;
    let (expected_hash, expected_size_and_time) = checksum.split_once(' ').unwrap_or_default();
    let size_and_time = size_and_time(path)?;
    if size_and_time == expected_size_and_time {
        return Ok(true);
    }
    let is_same = hash(path)?.to_hex().as_str() == expected_hash;
    if is_same {
        // This fails in a read-only cache, where the file is then hashed every time.
        _ = fs::write(checksum_path(path), format!("{expected_hash} {size_and_time}"));
    }
    Ok(is_same)
}

/// Returns the hash of a file that [`Cache::file`] has returned, without reading the file.
pub(crate) fn known_hash(path: &Path) -> io::Result<String> {
    let checksum = fs::read_to_string(checksum_path(path))?;
    Ok(checksum.split(' ').next().unwrap_or_default().into())
}

fn checksum_path(path: &Path) -> PathBuf {
    path.with_added_extension("seal")
}

/// Returns a file's size and modification time as text, which is a cheap way to notice a change.
pub fn size_and_time(path: &Path) -> io::Result<String> {
    let metadata = path.metadata()?;
    let time = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Ok(format!("{} {}", metadata.len(), time.as_nanos()))
}

/// Returns the hash of a file's contents.
pub fn hash(path: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[test]
    fn a_file_is_made_once_and_again_only_if_it_is_damaged() -> Result<()> {
        let root = tempfile::tempdir()?;
        let cache = Cache::new(root.path().into());
        let times_made = AtomicU32::new(0);
        let get = || {
            let path = cache.file("a/b", |temporary| {
                Ok(fs::write(temporary, times_made.fetch_add(1, Ordering::SeqCst).to_string())?)
            });
            fs::read_to_string(path.ok()?).ok()
        };
        let overwrite = |number: u64| {
            let path = root.path().join("a/b");
            fs::write(&path, number.to_string())?;
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(number);
            File::options().write(true).open(&path)?.set_modified(time)
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(get().as_deref(), Some("0")));
            }
        });
        overwrite(0)?;
        assert_eq!(get().as_deref(), Some("0"));
        overwrite(9)?;
        assert_eq!(get().as_deref(), Some("1"));
        Ok(())
    }

    #[test]
    fn a_folder_whose_making_fails_or_panics_is_not_cached() -> Result<()> {
        let root = tempfile::tempdir()?;
        let cache = Cache::new(root.path().into());
        let failed = cache.folder("a", |temporary| {
            fs::write(temporary.join("half"), "")?;
            wasmtime::bail!("no network")
        });
        assert!(failed.is_err());
        let panicked = std::panic::catch_unwind(|| {
            cache.folder("a", |temporary| {
                fs::write(temporary.join("half"), "")?;
                panic!("killed")
            })
        });
        assert!(panicked.is_err());
        assert_eq!(fs::read_dir(cache.folder("a", |_| Ok(()))?)?.count(), 0);
        Ok(())
    }
}
