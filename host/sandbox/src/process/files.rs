//! Puts the [`Guard`] between a process and the file functions of WASI preview 1.

mod listing;
mod reopen;

use std::{collections::BTreeMap, fs::File, sync::Arc};

use folkmoot_wasm::files::{Guard, GuardError, Location, OpenMode};
use wasmtime::{Caller, Extern, Linker, bail};
use wasmtime_wasi::{
    WasiView as _,
    filesystem::Descriptor,
    p1::{
        types::{
            Ciovec, Errno, Error, Fdflags, Filestat, Filetype, Fstflags, Lookupflags, Oflags,
            Rights, Whence,
        },
        wasi_snapshot_preview1::WasiSnapshotPreview1 as _,
    },
};
use wiggle::{GuestMemory, GuestPtr};

use super::{Clocks, ProcessState, TRANSFER_LIMIT, WASI_MODULE};
use listing::Listing;
pub(crate) use reopen::OpenFile;

/// The descriptor of the first folder, after those of the standard streams.
const FIRST_FOLDER: u32 = 3;

type Result<T = ()> = std::result::Result<T, Error>;

/// A process's folders, and what it has open in them.
pub(super) struct Files {
    guard: Arc<Guard>,
    open: BTreeMap<u32, OpenEntry>,
}

struct OpenEntry {
    location: Location,
    /// This is `None` for a folder.
    file: Option<Arc<File>>,
    rights: Rights,
    flags: Fdflags,
    listing: Option<Listing>,
}

/// The arguments of WASI's `path_open`.
struct OpenRequest<'a> {
    base: u32,
    path: &'a str,
    follows_link: bool,
    open_flags: Oflags,
    rights: Rights,
    flags: Fdflags,
}

impl OpenEntry {
    fn folder(location: Location) -> Self {
        Self {
            location,
            file: None,
            rights: Rights::empty(),
            flags: Fdflags::empty(),
            listing: None,
        }
    }
}

impl Files {
    /// WASI must have been given the guard's folders, in order.
    pub(super) fn new(guard: Arc<Guard>) -> Self {
        let roots = guard.roots().map(OpenEntry::folder);
        Self { open: (FIRST_FOLDER..).zip(roots).collect(), guard }
    }

    pub(super) fn is_writing(&self) -> bool {
        self.open.values().any(|open| open.file.is_some() && open.rights.contains(Rights::FD_WRITE))
    }

    fn folder(&self, fd: u32) -> Result<&Location> {
        match self.open.get(&fd) {
            Some(OpenEntry { location, file: None, .. }) => Ok(location),
            Some(_) => Err(Errno::Notdir.into()),
            None => Err(Errno::Badf.into()),
        }
    }

    fn file(&self, fd: u32) -> Option<(&Location, &File)> {
        let open = self.open.get(&fd)?;
        Some((&open.location, open.file.as_deref()?))
    }
}

/// Replaces WASI's functions with the methods of [`ProcessState`] that have the same names.
/// Each gets the WASI function's raw arguments as one tuple.
macro_rules! replace {
    ($linker:ident, $($name:ident),* $(,)?) => {$(
        let name = stringify!($name);
        $linker.func_wrap_async(WASI_MODULE, name, |mut caller: Caller<'_, ProcessState>, arguments| {
            Box::new(async move {
                let Some(Extern::Memory(memory)) = caller.get_export("memory") else {
                    bail!("it has no memory")
                };
                let (bytes, state) = memory.data_and_store_mut(&mut caller);
                state.wasi.set_hostcall_fuel(TRANSFER_LIMIT);
                match state.$name(&mut GuestMemory::Unshared(bytes), arguments).await {
                    Ok(()) => Ok(Errno::Success as i32),
                    Err(error) => error.downcast().map(|errno| errno as i32),
                }
            })
        })?;
    )*};
}

