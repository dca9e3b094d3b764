//! Compiles Python, the shell and the codecs, or loads them from the cache.

use std::{fs, io::Read as _, sync::Arc};

use flate2::read::GzDecoder;
use folkmoot_wasm::Runtime;
use wasmtime::{Module, Result};

use super::{
    ProgressCallback, ProgressStep,
    artifacts::{Artifacts, CACHE_FOLDER},
    edits, wheels,
};
use crate::process::{Modules, Programs};

/// `programs/build` makes these from the source beside it.
const SHELL: &[u8] = include_bytes!("../built/shell.wasm.gz");
const CONVERT: &[u8] = include_bytes!("../built/convert.wasm.gz");
/// Hashing the programs themselves would read megabytes at each start.
const CHECKSUMS: &str = include_str!("../built/checksums.txt");

/// The modules are mapped once for all of a runtime's sandboxes.
pub(super) fn load(
    runtime: Arc<Runtime>,
    artifacts: &Artifacts,
    on_progress: ProgressCallback,
) -> Result<Programs> {
    let cell = runtime.singleton::<Modules>();
    if let Some(modules) = cell.get() {
        return Programs::new(runtime, modules);
    }
    let modules = Modules {
        python: python(&runtime, artifacts, on_progress)?,
        shell: embedded(&runtime, "shell", SHELL, on_progress)?,
        convert: embedded(&runtime, "codecs", CONVERT, on_progress)?,
    };
    Programs::new(runtime, cell.get_or_init(|| modules))
}

fn python(
    runtime: &Runtime,
    artifacts: &Artifacts,
    on_progress: ProgressCallback,
) -> Result<Module> {
    // The step begins only if the module is not cached, and must last until it has been compiled.
    let mut step = None;
    runtime.load_module(&format!("{CACHE_FOLDER}-{}", edits::key()?), || {
        let text = "Compiling Python, once; this takes about three minutes of processor time";
        step = Some(ProgressStep::begin(on_progress, text));
        edits::apply(&fs::read(&artifacts.wasm)?, &wheels::extensions(&artifacts.wheels)?)
    })
}

fn embedded(
    runtime: &Runtime,
    name: &str,
    compressed: &[u8],
    on_progress: ProgressCallback,
) -> Result<Module> {
    let key = format!("{name}-{:.16}", blake3::hash(CHECKSUMS.as_bytes()).to_hex().as_str());
    let mut step = None;
    runtime.load_module(&key, || {
        step = Some(ProgressStep::begin(on_progress, &format!("Compiling the {name}, once")));
        let mut wasm = Vec::new();
        GzDecoder::new(compressed).read_to_end(&mut wasm)?;
        Ok(wasm)
    })
}
