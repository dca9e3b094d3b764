//! Gets a sandbox ready: fetches, compiles and warms up whatever the cache lacks.

mod artifacts;
mod edits;
mod installer;
mod packages;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::sync::{Semaphore, mpsc};
use wasmtime::{Result, ensure, error::Context as _};

use super::{
    Mount, Ready, Sandbox, Settings,
    machine::{Python, Session, Start, WORKSPACE},
};
use crate::{Runtime, files::Folder, network::Network, raw, runtime::cache};
use artifacts::Artifacts;

macro_rules! guest_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("guest/_sandbox/", $name)))),*] };
}

/// Our own Python, which is part of every image.
const GUEST: [(&str, &str); 16] = guest_files!(
    "__init__.py",
    "autogen.py",
    "c_types.py",
    "default_integer.py",
    "event_loop.py",
    "functions.py",
    "host_channel.py",
    "image.py",
    "patching.py",
    "positions.py",
    "schema.py",
    "script.py",
    "strftime.py",
    "tools.py",
    "unsupported.py",
    "web.py"
);

/// A slow step that is under way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preparation {
    /// What is being done, for people.
    pub step: String,
    /// The bytes done and the bytes in all, if they are known.
    pub bytes: Option<(u64, u64)>,
}

/// Where the Python runtime comes from, if the cache lacks it.
#[derive(Clone, Debug, Default)]
pub enum Source {
    /// The package index that the user's `uv` or `pip` is set up for.
    #[default]
    Index,
    /// A copy of its wheel.
    Wheel(PathBuf),
}

/// Why a sandbox cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum PrepareError {
    /// The runtime cannot be fetched or compiled.
    #[error("{0}")]
    Runtime(String),
    /// A package or a font that was asked for cannot be had.
    #[error("{0}")]
    Settings(String),
}

/// Hears of each slow step, and `None` when one is over.
type Report<'a> = &'a (dyn Fn(Option<&Preparation>) + Sync);

/// Does a slow step, telling of its start and its end.
fn step<T>(report: Report, step: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    report(Some(&Preparation { step: step.into(), bytes: None }));
    let result = work();
    report(None);
    result
}

impl Sandbox {
    /// How far the runtime is from ready in this cache, or why it cannot be had.
    #[doc(hidden)]
    pub fn readiness(cache: &Path) -> Result<&'static str, &'static str> {
        if Artifacts::are_in(cache) {
            Ok("Python is in the cache")
        } else if installer::is_available() {
            Ok("Python is fetched at first use, or by `folkmoot prepare`")
        } else {
            Err("Python is not in the cache, and neither uv nor pip is installed to fetch it")
        }
    }

    /// Makes a sandbox. This blocks, the first time for minutes, and needs a tokio runtime's context.
    ///
    /// # Errors
    ///
    /// If the runtime, a package or a font cannot be had.
    #[doc(hidden)]
    pub fn prepare(
        runtime: Arc<Runtime>,
        settings: Settings,
        source: &Source,
        report: Report,
    ) -> Result<Self, PrepareError> {
        let python = interpreter(runtime, source, report)
            .map_err(|error| PrepareError::Runtime(format!("{error:#}")))?;
        let ready = furnish(python, settings, report)
            .map_err(|error| PrepareError::Settings(format!("{error:#}")))?;
        Ok(Self(Arc::new(ready)))
    }
}

fn interpreter(
    runtime: Arc<Runtime>,
    source: &Source,
    report: Report,
) -> Result<(Python, Artifacts)> {
    let cache = &runtime.cache;
    let artifacts = Artifacts::get(cache, source, report)?;
    let name = format!("{}-{}", artifacts::NAME, edits::key()?);
    let compiled = cache.file(runtime.compiled_name(name), |draft| {
        step(
            report,
            "Compiling Python, once; this takes about three minutes of processor time",
            || {
                let wasm = edits::apply(&fs::read(&artifacts.wasm)?)?;
                Ok(fs::write(draft, runtime.engine.precompile_module(&wasm)?)?)
            },
        )
    })?;
    let module = runtime
        .python
        .get()
        .cloned()
        .map_or_else(|| raw::load_module(&runtime.engine, &compiled), Ok)?;
    _ = runtime.python.set(module.clone());
    Ok((Python::new(runtime, &module)?, artifacts))
}

