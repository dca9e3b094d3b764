//! All of the host's `unsafe` code.
#![expect(unsafe_code, reason = "machine code, mappings and constructors cannot be checked")]

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt as _,
    path::{Path, PathBuf},
};

use rustix::mm::{MapFlags, ProtFlags, mmap};
use wasmtime::{Engine, Module, component::Component};

use super::child;

/// Runs before `main`, in every program that links this crate.
// SAFETY: the loader calls each pointer in this section as a C function. This one takes nothing,
// and uses only parts of `std` that need no `main`: the environment, the standard streams and
// threads.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[used]
static CONSTRUCTOR: extern "C" fn() = child::serve_if_asked;

/// Returns the shared library that holds this code, or `None` if the code is in the program itself.
#[cfg(target_os = "linux")]
pub(super) fn own_shared_library() -> Option<PathBuf> {
    use std::{
        ffi::{CStr, OsStr, c_void},
        mem::MaybeUninit,
        os::unix::ffi::OsStrExt as _,
    };

    let object_at = |address: *const c_void| {
        let mut object = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address, and has filled `object` unless it returns 0.
        unsafe {
            if libc::dladdr(address, object.as_mut_ptr()) == 0 {
                None
            } else {
                Some(object.assume_init())
            }
        }
    };
    // SAFETY: this has no preconditions.
    let program = object_at(unsafe { libc::getauxval(libc::AT_PHDR) } as *const c_void)?;
    let own = object_at(child::serve_if_asked as *const c_void)?;
    if own.dli_fbase == program.dli_fbase || own.dli_fname.is_null() {
        return None;
    }
    // SAFETY: the name is a C string that lasts while its library is loaded, and this code is in
    // it.
    Some(OsStr::from_bytes(unsafe { CStr::from_ptr(own.dli_fname) }.to_bytes()).into())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn own_shared_library() -> Option<PathBuf> {
    None
}

/// Loads the output of [`child::Job::Compile`].
pub(super) fn load_compiled(engine: &Engine, code: &[u8]) -> wasmtime::Result<Component> {
    // SAFETY: the bytes must be wasmtime's own output. They came from this same program, through a
    // private pipe, and the program exited successfully.
    unsafe { Component::deserialize(engine, code) }
}

/// Maps a compiled component from the cache.
pub(super) fn load_component(engine: &Engine, cached: &Path) -> wasmtime::Result<Component> {
    // SAFETY: the file must be wasmtime's own output, and must not change while it is mapped. Only
    // `Cache` writes it, by renaming a complete file into place, and has verified its checksum. No
    // guest may write in the cache. Anyone else who can is trusted like someone who can replace
    // this program.
    unsafe { Component::deserialize_file(engine, cached) }
}

/// Maps a compiled core module from the cache.
pub(super) fn load_module(engine: &Engine, cached: &Path) -> wasmtime::Result<Module> {
    // SAFETY: as for `load_component`.
    unsafe { Module::deserialize_file(engine, cached) }
}

/// Gives a part of a guest's memory the bytes of `file` from `offset`. Where the system's pages
/// allow, the file is mapped, so that a page is copied only when it is written.
pub(super) fn overlay(memory: &mut [u8], file: &File, offset: u64) -> io::Result<()> {
    if file.metadata()?.len() < offset.saturating_add(memory.len() as u64) {
        return Err(io::Error::other("the saved memory is too short"));
    }
    let page = rustix::param::page_size() as u64;
    let bounds = [memory.as_ptr().addr() as u64, memory.len() as u64, offset];
    if !bounds.iter().all(|bound| bound.is_multiple_of(page)) {
        return file.read_exact_at(memory, offset);
    }
    let protection = ProtFlags::READ | ProtFlags::WRITE;
    let flags = MapFlags::PRIVATE | MapFlags::FIXED;
    // SAFETY: we borrow all of these bytes exclusively, and they stay readable and writable, so
    // this is no more than writing to them. They are whole pages of a mapping that wasmtime's
    // on-demand allocator made for this one memory and will unmap; our engine does not use the
    // pooling allocator, which would reuse them. The file covers them all. It is an image in the
    // cache or a layer of a snapshot, which no guest can open and the host never shortens.
    unsafe { mmap(memory.as_mut_ptr().cast(), memory.len(), protection, flags, file, offset) }?;
    Ok(())
}
