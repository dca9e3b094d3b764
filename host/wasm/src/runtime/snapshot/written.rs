//! Asks the system which pages of a guest's memory may have been written.

use std::{fs::File, io, os::unix::fs::FileExt as _};

use super::PAGE;

/// The bits of an entry in Linux's `pagemap`.
const IS_PRESENT: u64 = 1 << 63;
const IS_SWAPPED: u64 = 1 << 62;
const IS_OF_FILE: u64 = 1 << 61;

/// Returns the indexes of those pages. A system that cannot tell gets all of them compared.
pub(super) fn pages(memory: &[u8]) -> Vec<usize> {
    ask_linux(memory).unwrap_or_else(|_| (0..memory.len() / PAGE).collect())
}

/// A write makes a private copy of a page. So a page is unchanged if it is still its file's own, or
/// has never been touched.
fn ask_linux(memory: &[u8]) -> io::Result<Vec<usize>> {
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
    // A guest that has run has written something, so this system only pretends to know.
    if written.is_empty() { Err(io::ErrorKind::Unsupported.into()) } else { Ok(written) }
}
