//! All of the host's `unsafe` code.
#![expect(unsafe_code, reason = "wasmtime cannot check machine code that it is given")]

use std::path::Path;

use wasmtime::{Engine, component::Component};

/// Maps a compiled component from the cache.
pub(crate) fn load_component(engine: &Engine, cached: &Path) -> wasmtime::Result<Component> {
    // SAFETY: the file must be wasmtime's own output, and must not change while it is mapped. Only
    // `Cache` writes it, whole and by renaming, and no guest can reach the cache's folder. Whoever
    // else can write there is trusted as much as whoever can replace this program.
    unsafe { Component::deserialize_file(engine, cached) }
}