/// Replaces the functions that open, list or change anything. The linker must allow shadowing.
pub(super) fn add_to_linker(linker: &mut Linker<ProcessState>) -> wasmtime::Result<()> {
    replace!(
        linker,
        fd_close,
        fd_filestat_get,
        fd_filestat_set_size,
        fd_filestat_set_times,
        fd_pwrite,
        fd_readdir,
        fd_renumber,
        fd_write,
        path_create_directory,
        path_filestat_get,
        path_filestat_set_times,
        path_link,
        path_open,
        path_remove_directory,
        path_rename,
        path_symlink,
        path_unlink_file,
    );
    Ok(())
}

impl ProcessState {
    async fn path_open(
        &mut self,
        memory: &mut GuestMemory<'_>,
        arguments: (u32, u32, u32, u32, u32, u64, u64, u32, u32),
    ) -> Result {
        let (base, lookup, path, length, open_flags, rights, _, flags, out) = arguments;
        let request = OpenRequest {
            base,
            path: read_string(memory, path, length)?,
            follows_link: follows_link(lookup),
            open_flags: Oflags::from_bits_truncate(open_flags as u16),
            rights: Rights::from_bits_truncate(rights),
            flags: Fdflags::from_bits_truncate(flags as u16),
        };
        let fd = self.open(request).await?;
        Ok(memory.write(GuestPtr::new(out), fd)?)
    }

    async fn open(&mut self, request: OpenRequest<'_>) -> Result<u32> {
        let OpenRequest { base, path, follows_link, open_flags, rights, flags } = request;
        // The guard must be able to read the file, to check its contents after each write.
        let rights = rights | Rights::FD_READ;
        let mode = OpenMode {
            follows_link,
            writes: rights.contains(Rights::FD_WRITE)
                || open_flags.intersects(Oflags::CREAT | Oflags::TRUNC),
            creates: open_flags.contains(Oflags::CREAT),
        };
        let permit = self.files.guard.open(self.files.folder(base)?, path, mode)?;

        let mut path = HostPath::new(&permit.path);
        let (mut scratch, path) = path.as_argument();
        let lookup = Lookupflags::empty();
        let opened = self.wasi.path_open(
            &mut scratch,
            base.into(),
            lookup,
            path,
            open_flags,
            rights,
            rights,
            flags,
        );
        let fd = opened.await?.into();
        let file = self.newly_opened_file();
        if let Some(file) = &file {
            self.files.guard.track_open_file(&permit.location, file);
        }
        let entry = OpenEntry { file, rights, flags, ..OpenEntry::folder(permit.location) };
        self.files.open.insert(fd, entry);
        Ok(fd)
    }

    /// WASI does not say which file a descriptor refers to. The new file is the only one in its
    /// table that is not yet shared with [`Files`].
    fn newly_opened_file(&mut self) -> Option<Arc<File>> {
        self.wasi.ctx().table.iter_mut().find_map(|entry| match entry.downcast_ref() {
            Some(Descriptor::File(open)) if Arc::strong_count(&open.file) == 1 => {
                Some(Arc::clone(&open.file))
            }
            _ => None,
        })
    }

    async fn fd_close(&mut self, memory: &mut GuestMemory<'_>, (fd,): (u32,)) -> Result {
        self.wasi.fd_close(memory, fd.into()).await?;
        self.files.open.remove(&fd);
        Ok(())
    }

    async fn fd_renumber(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (old, new): (u32, u32),
    ) -> Result {
        self.wasi.fd_renumber(memory, old.into(), new.into()).await?;
        match self.files.open.remove(&old) {
            Some(open) => self.files.open.insert(new, open),
            None => self.files.open.remove(&new),
        };
        Ok(())
    }

    async fn fd_write(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (fd, buffers, count, out): (u32, u32, u32, u32),
    ) -> Result {
        let buffers = GuestPtr::new((buffers, count));
        let written = if self.files.open.contains_key(&fd) {
            let offset = self.wasi.fd_tell(memory, fd.into())?;
            let (written, end) = self.write(memory, fd, buffers, offset).await?;
            self.wasi.fd_seek(memory, fd.into(), end.try_into()?, Whence::Set).await?;
            written
        } else {
            // It is a standard stream.
            self.wasi.fd_write(memory, fd.into(), buffers).await?
        };
        Ok(memory.write(GuestPtr::new(out), written)?)
    }

