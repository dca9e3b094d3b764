//! Compiles Python, the shell, the codecs and node, or loads them from the cache.

use std::{io::Read as _, sync::Arc};

use flate2::read::GzDecoder;
use folkmoot_wasm::{CompiledModule, Runtime};
use wasmtime::{Result, error::Context as _};

use super::{
    ProgressCallback, ProgressStep, Source,
    artifacts::{self, Artifacts, CACHE_FOLDER},
    edits, wheels,
};
use crate::process::{Programs, PythonPrograms};

/// A program that `programs/build` makes from the source beside it.
struct Embedded {
    /// What a person is told is being compiled.
    title: &'static str,
    file: &'static str,
    compressed: &'static [u8],
}

macro_rules! embedded {
    ($title:literal, $file:literal) => {
        Embedded {
            title: $title,
            file: $file,
            compressed: include_bytes!(concat!("../built/", $file)),
        }
    };
}

const SHELL: Embedded = embedded!("the shell", "shell.wasm.gz");
const CONVERT: Embedded = embedded!("the codecs", "convert.wasm.gz");
const NODE: Embedded = embedded!("JavaScript", "node.wasm.gz");
/// Hashing the programs themselves would read megabytes at each start.
const CHECKSUMS: &str = include_str!("../built/checksums.txt");

/// Without `artifacts`, there is only node. The modules are mapped once for all of a runtime's
/// sandboxes.
pub(super) fn load(
    runtime: Arc<Runtime>,
    artifacts: Option<(&Artifacts, &Source)>,
    on_progress: ProgressCallback,
) -> Result<Programs> {
    let node = shared(&runtime, || NODE.open(&runtime, on_progress))?;
    let Some((artifacts, source)) = artifacts else { return Programs::new(runtime, node, None) };
    let with_python = shared(&runtime, || {
        Ok(PythonPrograms {
            python: python(&runtime, artifacts, source, on_progress)?,
            shell: SHELL.open(&runtime, on_progress)?,
            convert: CONVERT.open(&runtime, on_progress)?,
        })
    })?;
    Programs::new(runtime, node, Some(with_python))
}

/// Returns the runtime's one value of this type, which is opened if it has none yet.
fn shared<T: Send + Sync + 'static>(
    runtime: &Runtime,
    open: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let cell = runtime.singleton::<Arc<T>>();
    if let Some(opened) = cell.get() {
        return Ok(Arc::clone(opened));
    }
    let opened = Arc::new(open()?);
    Ok(Arc::clone(cell.get_or_init(|| opened)))
}

fn python(
    runtime: &Runtime,
    artifacts: &Artifacts,
    source: &Source,
    on_progress: ProgressCallback,
) -> Result<CompiledModule> {
    // The step begins only if the module is not cached, and must last until it has been compiled.
    let mut step = None;
    let module = runtime.open_module(&format!("{CACHE_FOLDER}-{}", edits::key()?), || {
        let wasm = artifacts::read_wasm(runtime.cache(), source, on_progress)?;
        let text = "Compiling Python, once; this takes about three minutes of processor time";
        step = Some(ProgressStep::begin(on_progress, text));
        edits::apply(&wasm, &wheels::extensions(&artifacts.wheels)?)
    })?;
    artifacts::discard_wasm(runtime.cache());
    Ok(module)
}

impl Embedded {
    fn open(&self, runtime: &Runtime, on_progress: ProgressCallback) -> Result<CompiledModule> {
        let Self { title, file, compressed } = *self;
        let checksum = CHECKSUMS.lines().find(|line| line.ends_with(file));
        let checksum = checksum.with_context(|| format!("{file} has no checksum"))?;
        let name = file.trim_end_matches(".wasm.gz");
        let mut step = None;
        runtime.open_module(&format!("{name}-{checksum:.16}"), || {
            step = Some(ProgressStep::begin(on_progress, &format!("Compiling {title}, once")));
            let mut wasm = Vec::new();
            GzDecoder::new(compressed).read_to_end(&mut wasm)?;
            Ok(wasm)
        })
    }
}
