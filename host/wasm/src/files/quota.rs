//! The disk limit, which WASI lacks. Each call that can take space is charged before it is made, and
//! guests that write in the same folders are charged together.

use std::{
    collections::BTreeMap,
    fmt,
    fs::{File, Metadata},
    ops::{Add, Sub},
    os::unix::fs::MetadataExt as _,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use bytesize::ByteSize;

use super::{Folder, folder::identity};

/// The folders are measured again whenever this fraction of the limit has been charged, so that
/// what other processes write there is noticed.
const REMEASURE_DIVISOR: u64 = 16;

/// The folders that this process's guests can write, each with its pool.
static POOLS: Mutex<Vec<(Weak<Folder>, Weak<Pool>)>> = Mutex::new(Vec::new());

/// Space on disk. A sparse file counts at its full length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub(crate) bytes: u64,
    /// Folders count too.
    pub(crate) files: u64,
}

impl Usage {
    fn of(found: &Metadata) -> Self {
        Self { bytes: if found.is_file() { found.len() } else { 0 }, files: 1 }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_add(other.bytes), files: self.files + other.files }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { bytes: self.bytes - other.bytes, files: self.files - other.files }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} and {} files", ByteSize(self.bytes), self.files)
    }
}

/// Stops a guest.
#[derive(Debug, thiserror::Error)]
#[error("the disk limit of {0} was reached")]
pub(crate) struct DiskFull(pub(crate) Usage);

/// What is shared by guests whose writable folders overlap.
#[derive(Default)]
struct Pool {
    /// All that they have been charged. It is locked from a charge to the end of its write, so that
    /// no measurement comes between the two.
    charged: Mutex<Usage>,
    /// Files that have been charged, and that WASI has yet to make.
    reserved: AtomicU64,
    temporary: Mutex<Vec<Weak<Folder>>>,
    /// A file that is deleted while it is open is in no folder, and still takes its space.
    open: Mutex<Vec<Weak<File>>>,
}

/// One guest's limit.
pub(super) struct Quota {
    pool: Arc<Pool>,
    folders: Vec<Arc<Folder>>,
    limit: Usage,
    latest: Mutex<Option<Measurement>>,
}

#[derive(Clone, Copy)]
struct Measurement {
    used: Usage,
    /// The pool's total at the time.
    charged: Usage,
}

/// While this is held, no guest of the pool writes, renames or measures.
pub(super) struct Locked<'a> {
    quota: &'a Quota,
    charged: MutexGuard<'a, Usage>,
}

/// Counts as a file until it is dropped.
pub(super) struct Reservation(Arc<Pool>);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.reserved.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Quota {
    pub(super) fn new(folders: &[Arc<Folder>], limit: Usage) -> Self {
        let (temporary, lasting): (Vec<_>, Vec<_>) = folders
            .iter()
            .filter(|folder| folder.is_writable)
            .cloned()
            .partition(|folder| folder.is_temporary);
        let pool = if lasting.is_empty() { Arc::default() } else { join_pool(&lasting) };
        temporary.iter().for_each(|folder| register(&pool.temporary, folder));
        Self { pool, folders: lasting, limit, latest: Mutex::default() }
    }

    pub(super) fn note_open(&self, file: &Arc<File>) {
        register(&self.pool.open, file);
    }

    pub(super) fn lock(&self) -> Locked<'_> {
        Locked { quota: self, charged: lock(&self.pool.charged) }
    }

    pub(super) fn reserve_file(&self) -> Result<Reservation, DiskFull> {
        let mut locked = self.lock();
        locked.charge(Usage { bytes: 0, files: 1 })?;
        self.pool.reserved.fetch_add(1, Ordering::SeqCst);
        Ok(Reservation(Arc::clone(&self.pool)))
    }

    /// Gives `None` if the folders cannot be read, or hold more files than the limit.
    fn measure(&self) -> Option<Usage> {
        let mut used = Usage { bytes: 0, files: self.pool.reserved.load(Ordering::SeqCst) };
        let mut folders = [self.folders.clone(), living(&self.pool.temporary)].concat();
        // A folder inside another is counted with it.
        folders.sort_by(|one, other| one.root.cmp(&other.root));
        folders.dedup_by(|inner, outer| inner.root.starts_with(&outer.root));
        for entry in folders.iter().flat_map(|folder| folder.walk()) {
            used = used + Usage::of(&entry.ok()?.1);
            if used.files > self.limit.files {
                return None;
            }
        }
        let deleted: BTreeMap<_, _> = living(&self.pool.open)
            .iter()
            .filter_map(|file| file.metadata().ok())
            .filter(|found| found.nlink() == 0)
            .map(|found| (identity(&found), Usage::of(&found)))
            .collect();
        Some(deleted.into_values().fold(used, Add::add))
    }
}

impl Locked<'_> {
    pub(super) fn charge(&mut self, more: Usage) -> Result<(), DiskFull> {
        if more == Usage::default() {
            return Ok(());
        }
        let limit = self.quota.limit;
        let fits = |used: Usage| {
            let after = used + more;
            (more.bytes == 0 || after.bytes <= limit.bytes)
                && (more.files == 0 || after.files <= limit.files)
        };
        let mut latest = lock(&self.quota.latest);
        // The estimate ignores deletions, so only a measurement may refuse.
        let surely_fits = latest.is_some_and(|latest| {
            let since = *self.charged - latest.charged;
            let unmeasured = since + more;
            unmeasured.bytes <= limit.bytes / REMEASURE_DIVISOR
                && unmeasured.files <= limit.files / REMEASURE_DIVISOR
                && fits(latest.used + since)
        });
        if !surely_fits {
            let used = self.quota.measure().filter(|used| fits(*used)).ok_or(DiskFull(limit))?;
            *latest = Some(Measurement { used, charged: *self.charged });
        }
        *self.charged = *self.charged + more;
        Ok(())
    }
}

fn join_pool(folders: &[Arc<Folder>]) -> Arc<Pool> {
    let overlaps = |other: Arc<Folder>| {
        folders
            .iter()
            .any(|own| own.root.starts_with(&other.root) || other.root.starts_with(&own.root))
    };
    let mut pools = lock(&POOLS);
    pools.retain(|(folder, _)| folder.strong_count() > 0);
    let pool: Arc<Pool> = pools
        .iter()
        .filter(|(folder, _)| folder.upgrade().is_some_and(overlaps))
        .find_map(|(_, pool)| pool.upgrade())
        .unwrap_or_default();
    pools.extend(folders.iter().map(|folder| (Arc::downgrade(folder), Arc::downgrade(&pool))));
    pool
}

fn register<T>(list: &Mutex<Vec<Weak<T>>>, item: &Arc<T>) {
    let mut list = lock(list);
    list.retain(|item| item.strong_count() > 0);
    list.push(Arc::downgrade(item));
}

fn living<T>(list: &Mutex<Vec<Weak<T>>>) -> Vec<Arc<T>> {
    lock(list).iter().filter_map(Weak::upgrade).collect()
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
