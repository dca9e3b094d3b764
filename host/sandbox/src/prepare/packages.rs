//! Installs packages for scripts: those that Folkmoot adds, and each list of the user's own.

mod built_in;
mod versions;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_wasm::{Mount, cache::Cache};
use serde::Serialize;
use wasmtime::{Result, bail, format_err};

use super::{
    ProgressCallback, ProgressStep,
    artifacts::{Artifacts, CACHE_FOLDER},
    installer::{Installer, Platform},
    run_setup_script, wheels,
};
use crate::{
    process::Programs,
    requirement::{Installable, Requirement, normalize},
};
use built_in::{BuiltIn, PLACEHOLDER_SUFFIX};
pub(crate) use versions::Versions;

/// Where scripts see the packages that Folkmoot adds, the user's own, and those that scripts install.
pub(super) const ADDED: &str = "/usr/local/lib/site-packages";
const USERS: &str = "/packages";
const INSTALLED: &str = "/usr/local/packages";
/// The file, in a folder of packages, that keeps the warnings of their install.
const WARNINGS: &str = "folkmoot-warnings.json";

/// Installs one sandbox's packages into the cache. Its methods block.
pub(crate) struct PackageInstaller {
    programs: Arc<Programs>,
    artifacts: Artifacts,
    /// The cache's folder for what scripts install. Only sandboxes that allow the same packages
    /// share one, because a script can read all of it.
    installed_folder: String,
}

/// The packages of one list.
#[derive(Serialize)]
pub(crate) struct InstalledPackages {
    /// Where scripts see them.
    pub(crate) folder: String,
    pub(crate) versions: Versions,
    pub(crate) warnings: Vec<String>,
}

impl InstalledPackages {
    fn read(folder: &Path, seen_at: &str) -> Result<Self> {
        let warnings = fs::read(folder.join(WARNINGS)).unwrap_or_default();
        Ok(Self {
            folder: seen_at.into(),
            versions: versions::installed(folder)?,
            warnings: serde_json::from_slice(&warnings).unwrap_or_default(),
        })
    }
}

impl PackageInstaller {
    pub(super) fn new(
        programs: Arc<Programs>,
        artifacts: Artifacts,
        allowed: &Installable,
    ) -> Self {
        let installed_folder = format!("{CACHE_FOLDER}/installed/{}", key(&format!("{allowed:?}")));
        Self { programs, artifacts, installed_folder }
    }

    /// Mounts the packages that Folkmoot adds to the runtime.
    pub(super) fn added(&self, on_progress: ProgressCallback) -> Result<Mount> {
        let name = format!("{CACHE_FOLDER}/site-packages/{}", wheels::key());
        let folder = self.cache().folder(name, |folder| {
            let _step = ProgressStep::begin(on_progress, "Installing Python's packages");
            link_importable(&self.artifacts.wheels, folder)?;
            self.compile(folder, ADDED)
        })?;
        Ok(Mount::built_in(ADDED, folder))
    }

    /// Mounts these packages and their dependencies.
    pub(super) fn requested(
        &self,
        requirements: &[Requirement],
        on_progress: ProgressCallback,
    ) -> Result<(Mount, InstalledPackages)> {
        let list = sorted(requirements);
        let name = format!("{CACHE_FOLDER}/packages/{}", key(&list.join("\n")));
        let folder = self.get(&name, &list, "", USERS, on_progress)?;
        let packages = InstalledPackages::read(&folder, USERS)?;
        Ok((Mount::built_in(USERS, folder), packages))
    }

    /// Mounts the folder that [`install`](Self::install) adds to.
    pub(super) fn installed(&self) -> Result<Mount> {
        Ok(Mount::built_in(INSTALLED, self.cache().folder(&self.installed_folder, |_| Ok(()))?))
    }

    /// Installs packages for a script that is running. As with pip, those that it already has stay
    /// at their versions if they can.
    pub(crate) fn install(
        &self,
        requirements: &[Requirement],
        present: &Versions,
    ) -> Result<InstalledPackages> {
        let list = sorted(requirements);
        let mut pins = String::new();
        for (name, version) in present {
            if requirements.iter().all(|requirement| requirement.name() != *name) {
                pins += &format!("{name}=={version}\n");
            }
        }
        let key = key(&format!("{list:?}\n{pins}"));
        let seen_at = format!("{INSTALLED}/{key}");
        let name = format!("{}/{key}", self.installed_folder);
        InstalledPackages::read(&self.get(&name, &list, &pins, &seen_at, &|_| {})?, &seen_at)
    }

