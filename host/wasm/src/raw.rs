//! All of the host's `unsafe` code.
#![expect(unsafe_code, reason = "wasmtime cannot check machine code or mappings that it is given")]

use std::{fs::File, io, path::Path};

use rustix::mm::{MapFlags, ProtFlags, mmap};
use wasmtime::{Engine, Module, component::Component};

/// Maps a compiled component from the cache.
pub(crate) fn load_component(engine: &Engine, cached: &Path) -> wasmtime::Result<Component> {
    // SAFETY: the file must be wasmtime's own output, and must not change while it is mapped. Only
    // `Cache` writes it, whole and by renaming, and has checked its seal. No guest may write in the
    // cache's folder, and whoever else can is trusted as much as whoever can replace this program.
    unsafe { Component::deserialize_file(engine, cached) }
}

/// Maps a compiled core module from the cache.
pub(crate) fn load_module(engine: &Engine, cached: &Path) -> wasmtime::Result<Module> {
    // SAFETY: as for `load_component`.
    unsafe { Module::deserialize_file(engine, cached) }
}

/// Gives a guest's whole memory the contents of `image`, copying a page only when it is written.
pub(crate) fn overlay(memory: &mut [u8], image: &File) -> io::Result<()> {
    if image.metadata()?.len() != memory.len() as u64 {
        return Err(io::Error::other("the memory image has the wrong size"));
    }
    let (access, kind) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::FIXED);
    // SAFETY: we borrow all of these bytes exclusively, and they stay readable and writable, so this
    // is no more than writing to them. They are whole pages of a mapping that wasmtime's on-demand
    // allocator made for this one memory and will unmap; our engine does not use the pooling
    // allocator, which would hand them on. The file covers them all, and the cache never shortens a file.
    unsafe { mmap(memory.as_mut_ptr().cast(), memory.len(), access, kind, image, 0) }?;
    Ok(())
}
