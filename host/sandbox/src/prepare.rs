//! Gets a sandbox ready, by downloading, compiling and warming up whatever the cache lacks.

mod artifacts;
mod edits;
mod image;
mod installer;
mod packages;
mod progress;
mod wheels;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use folkmoot_wasm::{Mount, Runtime, cache, files::Folder};
use wasmtime::{Module, Result, ensure, error::Context as _};

pub use progress::{Preparation, ProgressCallback};

use crate::{
    interpreter::{HostChannel, Interpreter, Python, Start, WORKSPACE},
    sandbox::Sandbox,
    settings::Settings,
};
use artifacts::Artifacts;
use progress::ProgressStep;

impl Sandbox {
    /// Makes a sandbox. This blocks, for minutes the first time, and needs a tokio runtime's
    /// context.
    ///
    /// # Errors
    ///
    /// If the Python runtime, a package or a font cannot be obtained.
    pub fn prepare(
        runtime: Arc<Runtime>,
        settings: Settings,
        source: &Source,
        on_progress: ProgressCallback,
    ) -> Result<Self, PrepareError> {
        let runtime_error = |error: wasmtime::Error| PrepareError::Runtime(format!("{error:#}"));
        let artifacts =
            Artifacts::get(runtime.cache(), source, on_progress).map_err(runtime_error)?;
        let python = load_python(runtime, &artifacts, on_progress).map_err(runtime_error)?;
        apply_settings(python, &artifacts, settings, on_progress)
            .map_err(|error| PrepareError::Settings(format!("{error:#}")))
    }

    /// Says, in a sentence for people, whether the Python runtime is in this cache or must be
    /// fetched.
    ///
    /// # Errors
    ///
    /// If it must be fetched, and there is no program to fetch it with.
    pub fn readiness(cache: &Path) -> Result<&'static str, MissingInstaller> {
        if Artifacts::are_in(cache) {
            Ok("Python is in the cache")
        } else if installer::is_available() {
            Ok("Python is fetched at first use, or by `folkmoot prepare`")
        } else {
            Err(MissingInstaller)
        }
    }
}

/// Where the Python runtime comes from, if the cache lacks it.
#[derive(Clone, Debug, Default)]
pub enum Source {
    /// The package index that the user's `uv` or `pip` is set up for.
    #[default]
    Index,
    /// A local copy of its wheel. The wheels of the added packages are in the same folder.
    Wheel(PathBuf),
}

/// Why a sandbox cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum PrepareError {
    /// The Python runtime cannot be fetched or compiled.
    #[error("{0}")]
    Runtime(String),
    /// A package or a font in the settings cannot be obtained.
    #[error("{0}")]
    Settings(String),
}

/// The Python runtime is not in the cache, and cannot be fetched.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("Python is not in the cache, and neither uv nor pip is installed to fetch it")]
#[non_exhaustive]
pub struct MissingInstaller;

/// The interpreter's module, which is mapped once for all of a runtime's sandboxes.
struct PythonModule(Module);

fn load_python(
    runtime: Arc<Runtime>,
    artifacts: &Artifacts,
    on_progress: ProgressCallback,
) -> Result<Python> {
    let cell = runtime.singleton::<PythonModule>();
    if let Some(PythonModule(module)) = cell.get() {
        return Python::new(runtime, module);
    }
    let key = format!("{}-{}", artifacts::CACHE_FOLDER, edits::key()?);
    // The step begins only if the module is not cached, and must last until it has been compiled.
    let mut step = None;
    let module = runtime.load_module(&key, || {
        let text = "Compiling Python, once; this takes about three minutes of processor time";
        step = Some(ProgressStep::begin(on_progress, text));
        edits::apply(&fs::read(&artifacts.wasm)?, &wheels::extensions(&artifacts.wheels)?)
    })?;
    drop(step);
    let PythonModule(module) = cell.get_or_init(|| PythonModule(module));
    Python::new(runtime, module)
}

/// Installs the packages and the fonts, and loads the image that goes with them.
fn apply_settings(
    python: Python,
    artifacts: &Artifacts,
    settings: Settings,
    on_progress: ProgressCallback,
) -> Result<Sandbox> {
    let fonts_key = fonts_key(&settings.fonts)?;
    let fonts = copy_fonts(&python.runtime, &settings.fonts, &fonts_key)?;
    let mut mounts = artifacts.mounts();
    mounts.push(packages::added(&python, artifacts, on_progress)?);
    mounts.push(packages::requested(&python, artifacts, &settings.packages, on_progress)?);
    mounts.push(Mount::built_in("/fonts", fonts));
    mounts.extend(settings.grants.mounts.iter().cloned());
    let image = image::get(&python, &mounts, &fonts_key, on_progress)?;
    Ok(Sandbox::new(python, settings, mounts, image))
}

/// Returns a hash that changes whenever one of the fonts does.
fn fonts_key(fonts: &[PathBuf]) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for font in fonts {
        let version = cache::size_and_time(font)
            .with_context(|| format!("cannot read the font {}", font.display()))?;
        hasher.update(format!("{:?} {version}", font.file_name()).as_bytes());
    }
    Ok(format!("{:.32}", hasher.finalize().to_hex().as_str()))
}

/// Copies the fonts into a folder of their own, so that a script cannot see the files beside them.
fn copy_fonts(runtime: &Runtime, fonts: &[PathBuf], key: &str) -> Result<PathBuf> {
    runtime.cache().folder(format!("fonts/{key}"), |folder| {
        for font in fonts {
            fs::copy(font, folder.join(font.file_name().unwrap_or_default()))
                .with_context(|| format!("cannot read the font {}", font.display()))?;
        }
        Ok(())
    })
}

/// Runs Folkmoot's own Python in a cold interpreter, under generous limits.
fn run_setup_script(
    python: &Python,
    mounts: &[Mount],
    workspace: &Path,
    source: &str,
    save_memory: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<()> {
    let settings = Settings {
        fuel: u64::MAX,
        timeout: Duration::from_secs(600),
        max_files: 100_000,
        ..Settings::default()
    };
    let workspace = Arc::new(Folder::new(workspace, WORKSPACE, true, None)?);
    // The script makes no host calls, but dropping the receiver would stop it.
    let (channel, _receiver) = HostChannel::open();
    let interpreter = Interpreter::new(python, &settings, mounts, &workspace, channel, None)?;
    let execution = interpreter.run(Start::Cold, source, save_memory)?;
    ensure!(execution.exit_code == 0, "Python cannot be prepared: {}", execution.stderr.trim());
    Ok(())
}
