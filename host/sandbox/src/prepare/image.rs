//! Makes the memory image that every script starts from, in which the usual libraries are imported.

use std::{fs, path::Path};

use folkmoot_wasm::{MemoryImage, Mount};
use wasmtime::Result;

use super::{
    ProgressCallback, ProgressStep, artifacts::CACHE_FOLDER, edits, packages::ADDED,
    run_setup_script, wheels,
};
use crate::interpreter::Python;

macro_rules! guest_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../guest/_sandbox/", $name)))),*] };
}

/// The name and source of each of Folkmoot's own Python files, which are part of every image.
const GUEST: &[(&str, &str)] = &guest_files!(
    "__init__.py",
    "autogen.py",
    "c_types.py",
    "default_integer.py",
    "event_loop.py",
    "frameworks.py",
    "functions.py",
    "host_channel.py",
    "image.py",
    "neighbours.py",
    "notebook.py",
    "packages.py",
    "patching.py",
    "positions.py",
    "schema.py",
    "script.py",
    "source_check.py",
    "strftime.py",
    "threads/__init__.py",
    "threads/pool.py",
    "threads/primitives.py",
    "threads/scheduler.py",
    "tls.py",
    "tools.py",
    "unsupported.py",
    "web/__init__.py",
    "web/connection.py",
    "web/for_aiohttp.py",
    "web/for_http_client.py",
    "web/for_httpx.py"
);

/// Each list of mount paths and of fonts has its own image, because the interpreter remembers them.
pub(super) fn get(
    python: &Python,
    mounts: &[Mount],
    fonts_key: &str,
    on_progress: ProgressCallback,
) -> Result<MemoryImage> {
    let mount_paths: Vec<_> = mounts.iter().map(|mount| &mount.guest_path).collect();
    let edits_key = edits::key()?;
    let wheels_key = wheels::key();
    let inputs = format!("{edits_key} {wheels_key} {GUEST:?} {mount_paths:?} {fonts_key}");
    let key = blake3::hash(inputs.as_bytes()).to_string();
    python.runtime.load_memory_image(&format!("{CACHE_FOLDER}/images/{key:.32}"), |path| {
        let _step = ProgressStep::begin(on_progress, "Warming Python up");
        warm_up(python, mounts, path)
    })
}

/// Runs the imports once, and saves the interpreter's memory at `image`.
fn warm_up(python: &Python, mounts: &[Mount], image: &Path) -> Result<()> {
    let read_only = |mount: &Mount| Mount::built_in(&mount.guest_path, mount.host_path.clone());
    let mounts: Vec<_> = mounts.iter().map(read_only).collect();
    let workspace = tempfile::tempdir()?;
    let package = workspace.path().join(".host/_sandbox");
    for (name, source) in GUEST {
        let path = package.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&package))?;
        fs::write(path, source)?;
    }
    // Many modules look for `ssl` as they are imported, so it is put in place before them.
    let source = format!(
        "import sys
sys.path = ['/work/.host', *sys.path, '{ADDED}']
import _sandbox.tls; _sandbox.tls.install()
import _sandbox.image; _sandbox.image.prepare()"
    );
    run_setup_script(python, &mounts, workspace.path(), &source, |memory| {
        Ok(fs::write(image, memory)?)
    })
}