    async fn fd_pwrite(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (fd, buffers, count, offset, out): (u32, u32, u32, u64, u32),
    ) -> Result {
        let (written, _) = self.write(memory, fd, GuestPtr::new((buffers, count)), offset).await?;
        Ok(memory.write(GuestPtr::new(out), written)?)
    }

    /// Writes the first buffer that is not empty, as WASI does. Returns its length, and the
    /// offset at which it ends.
    async fn write(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: u32,
        buffers: GuestPtr<[Ciovec]>,
        offset: u64,
    ) -> Result<(u32, u64)> {
        let flags = self.wasi.fd_fdstat_get(memory, fd.into()).await?.fs_flags;
        let start = if flags.contains(Fdflags::APPEND) { None } else { Some(offset) };
        let (location, file) = self.files.file(fd).ok_or(Errno::Badf)?;
        for buffer in buffers.iter() {
            let Ciovec { buf, buf_len } = memory.read(buffer?)?;
            if buf_len > 0 {
                if location.path() == self.job.null_device {
                    return Ok((buf_len, 0));
                }
                let bytes = memory.as_cow(buf.as_array(buf_len))?;
                return Ok((buf_len, self.files.guard.write(location, file, start, &bytes)?));
            }
        }
        Ok((0, offset))
    }

    async fn fd_filestat_get(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (fd, out): (u32, u32),
    ) -> Result {
        let stat = self.wasi.fd_filestat_get(memory, fd.into()).await?;
        Ok(memory.write(GuestPtr::new(out), self.as_seen(stat))?)
    }

    async fn path_filestat_get(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (base, lookup, path, length, out): (u32, u32, u32, u32, u32),
    ) -> Result {
        let lookup = Lookupflags::from_bits_truncate(lookup);
        let path = GuestPtr::new((path, length));
        let stat = self.wasi.path_filestat_get(memory, base.into(), lookup, path).await?;
        Ok(memory.write(GuestPtr::new(out), self.as_seen(stat))?)
    }

    /// Whether the process must see the same on every machine. See [`Clocks::Fixed`].
    fn is_repeatable(&self) -> bool {
        matches!(self.job.config.clocks, Clocks::Fixed)
    }

    fn as_seen(&self, stat: Filestat) -> Filestat {
        if !self.is_repeatable() {
            return stat;
        }
        let size = if stat.filetype == Filetype::RegularFile { stat.size } else { 0 };
        Filestat { dev: 0, ino: 0, nlink: 1, size, atim: 0, mtim: 0, ctim: 0, ..stat }
    }

    async fn fd_filestat_set_size(
        &mut self,
        _: &mut GuestMemory<'_>,
        (fd, size): (u32, u64),
    ) -> Result {
        let (location, file) = self.files.file(fd).ok_or(Errno::Badf)?;
        Ok(self.files.guard.resize(location, file, size)?)
    }

    async fn fd_filestat_set_times(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (fd, accessed, modified, flags): (u32, u64, u64, u32),
    ) -> Result {
        self.files.guard.check_change(&self.files.open.get(&fd).ok_or(Errno::Badf)?.location)?;
        let flags = Fstflags::from_bits_truncate(flags as u16);
        self.wasi.fd_filestat_set_times(memory, fd.into(), accessed, modified, flags).await
    }

    async fn fd_readdir(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (fd, buffer, length, cookie, out): (u32, u32, u32, u64, u32),
    ) -> Result {
        let is_repeatable = self.is_repeatable();
        let open = self.files.open.get_mut(&fd).ok_or(Errno::Badf)?;
        let listing = match open.listing.take() {
            Some(listing) if listing.position == cookie && cookie > 0 => listing,
            _ => Listing::new(&open.location, cookie, is_repeatable).map_err(GuardError::Io)?,
        };
        let bytes = open.listing.insert(listing).read(length as usize).map_err(GuardError::Io)?;
        let filled = bytes.len().try_into()?;
        memory.copy_from_slice(&bytes, GuestPtr::new((buffer, filled)))?;
        Ok(memory.write(GuestPtr::<u32>::new(out), filled)?)
    }

