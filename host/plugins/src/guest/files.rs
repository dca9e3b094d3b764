//! Puts the [`Guard`] between a component and `wasi:filesystem`.

mod stream;

use std::{collections::HashMap, fs::File, sync::Arc};

use folkmoot_wasm::{
    Grants,
    files::{DiskUsage, Guard, GuardError, Location, OpenMode},
};
use wasmtime::{
    Result,
    component::{Linker, Resource},
    error::Context as _,
};
use wasmtime_wasi::{
    WasiCtxBuilder,
    filesystem::{Descriptor, WasiFilesystemView as _},
    p2::{
        DynOutputStream, FsError, FsResult,
        bindings::filesystem::{
            preopens::Host as _,
            types::{
                DescriptorFlags, ErrorCode, HostDescriptor as _, NewTimestamp, OpenFlags, PathFlags,
            },
        },
    },
    runtime::spawn_blocking,
};

use super::Guest;
use crate::limits::Limits;
use stream::FileStream;

/// These must have the version that `wasmtime_wasi` defines, or nothing is replaced.
const TYPES: &str = "wasi:filesystem/types@0.2.12";
const PREOPENS: &str = "wasi:filesystem/preopens@0.2.12";

type Handle = Resource<Descriptor>;

/// A component's folders, and what it has open in them.
pub(super) struct Files {
    pub(super) guard: Arc<Guard>,
    /// The location of each descriptor, by its index in the resource table. An entry is replaced
    /// when its index is reused.
    locations: HashMap<u32, Location>,
}

impl Files {
    /// Opens the granted mounts in `wasi`, if this call has them.
    pub(super) fn new(
        wasi: &mut WasiCtxBuilder,
        grants: &Grants,
        limits: &Limits,
        has_mounts: bool,
    ) -> Result<Self> {
        let mounts = if has_mounts { &grants.mounts[..] } else { &[] };
        let mut folders = Vec::new();
        for mount in mounts {
            let folder = mount.open(grants)?;
            folder.preopen(wasi)?;
            folders.push(folder);
        }
        let guard = Guard::new(folders, DiskUsage { bytes: limits.disk, files: limits.max_files });
        Ok(Self { guard: Arc::new(guard), locations: HashMap::new() })
    }

    fn location(&self, handle: &Handle) -> FsResult<Location> {
        Ok(self.locations.get(&handle.rep()).ok_or(ErrorCode::BadDescriptor)?.clone())
    }

    /// Calls the guard on a thread that may block.
    fn with_guard<T, F>(
        &self,
        handle: &Handle,
        call: F,
    ) -> impl Future<Output = FsResult<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Guard, &Location) -> Result<T, GuardError> + Send + 'static,
    {
        let guard = Arc::clone(&self.guard);
        let location = self.location(handle);
        async move {
            let location = location?;
            Ok(spawn_blocking(move || call(&guard, &location)).await?)
        }
    }
}

/// Replaces methods of `descriptor` with those of [`Guest`]. Each gets its arguments as one tuple.
macro_rules! replace {
    ($types:ident, $($name:literal => $method:ident),* $(,)?) => {$(
        $types.func_wrap_async(concat!("[method]descriptor.", $name), |mut store, arguments| {
            Box::new(async move {
                match store.data_mut().$method(arguments).await {
                    Ok(value) => Ok((Ok(value),)),
                    Err(error) => Ok((Err(FsError::downcast(error)?),)),
                }
            })
        })?;
    )*};
}

/// Replaces the functions that open or change anything. WASI's own must be in the linker.
pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    linker.allow_shadowing(true);
    linker.instance(PREOPENS)?.func_wrap("get-directories", |mut store, (): ()| {
        Ok((store.data_mut().get_directories()?,))
    })?;
    let mut types = linker.instance(TYPES)?;
    replace!(
        types,
        "open-at" => open_at,
        "create-directory-at" => create_directory_at,
        "remove-directory-at" => remove_directory_at,
        "unlink-file-at" => unlink_file_at,
        "rename-at" => rename_at,
        "link-at" => link_at,
        "symlink-at" => symlink_at,
        "set-times-at" => set_times_at,
        "set-times" => set_times,
        "set-size" => set_size,
        "write" => write,
        "write-via-stream" => write_via_stream,
        "append-via-stream" => append_via_stream,
    );
    linker.allow_shadowing(false);
    Ok(())
}

impl Guest {
    fn get_directories(&mut self) -> Result<Vec<(Handle, String)>> {
        let directories = self.filesystem().get_directories()?;
        let mut roots = self.files.guard.roots();
        for (handle, _) in &directories {
            let root = roots.next().context("a folder has no guard")?;
            self.files.locations.insert(handle.rep(), root);
        }
        Ok(directories)
    }

