//! Makes the memory image that every script starts from, in which the usual libraries are imported.

use std::{fs, path::Path, sync::Arc};

use folkmoot_wasm::{MemoryImage, Mount};
use wasmtime::Result;

use super::{
    ProgressCallback, ProgressStep, artifacts::CACHE_FOLDER, edits, packages::ADDED,
    run_setup_script, wheels,
};
use crate::process::Programs;

macro_rules! guest_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../guest/", $name)))),*] };
}

/// The name and source of each of Folkmoot's own Python files, which are part of every image.
const GUEST: &[(&str, &str)] = &guest_files!(
    "_sandbox/__init__.py",
    "_sandbox/c_types.py",
    "_sandbox/commands/__init__.py",
    "_sandbox/commands/download.py",
    "_sandbox/commands/pip.py",
    "_sandbox/commands/python.py",
    "_sandbox/commands/sqlite.py",
    "_sandbox/default_integer.py",
    "_sandbox/event_loop.py",
    "_sandbox/fonts.py",
    "_sandbox/formats/__init__.py",
    "_sandbox/formats/codecs.py",
    "_sandbox/formats/from_arrow.py",
    "_sandbox/formats/jpeg.py",
    "_sandbox/formats/parquet.py",
    "_sandbox/formats/to_arrow.py",
    "_sandbox/host_channel.py",
    "_sandbox/image.py",
    "_sandbox/libraries.py",
    "_sandbox/magics.py",
    "_sandbox/main_module.py",
    "_sandbox/notebook.py",
    "_sandbox/packages.py",
    "_sandbox/patching.py",
    "_sandbox/plugin/__init__.py",
    "_sandbox/plugin/autogen.py",
    "_sandbox/plugin/frameworks.py",
    "_sandbox/plugin/functions.py",
    "_sandbox/plugin/host.py",
    "_sandbox/plugin/http_tool.py",
    "_sandbox/plugin/neighbours.py",
    "_sandbox/plugin/roles.py",
    "_sandbox/plugin/source_check.py",
    "_sandbox/positions.py",
    "_sandbox/processes.py",
    "_sandbox/script.py",
    "_sandbox/strftime.py",
    "_sandbox/threads/__init__.py",
    "_sandbox/threads/pool.py",
    "_sandbox/threads/primitives.py",
    "_sandbox/threads/scheduler.py",
    "_sandbox/tls.py",
    "_sandbox/tools.py",
    "_sandbox/unsupported.py",
    "_sandbox/web/__init__.py",
    "_sandbox/web/connection.py",
    "_sandbox/web/for_aiohttp.py",
    "_sandbox/web/for_http_client.py",
    "_sandbox/web/for_httpx.py",
    "folkmoot/__init__.py",
    "folkmoot/_chat.py",
    "folkmoot/_host.py",
    "folkmoot/_logs.py",
    "folkmoot/_registry.py",
    "folkmoot/_roles.py",
    "folkmoot/_schema.py"
);

/// Each list of fonts has its own image, because matplotlib remembers them.
pub(super) fn get(
    programs: &Arc<Programs>,
    mounts: &[Mount],
    fonts_key: &str,
    on_progress: ProgressCallback,
) -> Result<MemoryImage> {
    let edits_key = edits::key()?;
    let wheels_key = wheels::key();
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{edits_key} {wheels_key} {fonts_key}").as_bytes());
    for (name, source) in GUEST {
        hasher.update(format!("\0{name}\0{source}").as_bytes());
    }
    let key = hasher.finalize().to_string();
    programs.runtime.load_memory_image(&format!("{CACHE_FOLDER}/images/{key:.32}"), |path| {
        let _step = ProgressStep::begin(on_progress, "Warming Python up");
        warm_up(programs, mounts, path)
    })
}

/// Runs the imports once, and saves the interpreter's memory at `image`.
fn warm_up(programs: &Arc<Programs>, mounts: &[Mount], image: &Path) -> Result<()> {
    let workspace = tempfile::tempdir()?;
    let package = workspace.path().join(".host");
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
    let mut script = run_setup_script(programs, None, mounts, workspace.path(), &source)?;
    Ok(MemoryImage::write(script.memory_for_any_job()?, image)?)
}
