//! Opens again the files that an earlier script left open, because its memory refers to them by
//! their descriptors' numbers.

use std::path::PathBuf;

use folkmoot_os::Metadata;
use serde::{Deserialize, Serialize};
use wasmtime_wasi::p1::{
    types::{Errno, Fdflags, Oflags, Rights, Whence},
    wasi_snapshot_preview1::WasiSnapshotPreview1 as _,
};
use wiggle::GuestMemory;

use super::{FIRST_FOLDER, OpenRequest, ProcessState, Result, TRANSFER_LIMIT};

/// A file or a folder that a script has left open.
#[derive(Serialize, Deserialize)]
pub(crate) struct OpenFile {
    descriptor: u32,
    /// This is `None` if the file has been deleted or replaced, or was temporary.
    place: Option<Place>,
}

#[derive(Serialize, Deserialize)]
struct Place {
    /// The descriptor of the job's folder that it is in.
    folder: u32,
    path: PathBuf,
    is_writable: bool,
    appends: bool,
    /// This is `None` for a writer at the end of its file. It goes on at the end, even if a script
    /// that was rolled back has written more.
    offset: Option<u64>,
}

impl ProcessState {
    /// Lists what the process has open, apart from the job's folders, by descriptor.
    pub(in crate::process) fn open_files(&mut self) -> Vec<OpenFile> {
        let first = FIRST_FOLDER + self.job.folders.len() as u32;
        let descriptors: Vec<_> = self.files.open.range(first..).map(|(fd, _)| *fd).collect();
        let describe = |descriptor| OpenFile { descriptor, place: self.place_of(descriptor) };
        descriptors.into_iter().map(describe).collect()
    }

    fn place_of(&mut self, descriptor: u32) -> Option<Place> {
        let entry = self.files.open.get(&descriptor)?;
        let (index, path) = entry.location.place_among(&self.job.folders)?;
        let is_writable = entry.rights.contains(Rights::FD_WRITE);
        let mut offset = Some(0);
        if let Some(file) = &entry.file {
            let metadata = Metadata::of_file(file).ok()?;
            if !entry.location.leads_to(&metadata) {
                return None;
            }
            let position = self.wasi.fd_tell(&mut no_memory(), descriptor.into()).ok()?;
            offset = if is_writable && position == metadata.len() { None } else { Some(position) };
        }
        Some(Place {
            folder: FIRST_FOLDER + index as u32,
            path: [".".as_ref(), path].iter().collect(),
            is_writable,
            appends: entry.flags.contains(Fdflags::APPEND),
            offset,
        })
    }

    /// WASI gives out the next number each time. So this first takes every number up to the last
    /// with a placeholder, and then puts the files in their places.
    ///
    /// A file that cannot be opened keeps its placeholder, which is a folder and so cannot be read
    /// or written. Were its number free, its old object would write into the next file opened.
    pub(in crate::process) async fn reopen(&mut self, files: &[OpenFile]) -> wasmtime::Result<()> {
        let Some(last) = files.last() else { return Ok(()) };
        self.wasi.set_hostcall_fuel(TRANSFER_LIMIT);
        let mut placeholders = Vec::new();
        while placeholders.last().is_none_or(|newest| *newest < last.descriptor) {
            placeholders.push(self.open_placeholder().await?);
        }
        // These are closed first, in case the table of descriptors is full.
        placeholders.retain(|number| files.iter().all(|file| file.descriptor != *number));
        for unused in placeholders {
            self.fd_close(&mut no_memory(), (unused,)).await?;
        }
        for OpenFile { descriptor, place } in files {
            if let Some(place) = place
                && let Ok(opened) = self.open_at(place).await
            {
                self.fd_renumber(&mut no_memory(), (opened, *descriptor)).await?;
            }
        }
        Ok(())
    }

    async fn open_placeholder(&mut self) -> Result<u32> {
        let request = OpenRequest {
            base: FIRST_FOLDER,
            path: ".",
            follows_link: false,
            open_flags: Oflags::DIRECTORY,
            rights: Rights::empty(),
            flags: Fdflags::empty(),
        };
        self.open(request).await
    }

    async fn open_at(&mut self, place: &Place) -> Result<u32> {
        let request = OpenRequest {
            base: place.folder,
            path: place.path.to_str().ok_or(Errno::Ilseq)?,
            follows_link: false,
            open_flags: Oflags::empty(),
            rights: if place.is_writable { Rights::FD_WRITE } else { Rights::empty() },
            flags: if place.appends { Fdflags::APPEND } else { Fdflags::empty() },
        };
        let descriptor = self.open(request).await?;
        let (offset, whence) = match place.offset {
            // A folder cannot seek at all.
            Some(0) => return Ok(descriptor),
            Some(offset) => (offset.try_into()?, Whence::Set),
            None => (0, Whence::End),
        };
        self.wasi.fd_seek(&mut no_memory(), descriptor.into(), offset, whence).await?;
        Ok(descriptor)
    }
}

/// WASI's functions all take the guest's memory, even those that never use it.
fn no_memory() -> GuestMemory<'static> {
    GuestMemory::Unshared(&mut [])
}
