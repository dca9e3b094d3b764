//! Loads machine code and maps memory, neither of which the compiler can check.
#![expect(unsafe_code, reason = "machine code and mappings cannot be checked")]

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use folkmoot_os::files::FileExt as _;
use wasmtime::{Config, Engine, Module, component::Component};

/// Lets the compiler use these features of the processor, by Cranelift's names for them.
pub(super) fn enable_cpu_features(config: &mut Config, features: &[&str]) {
    for feature in features {
        // SAFETY: such a flag only chooses instructions. wasmtime refuses to load code that has an
        // instruction which this processor lacks.
        unsafe { config.cranelift_flag_enable(feature) };
    }
}

/// Loads the output of [`Job::Compile`](super::child::Job::Compile).
pub(super) fn load_compiled(engine: &Engine, code: &[u8]) -> wasmtime::Result<Component> {
    // SAFETY: the bytes must be wasmtime's own output. They came from this same program, through a
    // private pipe, and the program exited successfully.
    unsafe { Component::deserialize(engine, code) }
}

/// Maps a compiled component from the cache. It is read instead where a file cannot be mapped as
/// code, as on a disk that is mounted `noexec`, or under wine.
pub(super) fn load_component(engine: &Engine, cached: &Path) -> wasmtime::Result<Component> {
    // SAFETY: the file must be wasmtime's own output, and must not change while it is mapped. Only
    // `Cache` writes it, by renaming a complete file into place, and has verified its checksum. No
    // guest may write in the cache. Anyone else who can is trusted like someone who can replace
    // this program.
    unsafe {
        Component::deserialize_file(engine, cached)
            .or_else(|_| Component::deserialize(engine, fs::read(cached)?))
    }
}

/// Does the same for a core module.
pub(super) fn load_module(engine: &Engine, cached: &File) -> wasmtime::Result<Module> {
    // SAFETY: as for `load_component`.
    if let Ok(module) = unsafe { Module::deserialize_open_file(engine, cached.try_clone()?) } {
        return Ok(module);
    }
    let mut code = vec![0; cached.metadata()?.len().try_into()?];
    cached.read_exact_at(&mut code, 0)?;
    // SAFETY: these are the same file's bytes.
    unsafe { Module::deserialize(engine, code) }
}

/// Gives a part of a guest's memory the bytes of `file` from `offset`.
pub(super) fn overlay(memory: &mut [u8], file: &File, offset: u64) -> io::Result<()> {
    // SAFETY: wasmtime's on-demand allocator has made a mapping for this one memory, and will unmap
    // it; our engine does not use the pooling allocator, which would reuse it. The file is an image
    // in the cache or a layer of a snapshot, which no guest can open and the host never changes.
    unsafe { folkmoot_os::memory::overlay(memory, file, offset) }
}