    async fn open_at(
        &mut self,
        (base, lookup, path, open_flags, mut flags): (
            Handle,
            PathFlags,
            String,
            OpenFlags,
            DescriptorFlags,
        ),
    ) -> FsResult<Handle> {
        let mode = OpenMode {
            follows_link: lookup.contains(PathFlags::SYMLINK_FOLLOW),
            writes: flags.contains(DescriptorFlags::WRITE)
                || open_flags.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE),
            creates: open_flags.contains(OpenFlags::CREATE),
        };
        let permit = self
            .files
            .with_guard(&base, move |guard, location| guard.open(location, &path, mode))
            .await?;
        // The guard must be able to read the file, to check its contents after each write.
        flags |= DescriptorFlags::READ;
        let path = permit.path.clone();
        let handle =
            self.filesystem().open_at(base, PathFlags::empty(), path, open_flags, flags).await?;
        if let Ok(file) = self.file(&handle) {
            self.files.guard.track_open_file(&permit.location, &file);
        }
        self.files.locations.insert(handle.rep(), permit.location);
        Ok(handle)
    }

    async fn create_directory_at(&mut self, (base, path): (Handle, String)) -> FsResult<()> {
        let permit = self
            .files
            .with_guard(&base, move |guard, location| guard.create_folder(location, &path))
            .await?;
        self.filesystem().create_directory_at(base, permit.path).await
    }

    async fn remove_directory_at(&mut self, (base, path): (Handle, String)) -> FsResult<()> {
        let permit = self
            .files
            .with_guard(&base, move |guard, location| guard.remove(location, &path))
            .await?;
        self.filesystem().remove_directory_at(base, permit.path).await
    }

    async fn unlink_file_at(&mut self, (base, path): (Handle, String)) -> FsResult<()> {
        let permit = self
            .files
            .with_guard(&base, move |guard, location| guard.remove(location, &path))
            .await?;
        self.filesystem().unlink_file_at(base, permit.path).await
    }

    async fn rename_at(
        &mut self,
        (old_base, old_path, new_base, new_path): (Handle, String, Handle, String),
    ) -> FsResult<()> {
        let new_base = self.files.location(&new_base)?;
        let rename = move |guard: &Guard, old_base: &Location| {
            guard.rename(old_base, &old_path, &new_base, &new_path)
        };
        self.files.with_guard(&old_base, rename).await
    }

    async fn link_at(&mut self, _: (Handle, PathFlags, String, Handle, String)) -> FsResult<()> {
        Err(self.files.guard.refuse_link().into())
    }

    async fn symlink_at(&mut self, _: (Handle, String, String)) -> FsResult<()> {
        Err(self.files.guard.refuse_link().into())
    }

    async fn set_times_at(
        &mut self,
        (base, lookup, path, accessed, modified): (
            Handle,
            PathFlags,
            String,
            NewTimestamp,
            NewTimestamp,
        ),
    ) -> FsResult<()> {
        let follows_link = lookup.contains(PathFlags::SYMLINK_FOLLOW);
        let permit = self
            .files
            .with_guard(&base, move |guard, location| {
                guard.set_times(location, &path, follows_link)
            })
            .await?;
        self.filesystem()
            .set_times_at(base, PathFlags::empty(), permit.path, accessed, modified)
            .await
    }

    async fn set_times(
        &mut self,
        (handle, accessed, modified): (Handle, NewTimestamp, NewTimestamp),
    ) -> FsResult<()> {
        self.files.with_guard(&handle, Guard::check_change).await?;
        self.filesystem().set_times(handle, accessed, modified).await
    }

    async fn set_size(&mut self, (handle, size): (Handle, u64)) -> FsResult<()> {
        let file = self.file(&handle)?;
        self.files
            .with_guard(&handle, move |guard, location| guard.resize(location, &file, size))
            .await
    }

    async fn write(&mut self, (handle, bytes, offset): (Handle, Vec<u8>, u64)) -> FsResult<u64> {
        let file = self.file(&handle)?;
        let write = move |guard: &Guard, location: &Location| {
            guard.write(location, &file, Some(offset), &bytes)
        };
        Ok(self.files.with_guard(&handle, write).await? - offset)
    }

    async fn write_via_stream(
        &mut self,
        (handle, offset): (Handle, u64),
    ) -> FsResult<Resource<DynOutputStream>> {
        self.stream(&handle, Some(offset))
    }

    async fn append_via_stream(
        &mut self,
        (handle,): (Handle,),
    ) -> FsResult<Resource<DynOutputStream>> {
        self.stream(&handle, None)
    }

    fn stream(
        &mut self,
        handle: &Handle,
        offset: Option<u64>,
    ) -> FsResult<Resource<DynOutputStream>> {
        let guard = Arc::clone(&self.files.guard);
        let stream =
            FileStream::new(guard, self.files.location(handle)?, self.file(handle)?, offset);
        Ok(self.filesystem().table.push(Box::new(stream) as DynOutputStream)?)
    }

    fn file(&mut self, handle: &Handle) -> FsResult<Arc<File>> {
        match self.filesystem().table.get(handle)? {
            Descriptor::File(file) => Ok(Arc::clone(&file.file)),
            Descriptor::Dir(_) => Err(ErrorCode::BadDescriptor.into()),
        }
    }
}
