//! The pages of this process's memory.
#![expect(unsafe_code, reason = "mappings and the C library cannot be checked")]

use std::{fs::File, io};

use crate::files::FileExt as _;

/// The size of the pages that [`written_pages`] counts.
pub const PAGE: usize = 4096;

/// Gives `memory` the bytes of `file` from `offset`. Where the system allows, the file is mapped, so
/// that a page is copied only when it is written.
///
/// # Safety
///
/// `memory` must be part of a private mapping whose owner will unmap it, and never use it again for
/// something else. The file must not change while that mapping lasts.
pub unsafe fn overlay(memory: &mut [u8], file: &File, offset: u64) -> io::Result<()> {
    if file.metadata()?.len() < offset.saturating_add(memory.len() as u64) {
        return Err(io::Error::other("the saved memory is too short"));
    }
    #[cfg(unix)]
    {
        use rustix::mm::{MapFlags, ProtFlags, mmap};

        let page = rustix::param::page_size() as u64;
        let bounds = [memory.as_ptr().addr() as u64, memory.len() as u64, offset];
        if bounds.iter().all(|bound| bound.is_multiple_of(page)) {
            let address = memory.as_mut_ptr().cast();
            let protection = ProtFlags::READ | ProtFlags::WRITE;
            let flags = MapFlags::PRIVATE | MapFlags::FIXED;
            // SAFETY: we borrow these whole pages exclusively, the file covers them all, and they
            // stay readable and writable. With the caller's promises, this is no more than writing
            // to them.
            unsafe { mmap(address, memory.len(), protection, flags, file, offset) }?;
            return Ok(());
        }
    }
    file.read_exact_at(memory, offset)
}

/// Has the allocator keep a few megabytes that were freed.
///
/// Each model request builds and frees a copy of the chat. glibc would give those pages back to the
/// system each time, and the next request would fault them in again.
pub fn keep_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set two numbers of the allocator, which takes any value.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

/// Returns the indexes of the pages that may have been written since they were mapped. On a system
/// that cannot tell, that is all of them.
pub fn written_pages(memory: &[u8]) -> Vec<usize> {
    #[cfg(target_os = "linux")]
    // Memory that has been used has written pages, so a system that finds none only pretends to know.
    if let Ok(written) = read_page_map(memory)
        && !written.is_empty()
    {
        return written;
    }
    (0..memory.len() / PAGE).collect()
}

/// A write makes a private copy of a page. So a page is unchanged if it is still its file's own, or
/// has never been touched.
#[cfg(target_os = "linux")]
fn read_page_map(memory: &[u8]) -> io::Result<Vec<usize>> {
    const IS_PRESENT: u64 = 1 << 63;
    const IS_SWAPPED: u64 = 1 << 62;
    const IS_OF_FILE: u64 = 1 << 61;

    let address = memory.as_ptr().addr();
    if rustix::param::page_size() != PAGE || !address.is_multiple_of(PAGE) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut entries = vec![0; memory.len() / PAGE * size_of::<u64>()];
    let offset = (address / PAGE * size_of::<u64>()) as u64;
    File::open("/proc/self/pagemap")?.read_exact_at(&mut entries, offset)?;

    let mut written = Vec::new();
    for (index, entry) in entries.as_chunks().0.iter().enumerate() {
        let entry = u64::from_ne_bytes(*entry);
        if entry & (IS_PRESENT | IS_SWAPPED) != 0 && entry & IS_OF_FILE == 0 {
            written.push(index);
        }
    }
    Ok(written)
}
