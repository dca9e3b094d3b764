//! Makes a component of a core module, for the languages whose compilers cannot.

use std::path::Path;

use anyhow::Result;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_bindgen_core::wit_parser::{Resolve, WorldId};
use wit_component::ComponentEncoder;

use crate::{
    role::Role,
    world::{self, WORLD},
};

/// What an SDK may call in any role. The component imports only what its module does call.
const IMPORTS: [&str; 4] =
    ["shared", "moments", "wasi:clocks/monotonic-clock@0.2.0", "wasi:http/outgoing-handler@0.2.0"];

/// Returns the world of a plugin with these roles. `hint` is as for [`world::write`].
pub(crate) fn world(scratch: &Path, roles: &[Role], hint: &str) -> Result<(Resolve, WorldId)> {
    let wit = world::write(scratch, roles, &IMPORTS, hint)?;
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_path(wit)?;
    let world = resolve.select_world(&[package], Some(WORLD))?;
    Ok((resolve, world))
}

/// Wraps a module that was built for WASI preview 1, and has its world in a custom section.
pub(crate) fn encode(module: &[u8]) -> Result<Vec<u8>> {
    ComponentEncoder::default()
        .validate(true)
        .module(module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
}
