//! Writes the WIT world that a plugin is built against, in any language but Rust.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::{embedded, role::Role};

/// The name of the world.
pub(crate) const WORLD: &str = "guest";

/// Writes the WIT into `scratch`, and returns its folder.
///
/// The world exports only these roles, so that a team that needs another role from the plugin is
/// refused before it runs. `hint` tells the author how to declare a role, in case there is none.
pub(crate) fn write(
    scratch: &Path,
    roles: &[Role],
    imports: &[&str],
    hint: &str,
) -> Result<PathBuf> {
    ensure!(!roles.is_empty(), "it has no tool, selector, agent or hook\nhint: {hint}");
    let folder = scratch.join("wit");
    embedded::unpack("wit", &folder)?;
    embedded::unpack("wasi", &folder.join("deps"))?;
    let imports = imports.iter().map(|interface| format!("  import {interface};\n"));
    let includes = roles.iter().map(|role| format!("  include {}-plugin;\n", role.name()));
    let items: String = imports.chain(includes).collect();
    embedded::write(&folder.join("guest.wit"), format!("world {WORLD} {{\n{items}}}\n"))?;
    Ok(folder)
}
