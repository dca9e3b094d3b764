//! The disk limit, which WASI lacks: each call that can take space is charged before it is made.

use std::path::PathBuf;

use wasmtime::{Caller, Extern, Linker, Result, bail};
use wasmtime_wasi::p1::{
    types::{Errno, Fdflags, Filetype, Oflags},
    wasi_snapshot_preview1::{self as wasi, WasiSnapshotPreview1 as _},
};
use wiggle::{GuestMemory, GuestPtr};

use super::{
    machine::Machine,
    workspace::{Listing, Usage},
};

pub(super) const MODULE: &str = "wasi_snapshot_preview1";
/// The most descriptors that a script may have open.
pub(super) const DESCRIPTOR_LIMIT: u32 = 256;
const ONE_FILE: Usage = Usage { bytes: 0, files: 1 };

/// Stops a script.
#[derive(Debug, thiserror::Error)]
#[error("the disk limit was reached")]
pub(super) struct DiskFull;

pub(super) struct Disk {
    pub(super) folders: Vec<PathBuf>,
    pub(super) limit: Usage,
    /// Never less than the truth. Deletions are noticed only when this reaches the limit.
    pub(super) used: Usage,
}

/// Wraps a WASI function in a check, which sees the machine, the guest's memory and the arguments.
macro_rules! guard {
    ($linker:ident, $name:ident($($argument:ident: $type:ty),*), |$machine:ident, $memory:ident| $check:expr) => {
        $linker.func_wrap_async(MODULE, stringify!($name), |mut caller: Caller<'_, Machine>, ($($argument,)*): ($($type,)*)| {
            Box::new(async move {
                let Some(Extern::Memory(memory)) = caller.get_export("memory") else { bail!("it has no memory") };
                let (bytes, $machine) = memory.data_and_store_mut(&mut caller);
                let $memory = &mut GuestMemory::Unshared(bytes);
                $machine.wasi.set_hostcall_fuel(super::machine::TRANSFER_LIMIT);
                $check.await?;
                wasi::$name(&mut $machine.wasi, $memory, $($argument),*).await
            })
        })?
    };
}

/// Replaces the functions that take space. The linker must allow shadowing.
pub(super) fn add_to_linker(linker: &mut Linker<Machine>) -> Result<()> {
    guard!(linker, fd_write(fd: i32, buffers: i32, count: i32, out: i32), |machine, memory| {
        machine.write(fd, None, length(memory, buffers, count)?, memory)
    });
    guard!(linker, fd_pwrite(fd: i32, buffers: i32, count: i32, at: i64, out: i32), |machine, memory| {
        machine.write(fd, Some(at as u64), length(memory, buffers, count)?, memory)
    });
    guard!(linker, fd_filestat_set_size(fd: i32, size: i64), |machine, memory| machine.resize(fd, size as u64, memory));
    guard!(linker, path_create_directory(fd: i32, path: i32, length: i32), |machine, memory| {
        machine.create(fd, path, length, true, memory)
    });
    guard!(
        linker,
        path_open(fd: i32, lookup: i32, path: i32, length: i32, how: i32, rights: i64, inherited: i64, flags: i32, out: i32),
        |machine, memory| machine.create(fd, path, length, how & i32::from(Oflags::CREAT.bits()) != 0, memory)
    );
    // A link could not lead a script out, but it could mislead whoever opens the workspace later.
    linker.func_wrap(MODULE, "path_symlink", |_: i32, _: i32, _: i32, _: i32, _: i32| {
        Errno::Perm as i32
    })?;
    linker.func_wrap(
        MODULE,
        "path_link",
        |_: i32, _: i32, _: i32, _: i32, _: i32, _: i32, _: i32| Errno::Perm as i32,
    )?;
    Ok(())
}

/// The bytes in a list of buffers.
fn length(memory: &GuestMemory<'_>, buffers: i32, count: i32) -> Result<u64> {
    let list =
        GuestPtr::<wasmtime_wasi::p1::types::Ciovec>::new(buffers as u32).as_array(count as u32);
    list.iter().map(|buffer| Ok(u64::from(memory.read(buffer?)?.buf_len))).sum()
}

impl Machine {
    // A descriptor that cannot be examined is charged nothing: WASI will refuse the call itself.

    async fn write(
        &mut self,
        fd: i32,
        at: Option<u64>,
        length: u64,
        memory: &mut GuestMemory<'_>,
    ) -> Result<()> {
        let Ok(state) = self.wasi.fd_fdstat_get(memory, fd.into()).await else { return Ok(()) };
        let Some(size) = self.size(fd, memory).await else { return Ok(()) };
        let at = at.or_else(|| self.wasi.fd_tell(memory, fd.into()).ok()).unwrap_or(size);
        let at = if state.fs_flags.contains(Fdflags::APPEND) { at.max(size) } else { at };
        self.charge(
            Usage { bytes: at.saturating_add(length).saturating_sub(size), files: 0 },
            memory,
        )
        .await
    }

    async fn resize(&mut self, fd: i32, wanted: u64, memory: &mut GuestMemory<'_>) -> Result<()> {
        let Some(size) = self.size(fd, memory).await else { return Ok(()) };
        self.charge(Usage { bytes: wanted.saturating_sub(size), files: 0 }, memory).await
    }

    async fn create(
        &mut self,
        fd: i32,
        path: i32,
        length: i32,
        creates: bool,
        memory: &mut GuestMemory<'_>,
    ) -> Result<()> {
        let (path, follow) = (
            GuestPtr::new((path as u32, length as u32)),
            wasmtime_wasi::p1::types::Lookupflags::SYMLINK_FOLLOW,
        );
        if creates && self.wasi.path_filestat_get(memory, fd.into(), follow, path).await.is_err() {
            self.charge(ONE_FILE, memory).await?;
        }
        Ok(())
    }

    async fn size(&mut self, fd: i32, memory: &mut GuestMemory<'_>) -> Option<u64> {
        let status = self.wasi.fd_filestat_get(memory, fd.into()).await.ok()?;
        (status.filetype == Filetype::RegularFile).then_some(status.size)
    }

    async fn charge(&mut self, more: Usage, memory: &mut GuestMemory<'_>) -> Result<()> {
        let limit = self.disk.limit;
        let fits = |used: Usage| {
            let after = used + more;
            (more.bytes == 0 || after.bytes <= limit.bytes)
                && (more.files == 0 || after.files <= limit.files)
        };
        if !fits(self.disk.used) {
            self.disk.used =
                self.measure(memory).await.filter(|used| fits(*used)).ok_or(DiskFull)?;
        }
        self.disk.used = self.disk.used + more;
        Ok(())
    }

    async fn measure(&mut self, memory: &mut GuestMemory<'_>) -> Option<Usage> {
        let mut used = Usage::default();
        for folder in &self.disk.folders {
            used = used + Listing::read(folder, u64::MAX).ok()?.usage();
        }
        // A file that is deleted while it is open is in no folder, and still takes its space.
        for fd in 0..=DESCRIPTOR_LIMIT + 3 {
            if let Ok(status) = self.wasi.fd_filestat_get(memory, fd.into()).await
                && status.filetype == Filetype::RegularFile
                && status.nlink == 0
            {
                used = used + Usage { bytes: status.size, files: 1 };
            }
        }
        Some(used)
    }
}
