//! Finds compiled code that came with this program, so that a new machine need not compile it.
//!
//! The code is in a zip archive at the end of the program's own file. It is native code, and there it
//! is exactly as trustworthy as the program. A file beside the program would not be.

use std::{env, fs::File, io, path::Path};

use folkmoot_os::names::with_slashes;
use wasmtime::Result;
use zip::ZipArchive;

/// Writes the entry with this name at `path`. Returns `false` if the program has no such entry.
pub(super) fn unpack(name: &Path, path: &Path) -> Result<bool> {
    let Ok(program) = env::current_exe().and_then(File::open) else { return Ok(false) };
    let Ok(mut archive) = ZipArchive::new(io::BufReader::new(program)) else { return Ok(false) };
    let Ok(mut entry) = archive.by_name(&with_slashes(name)) else { return Ok(false) };
    io::copy(&mut entry, &mut File::create(path)?)?;
    Ok(true)
}