    async fn path_create_directory(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (base, path, length): (u32, u32, u32),
    ) -> Result {
        let path = read_string(memory, path, length)?;
        let permit = self.files.guard.create_folder(self.files.folder(base)?, path)?;
        let mut path = HostPath::new(&permit.path);
        let (mut scratch, path) = path.as_argument();
        self.wasi.path_create_directory(&mut scratch, base.into(), path).await
    }

    async fn path_remove_directory(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (base, path, length): (u32, u32, u32),
    ) -> Result {
        let permit = self
            .files
            .guard
            .remove(self.files.folder(base)?, read_string(memory, path, length)?)?;
        let mut path = HostPath::new(&permit.path);
        let (mut scratch, path) = path.as_argument();
        self.wasi.path_remove_directory(&mut scratch, base.into(), path).await
    }

    async fn path_unlink_file(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (base, path, length): (u32, u32, u32),
    ) -> Result {
        let permit = self
            .files
            .guard
            .remove(self.files.folder(base)?, read_string(memory, path, length)?)?;
        let mut path = HostPath::new(&permit.path);
        let (mut scratch, path) = path.as_argument();
        self.wasi.path_unlink_file(&mut scratch, base.into(), path).await
    }

    async fn path_filestat_set_times(
        &mut self,
        memory: &mut GuestMemory<'_>,
        arguments: (u32, u32, u32, u32, u64, u64, u32),
    ) -> Result {
        let (base, lookup, path, length, accessed, modified, flags) = arguments;
        let path = read_string(memory, path, length)?;
        let permit =
            self.files.guard.set_times(self.files.folder(base)?, path, follows_link(lookup))?;
        let mut path = HostPath::new(&permit.path);
        let (mut scratch, path) = path.as_argument();
        let lookup = Lookupflags::empty();
        let flags = Fstflags::from_bits_truncate(flags as u16);
        let base = base.into();
        self.wasi
            .path_filestat_set_times(&mut scratch, base, lookup, path, accessed, modified, flags)
            .await
    }

    async fn path_rename(
        &mut self,
        memory: &mut GuestMemory<'_>,
        (old_base, old, old_length, new_base, new, new_length): (u32, u32, u32, u32, u32, u32),
    ) -> Result {
        Ok(self.files.guard.rename(
            self.files.folder(old_base)?,
            read_string(memory, old, old_length)?,
            self.files.folder(new_base)?,
            read_string(memory, new, new_length)?,
        )?)
    }

    async fn path_link(
        &mut self,
        _: &mut GuestMemory<'_>,
        _: (u32, u32, u32, u32, u32, u32, u32),
    ) -> Result {
        Err(self.files.guard.refuse_link().into())
    }

    async fn path_symlink(
        &mut self,
        _: &mut GuestMemory<'_>,
        _: (u32, u32, u32, u32, u32),
    ) -> Result {
        Err(self.files.guard.refuse_link().into())
    }
}

/// WASI reads a path only from a guest's memory, so this wraps a resolved path as a tiny memory.
struct HostPath(Vec<u8>);

impl HostPath {
    fn new(path: &str) -> Self {
        Self(path.into())
    }

    fn as_argument(&mut self) -> (GuestMemory<'_>, GuestPtr<str>) {
        let pointer = GuestPtr::new((0, self.0.len() as u32));
        (GuestMemory::Unshared(&mut self.0), pointer)
    }
}

fn read_string<'a>(memory: &'a GuestMemory<'_>, address: u32, length: u32) -> Result<&'a str> {
    Ok(memory.as_str(GuestPtr::new((address, length)))?.ok_or(Errno::Fault)?)
}

fn follows_link(lookup: u32) -> bool {
    Lookupflags::from_bits_truncate(lookup).contains(Lookupflags::SYMLINK_FOLLOW)
}
