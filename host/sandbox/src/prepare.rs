//! Gets a sandbox ready, by downloading, compiling and warming up whatever the cache lacks.

mod artifacts;
mod edits;
mod image;
mod installer;
mod libraries;
mod packages;
mod programs;
mod wheels;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use folkmoot_core::types::{ProgressCallback, ProgressStep};
use folkmoot_wasm::{MemoryImage, Mount, Runtime, cache, files::Folder};
use wasmtime::{Result, ensure, error::Context as _};

pub(crate) use libraries::{Libraries, Preloaded};
pub(crate) use packages::{InstalledPackages, PackageInstaller, Versions};

use crate::{
    process::{Clocks, HostChannel, Job, JobConfig, Programs, Script, WORKSPACE},
    sandbox::Sandbox,
    settings::Settings,
};
use artifacts::Artifacts;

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
        if !settings.has_python {
            let programs = programs::load(runtime, None, on_progress).map_err(runtime_error)?;
            return Ok(Self::new(settings, Arc::new(programs), None));
        }
        let artifacts =
            Artifacts::get(runtime.cache(), source, on_progress).map_err(runtime_error)?;
        let programs = programs::load(runtime, Some((&artifacts, source)), on_progress);
        let programs = Arc::new(programs.map_err(runtime_error)?);
        let python = apply_settings(&programs, artifacts, &settings, on_progress)
            .map_err(|error| PrepareError::Settings(format!("{error:#}")))?;
        Ok(Self::new(settings, programs, Some(python)))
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

/// What Python needs from the cache.
pub(crate) struct PreparedPython {
    /// The runtime's own folders, and then those that the settings grant.
    pub(crate) mounts: Vec<Mount>,
    pub(crate) image: Arc<MemoryImage>,
    pub(crate) libraries: Libraries,
    pub(crate) installer: PackageInstaller,
    /// Those that the settings name.
    pub(crate) packages: InstalledPackages,
}

/// Installs the packages and the fonts, and loads the image that goes with them.
fn apply_settings(
    programs: &Arc<Programs>,
    artifacts: Artifacts,
    settings: &Settings,
    on_progress: ProgressCallback,
) -> Result<PreparedPython> {
    let fonts_key = fonts_key(&settings.fonts)?;
    let fonts = copy_fonts(&programs.runtime, &settings.fonts, &fonts_key)?;
    let mut mounts = artifacts.mounts();
    let installer = PackageInstaller::new(Arc::clone(programs), artifacts, &settings.install);
    mounts.extend([installer.added(on_progress)?, Mount::built_in("/fonts", fonts)]);
    // What is saved for all sandboxes must see none of this one's own folders.
    let image = Arc::new(image::get(programs, &mounts, &fonts_key, on_progress)?);
    let libraries = Libraries::new(Arc::clone(programs), Arc::clone(&image), mounts.clone());
    let (requested, packages) = installer.requested(&settings.packages, on_progress)?;
    mounts.extend([requested, installer.installed()?]);
    mounts.extend(settings.grants.mounts.iter().cloned());
    Ok(PreparedPython { mounts, image, libraries, installer, packages })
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

/// Runs Folkmoot's own Python under generous limits. Without an image, the interpreter starts cold.
fn run_setup_script(
    programs: &Arc<Programs>,
    image: Option<Arc<MemoryImage>>,
    mounts: &[Mount],
    workspace: &Path,
    source: &str,
) -> Result<Script> {
    let settings = Settings {
        fuel: u64::MAX,
        timeout: Duration::from_secs(600),
        max_files: 100_000,
        ..Settings::default()
    };
    let workspace = Arc::new(Folder::new(workspace, WORKSPACE, true, None)?);
    // The script makes no host calls, but dropping the host's end would stop it.
    let (channel, _host) = HostChannel::open();
    let config = JobConfig {
        programs: Arc::clone(programs),
        settings: Arc::new(settings),
        image,
        clocks: Clocks::Fixed,
        channel,
    };
    let mut script = Script::new(Job::new(config, &workspace, mounts, &[])?, None)?;
    let execution = script.run(source, None)?;
    ensure!(execution.exit_code == 0, "Python cannot be prepared: {}", execution.stderr.trim());
    Ok(script)
}
