//! Enforces the disk limit, which WASI lacks.
//!
//! Each call that can take space is charged before it is made. Guests that write in the same
//! folders form a group, and are charged together.

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    ops::{Add, Sub},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use bytesize::ByteSize;
use folkmoot_os::Metadata;
use parking_lot::{Mutex, MutexGuard};

use super::Folder;

/// The folders are measured again whenever this fraction of the limit has been charged, so that
/// what other processes write there is noticed.
const REMEASURE_DIVISOR: u64 = 16;

/// The folders that this process's guests can write, each with its group.
static GROUPS: Mutex<Vec<(Weak<Folder>, Weak<Group>)>> = Mutex::new(Vec::new());

/// Space on disk. A sparse file counts at its full length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DiskUsage {
    /// The total length of the files.
    pub bytes: u64,
    /// The number of files and folders.
    pub files: u64,
}

impl DiskUsage {
    fn of(metadata: &Metadata) -> Self {
        Self { bytes: if metadata.is_file() { metadata.len() } else { 0 }, files: 1 }
    }
}

impl Add for DiskUsage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_add(other.bytes), files: self.files + other.files }
    }
}

impl Sub for DiskUsage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { bytes: self.bytes - other.bytes, files: self.files - other.files }
    }
}

impl fmt::Display for DiskUsage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} and {} files", ByteSize(self.bytes), self.files)
    }
}

/// The error that stops a guest at its disk limit.
#[derive(Debug, thiserror::Error)]
#[error("the disk limit of {limit} was reached")]
pub struct DiskFull {
    /// The limit that was reached.
    pub limit: DiskUsage,
}

/// The guests whose writable folders overlap.
#[derive(Debug, Default)]
struct Group {
    /// The total of their charges. It is locked from a charge to the end of its write, so that
    /// no measurement comes between the two.
    charged: Mutex<DiskUsage>,
    /// The number of files that have been charged for, and that WASI has not created yet.
    reserved: AtomicU64,
    temporary: Mutex<Vec<Weak<Folder>>>,
    /// Their open files. One that is deleted while it is open is in no folder, but still takes
    /// space.
    open: Mutex<Vec<Weak<File>>>,
}

/// One guest's limit.
#[derive(Debug)]
pub(super) struct Quota {
    group: Arc<Group>,
    folders: Vec<Arc<Folder>>,
    limit: DiskUsage,
    latest: Mutex<Option<Measurement>>,
}

#[derive(Clone, Copy, Debug)]
struct Measurement {
    used: DiskUsage,
    /// The group's total at the time.
    charged: DiskUsage,
}

/// While this is held, no guest of the group writes, renames or measures.
pub(super) struct QuotaLock<'a> {
    quota: &'a Quota,
    charged: MutexGuard<'a, DiskUsage>,
}

/// Counts as a file until it is dropped.
#[derive(Debug)]
pub(super) struct Reservation(Arc<Group>);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.reserved.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Quota {
    pub(super) fn new(folders: &[Arc<Folder>], limit: DiskUsage) -> Self {
        let (temporary, permanent): (Vec<_>, Vec<_>) = folders
            .iter()
            .filter(|folder| folder.is_writable)
            .cloned()
            .partition(|folder| folder.is_temporary);
        let group = if permanent.is_empty() { Arc::default() } else { join_group(&permanent) };
        for folder in &temporary {
            register(&group.temporary, folder);
        }
        Self { group, folders: permanent, limit, latest: Mutex::default() }
    }

    pub(super) fn track_open_file(&self, file: &Arc<File>) {
        register(&self.group.open, file);
    }

    pub(super) fn lock(&self) -> QuotaLock<'_> {
        QuotaLock { quota: self, charged: self.group.charged.lock() }
    }

    pub(super) fn reserve_file(&self) -> Result<Reservation, DiskFull> {
        let mut locked = self.lock();
        locked.charge(DiskUsage { bytes: 0, files: 1 })?;
        self.group.reserved.fetch_add(1, Ordering::SeqCst);
        Ok(Reservation(Arc::clone(&self.group)))
    }

    /// Returns `None` if the folders cannot be read, or hold more files than the limit.
    fn measure(&self) -> Option<DiskUsage> {
        let mut used = DiskUsage { bytes: 0, files: self.group.reserved.load(Ordering::SeqCst) };
        let mut folders = [self.folders.clone(), upgrade_all(&self.group.temporary)].concat();
        // A folder inside another is counted with it.
        folders.sort_by(|one, other| one.root.cmp(&other.root));
        folders.dedup_by(|inner, outer| inner.root.starts_with(&outer.root));
        for entry in folders.iter().flat_map(|folder| folder.walk()) {
            used = used + DiskUsage::of(&entry.ok()?.1);
            if used.files > self.limit.files {
                return None;
            }
        }
        let deleted: BTreeMap<_, _> = upgrade_all(&self.group.open)
            .iter()
            .filter_map(|file| Metadata::of_file(file).ok())
            .filter(|metadata| metadata.links() == 0)
            .map(|metadata| (metadata.id(), DiskUsage::of(&metadata)))
            .collect();
        Some(deleted.into_values().fold(used, Add::add))
    }
}

impl QuotaLock<'_> {
    pub(super) fn charge(&mut self, more: DiskUsage) -> Result<(), DiskFull> {
        if more == DiskUsage::default() {
            return Ok(());
        }
        let limit = self.quota.limit;
        let fits = |used: DiskUsage| {
            let after = used + more;
            (more.bytes == 0 || after.bytes <= limit.bytes)
                && (more.files == 0 || after.files <= limit.files)
        };
        let mut latest = self.quota.latest.lock();
        // The estimate ignores deletions, so only a measurement may refuse.
        let surely_fits = latest.is_some_and(|latest| {
            let since = *self.charged - latest.charged;
            let unmeasured = since + more;
            unmeasured.bytes <= limit.bytes / REMEASURE_DIVISOR
                && unmeasured.files <= limit.files / REMEASURE_DIVISOR
                && fits(latest.used + since)
        });
        if !surely_fits {
            let used = self.quota.measure().filter(|used| fits(*used)).ok_or(DiskFull { limit })?;
            *latest = Some(Measurement { used, charged: *self.charged });
        }
        *self.charged = *self.charged + more;
        Ok(())
    }
}

fn join_group(folders: &[Arc<Folder>]) -> Arc<Group> {
    let overlaps = |other: Arc<Folder>| {
        folders
            .iter()
            .any(|own| own.root.starts_with(&other.root) || other.root.starts_with(&own.root))
    };
    let mut groups = GROUPS.lock();
    groups.retain(|(folder, _)| folder.strong_count() > 0);
    let group: Arc<Group> = groups
        .iter()
        .filter(|(folder, _)| folder.upgrade().is_some_and(overlaps))
        .find_map(|(_, group)| group.upgrade())
        .unwrap_or_default();
    groups.extend(folders.iter().map(|folder| (Arc::downgrade(folder), Arc::downgrade(&group))));
    group
}

fn register<T>(list: &Mutex<Vec<Weak<T>>>, item: &Arc<T>) {
    let mut list = list.lock();
    list.retain(|item| item.strong_count() > 0);
    list.push(Arc::downgrade(item));
}

fn upgrade_all<T>(list: &Mutex<Vec<Weak<T>>>) -> Vec<Arc<T>> {
    list.lock().iter().filter_map(Weak::upgrade).collect()
}
