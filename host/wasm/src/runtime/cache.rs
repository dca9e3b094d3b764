//! A folder of things that are slow to make. Each is made once, by one process, and appears whole
//! or not at all.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use wasmtime::{Result, error::Context as _};

const CLAIM_POLL: Duration = Duration::from_millis(50);

pub(crate) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// The file of this name. If it is missing or damaged, `make` writes it at the path given.
    pub(crate) fn file(
        &self,
        name: impl AsRef<Path>,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.entry(
            name.as_ref(),
            |path| is_sealed(path).unwrap_or(false),
            |draft, path| {
                make(draft)?;
                File::open(draft)?.sync_all()?;
                // The seal comes first, so whoever sees the new file sees its seal.
                Ok(fs::write(seal_path(path), format!("{} {}", hash(draft)?, stamp(draft)?))?)
            },
        )
    }

    /// The file of this name, if it is there and sound.
    pub(crate) fn existing(&self, name: &Path) -> Option<PathBuf> {
        Some(self.root.join(name)).filter(|path| is_sealed(path).unwrap_or(false))
    }

    /// Waits until nobody else is working toward the file of this name, and keeps others waiting
    /// until the result is dropped. Unlike a wait inside [`file`](Self::file), it can be cancelled.
    pub(crate) async fn claim(&self, name: &Path) -> io::Result<File> {
        let path = self.root.join(name).with_added_extension("claim");
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        let claim = File::create(path)?;
        while let Err(error) = claim.try_lock() {
            match error {
                TryLockError::WouldBlock => tokio::time::sleep(CLAIM_POLL).await,
                TryLockError::Error(error) => return Err(error),
            }
        }
        Ok(claim)
    }

    /// The folder of this name. If it is missing, `make` fills an empty one.
    pub(crate) fn folder(
        &self,
        name: impl AsRef<Path>,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.entry(name.as_ref(), Path::is_dir, |draft, _| {
            fs::create_dir(draft)?;
            make(draft)
        })
    }

    /// Refuses a folder in which a guest could write code for the host to run.
    pub(crate) fn keep_out_of(&self, writable: &Path) -> Result<()> {
        let (root, writable) = (self.root.canonicalize()?, writable.canonicalize()?);
        let overlaps = root.starts_with(&writable) || writable.starts_with(&root);
        wasmtime::ensure!(
            !overlaps,
            "{} overlaps the cache, {}; name another folder",
            writable.display(),
            root.display()
        );
        Ok(())
    }

    fn entry(
        &self,
        name: &Path,
        is_sound: fn(&Path) -> bool,
        make: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let path = self.root.join(name);
        if is_sound(&path) {
            return Ok(path);
        }
        let lock = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
            File::create(path.with_added_extension("lock"))
                .and_then(|lock| lock.lock().map(|()| lock))
        };
        let _lock = lock()
            .with_context(|| format!("cannot write in the cache, {}", self.root.display()))?;
        if !is_sound(&path) {
            // Whatever is here was left by a process that died.
            let drafts = path.with_added_extension("draft");
            _ = fs::remove_dir_all(&drafts);
            fs::create_dir_all(&drafts)?;
            // It may have left a child that is still writing, so this draft has a name of its own.
            let draft = drafts.join(std::process::id().to_string());
            let made = make(&draft, &path).and_then(|()| Ok(fs::rename(&draft, &path)?));
            _ = fs::remove_dir_all(drafts);
            made?;
        }
        Ok(path)
    }
}

/// Whether a file is as it was made. Hashing Python's code would be most of a start, so that is
/// done only if its size or time has changed, as after a copy.
fn is_sealed(path: &Path) -> io::Result<bool> {
    let seal = fs::read_to_string(seal_path(path))?;
    let (sealed_hash, sealed_stamp) = seal.split_once(' ').unwrap_or_default();
    let stamp = stamp(path)?;
    if stamp == sealed_stamp {
        return Ok(true);
    }
    let is_same = hash(path)?.to_hex().as_str() == sealed_hash;
    if is_same {
        // In a read-only cache, it is just hashed each time.
        _ = fs::write(seal_path(path), format!("{sealed_hash} {stamp}"));
    }
    Ok(is_same)
}

fn seal_path(path: &Path) -> PathBuf {
    path.with_added_extension("seal")
}

/// A file's size and time.
pub(crate) fn stamp(path: &Path) -> io::Result<String> {
    let metadata = path.metadata()?;
    let time = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Ok(format!("{} {}", metadata.len(), time.as_nanos()))
}

pub(crate) fn hash(path: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[test]
    fn a_file_is_made_once_however_many_ask_and_again_only_if_damaged() -> Result<()> {
        let root = tempfile::tempdir()?;
        let (cache, made) = (Cache::new(root.path().into()), AtomicU32::new(0));
        let get = || {
            let path = cache.file("a/b", |draft| {
                Ok(fs::write(draft, made.fetch_add(1, Ordering::SeqCst).to_string())?)
            });
            path.and_then(|path| Ok(fs::read_to_string(path)?)).ok()
        };
        let touch = |text: &str| {
            fs::write(root.path().join("a/b"), text)?;
            File::open(root.path().join("a/b"))?.set_modified(
                SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(text.parse().unwrap_or(0)),
            )
        };
        std::thread::scope(|scope| {
            (0..8).for_each(|_| _ = scope.spawn(|| assert_eq!(get().as_deref(), Some("0"))))
        });
        touch("0")?;
        assert_eq!(get().as_deref(), Some("0"));
        touch("9")?;
        assert_eq!(get().as_deref(), Some("1"));
        Ok(())
    }

    #[test]
    fn a_maker_that_fails_or_dies_leaves_nothing_that_counts() -> Result<()> {
        let root = tempfile::tempdir()?;
        let cache = Cache::new(root.path().into());
        let half = |draft: &Path| Ok(fs::write(draft.join("half"), "")?);
        assert!(
            cache
                .folder("a", |draft| half(draft).and(Err(wasmtime::format_err!("no network"))))
                .is_err()
        );
        assert!(
            std::panic::catch_unwind(
                || cache.folder("a", |draft| half(draft).map(|()| panic!("killed")))
            )
            .is_err()
        );
        assert_eq!(fs::read_dir(cache.folder("a", |_| Ok(()))?)?.count(), 0);
        Ok(())
    }
}