fn furnish(
    (python, artifacts): (Python, Artifacts),
    settings: Settings,
    report: Report,
) -> Result<Ready> {
    let (fonts_key, fonts) = fonts(&python.runtime, &settings.fonts)?;
    let mut mounts = artifacts.mounts();
    let packages = packages::get(&python, &artifacts, &settings.packages, report)?;
    mounts.extend([Mount::read_only("/packages", packages), Mount::read_only("/fonts", fonts)]);
    mounts.extend(settings.grants.mounts.iter().cloned());

    let places: Vec<_> = mounts.iter().map(|mount| &mount.guest).collect();
    let edits_key = edits::key()?;
    let inputs = format!("{edits_key} {GUEST:?} {places:?} {fonts_key}");
    let key = blake3::hash(inputs.as_bytes()).to_string();
    let image =
        python.runtime.cache.file(format!("{}/images/{key:.32}", artifacts::NAME), |draft| {
            step(report, "Warming Python up", || warm_up(&python, &mounts, draft))
        })?;
    Ok(Ready {
        python,
        mounts,
        image: File::open(image)?,
        network: Network::new(
            &settings.grants.http,
            &settings.grants.secrets,
            settings.table.clone(),
        ),
        slots: Arc::new(Semaphore::new(settings.max_parallel.get().min(Semaphore::MAX_PERMITS))),
        settings,
    })
}

/// Runs the imports once, and saves the interpreter's memory.
fn warm_up(python: &Python, mounts: &[Mount], image: &Path) -> Result<()> {
    let mounts = &mounts
        .iter()
        .map(|mount| Mount::read_only(&mount.guest, mount.host.clone()))
        .collect::<Vec<_>>();
    let folder = tempfile::tempdir()?;
    fs::create_dir_all(folder.path().join(".host/_sandbox"))?;
    for (name, source) in GUEST {
        fs::write(folder.path().join(".host/_sandbox").join(name), source)?;
    }
    let source = "import sys; sys.path.insert(0, '/work/.host'); import _sandbox.image; _sandbox.image.prepare()";
    chore(python, mounts, folder.path(), source, |memory| Ok(fs::write(image, memory)?))
}

/// Runs our own Python in a cold interpreter, under generous limits.
fn chore(
    python: &Python,
    mounts: &[Mount],
    workspace: &Path,
    source: &str,
    keep: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<()> {
    let settings = Settings {
        fuel: u64::MAX,
        timeout: Duration::from_secs(600),
        max_files: 100_000,
        ..Settings::default()
    };
    let workspace = Arc::new(Folder::new(workspace, WORKSPACE, true, None)?);
    let (door, _held_open) = mpsc::channel(1);
    let execution = Session::new(python, &settings, mounts, &workspace, door)?.run(
        Start::Cold,
        source,
        keep,
    )?;
    ensure!(execution.exit_code == 0, "Python cannot be prepared: {}", execution.stderr.trim());
    Ok(())
}

/// Copies fonts into a folder of their own, so that code sees nothing that lies beside them.
fn fonts(runtime: &Runtime, fonts: &[PathBuf]) -> Result<(String, PathBuf)> {
    let mut hasher = blake3::Hasher::new();
    for font in fonts {
        let stamp = cache::stamp(font)
            .with_context(|| format!("cannot read the font {}", font.display()))?;
        hasher.update(format!("{:?} {stamp}", font.file_name()).as_bytes());
    }
    let key = format!("{:.32}", hasher.finalize().to_hex().as_str());
    let folder = runtime.cache.folder(format!("fonts/{key}"), |draft| {
        fonts.iter().try_for_each(|font| {
            let copied = fs::copy(font, draft.join(font.file_name().unwrap_or_default()));
            copied.map(drop).with_context(|| format!("cannot read the font {}", font.display()))
        })
    })?;
    Ok((key, folder))
}