    /// Returns the cache's folder of this name. Each list is resolved only when that is missing.
    fn get(
        &self,
        name: &str,
        requirements: &[&str],
        pins: &str,
        seen_at: &str,
        on_progress: ProgressCallback,
    ) -> Result<PathBuf> {
        self.cache().folder(name, |folder| {
            if requirements.is_empty() {
                return Ok(());
            }
            let text = format!("Installing {}", requirements.join(", "));
            let _step = ProgressStep::begin(on_progress, &text);
            let built_in = built_in::list(&self.artifacts)?;
            // A package that is there is replaced only if the user's versions leave no other way.
            let installed =
                install(requirements, pins, &built_in, |_| true, folder).or_else(|_| {
                    install(requirements, "", &built_in, |package| package.is_fixed, folder)
                });
            installed.map_err(|error| install_error(&error, requirements, &built_in))?;
            // The packages work even if their latest versions cannot be looked up.
            let warnings = versions::warnings(requirements, folder).unwrap_or_default();
            fs::write(folder.join(WARNINGS), serde_json::to_vec(&warnings)?)?;
            self.compile(folder, seen_at)
        })
    }

    /// Compiles packages to bytecode. Importing them from source would cost each script up to
    /// seconds.
    fn compile(&self, folder: &Path, seen_at: &str) -> Result<()> {
        let source = format!(
            "import compileall, py_compile
mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
_ = compileall.compile_dir('/work', ddir='{seen_at}', quiet=2, invalidation_mode=mode)"
        );
        run_setup_script(&self.programs, None, &self.artifacts.mounts(), folder, &source).map(drop)
    }

    fn cache(&self) -> &Cache {
        self.programs.runtime.cache()
    }
}

fn sorted(requirements: &[Requirement]) -> Vec<&str> {
    Vec::from_iter(requirements.iter().map(Requirement::as_str).collect::<BTreeSet<_>>())
}

/// Returns a name for the cache that changes with this text, and with the built-in packages.
fn key(text: &str) -> String {
    let hash = blake3::hash(format!("{}\n{text}", wheels::key()).as_bytes());
    hash.to_hex()[..32].into()
}

/// Leaves out the native code, which is already in the interpreter. It also leaves out what only
/// some installers add, so that the image is the same whichever was used.
fn link_importable(from: &Path, to: &Path) -> Result<()> {
    let is_importable = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_from_installer = entry.depth() == 1 && matches!(&*name, "bin" | ".lock");
        !is_from_installer && !name.ends_with(".so")
    };
    for entry in walkdir::WalkDir::new(from).min_depth(1).into_iter().filter_entry(is_importable) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir(target)?;
        } else {
            // Some disks have no hard links.
            fs::hard_link(entry.path(), &target)
                .or_else(|_| fs::copy(entry.path(), target).map(drop))?;
        }
    }
    Ok(())
}

fn install_error(
    error: &wasmtime::Error,
    requirements: &[&str],
    built_in: &[BuiltIn],
) -> wasmtime::Error {
    let built_in: Vec<_> =
        built_in.iter().map(|package| format!("{} {}", package.name, package.version)).collect();
    format_err!(
        "cannot install {}: {error:#}\nhint: only pure-Python wheels can be added, so a package \
         that needs native code must be one of those built in: {}",
        requirements.join(", "),
        built_in.join(", ")
    )
}

/// Installs what the requirements need beyond the built-in packages. Those for which `is_kept` is
/// true stay at their versions, and so do those in the lines of `pins`.
fn install(
    requirements: &[&str],
    pins: &str,
    built_in: &[BuiltIn],
    is_kept: fn(&BuiltIn) -> bool,
    into: &Path,
) -> Result<()> {
    let scratch = tempfile::tempdir_in(into.parent().unwrap_or(into))?;
    let folder = scratch.path();
    fs::create_dir(folder.join("built-in"))?;
    let mut constraints = pins.to_owned();
    for package in built_in {
        package.write_placeholder(&folder.join("built-in"))?;
        let is_pinned =
            pins.lines().any(|pin| pin.starts_with(&format!("{}==", normalize(&package.name))));
        if is_kept(package) && !is_pinned {
            constraints += &format!("{}=={}{PLACEHOLDER_SUFFIX}\n", package.name, package.version);
        }
    }
    fs::write(folder.join("built-in.txt"), constraints)?;
    let options = ["--find-links", "built-in", "--constraint", "built-in.txt"];
    Installer::new(folder, &requirements.join("\n"))?.install(Platform::Pure, &options, drop)?;

    let target = folder.join("target");
    for entry in fs::read_dir(&target)? {
        let entry = entry?;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let Some(package) = name.strip_suffix(".dist-info") else { continue };
        if package.ends_with(PLACEHOLDER_SUFFIX) {
            fs::remove_dir_all(entry.path())?;
        } else if !fs::read_to_string(entry.path().join("WHEEL"))?.contains("-none-any") {
            bail!("{package} has native code");
        }
    }
    // Renaming a folder replaces an empty one.
    Ok(fs::rename(target, into)?)
}
