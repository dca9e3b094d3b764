//! Compiles Python, the shell, the codecs and node, or loads them from the cache.

use std::{
    fs,
    io::Read as _,
    sync::{Arc, OnceLock},
};

use flate2::read::GzDecoder;
use folkmoot_wasm::Runtime;
use wasmtime::{Module, Result, error::Context as _};

use super::{
    ProgressCallback, ProgressStep,
    artifacts::{Artifacts, CACHE_FOLDER},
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

struct Node(Module);

/// Without `artifacts`, there is only node. The modules are mapped once for all of a runtime's
/// sandboxes.
pub(super) fn load(
    runtime: Arc<Runtime>,
    artifacts: Option<&Artifacts>,
    on_progress: ProgressCallback,
) -> Result<Programs> {
    let node = runtime.singleton::<Node>();
    let Node(node) = get_or_load(&node, || NODE.load(&runtime, on_progress).map(Node))?;
    let Some(artifacts) = artifacts else { return Programs::new(runtime, node, None) };
    let with_python = runtime.singleton::<PythonPrograms<Module>>();
    let with_python = get_or_load(&with_python, || {
        Ok(PythonPrograms {
            python: python(&runtime, artifacts, on_progress)?,
            shell: SHELL.load(&runtime, on_progress)?,
            convert: CONVERT.load(&runtime, on_progress)?,
        })
    })?;
    Programs::new(runtime, node, Some(with_python))
}

fn get_or_load<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(loaded) = cell.get() {
        return Ok(loaded);
    }
    let loaded = load()?;
    Ok(cell.get_or_init(|| loaded))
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

impl Embedded {
    fn load(&self, runtime: &Runtime, on_progress: ProgressCallback) -> Result<Module> {
        let Self { title, file, compressed } = *self;
        let checksum = CHECKSUMS.lines().find(|line| line.ends_with(file));
        let checksum = checksum.with_context(|| format!("{file} has no checksum"))?;
        let name = file.trim_end_matches(".wasm.gz");
        let mut step = None;
        runtime.load_module(&format!("{name}-{checksum:.16}"), || {
            step = Some(ProgressStep::begin(on_progress, &format!("Compiling {title}, once")));
            let mut wasm = Vec::new();
            GzDecoder::new(compressed).read_to_end(&mut wasm)?;
            Ok(wasm)
        })
    }
}
