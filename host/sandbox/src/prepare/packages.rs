//! Installs packages for scripts: those that Folkmoot adds, and each list of the user's own.

mod built_in;

use std::{collections::BTreeSet, fs, path::Path};

use folkmoot_wasm::Mount;
use wasmtime::{Result, bail, format_err};

use super::{
    ProgressCallback, ProgressStep,
    artifacts::{Artifacts, CACHE_FOLDER},
    installer::{Installer, Platform},
    run_setup_script, wheels,
};
use crate::{interpreter::Python, settings::Requirement};
use built_in::{BuiltIn, PLACEHOLDER_SUFFIX};

/// Where scripts see the packages that Folkmoot adds, and the user's own.
pub(super) const ADDED: &str = "/usr/local/lib/site-packages";
const USERS: &str = "/packages";

/// Mounts the packages that Folkmoot adds to the runtime.
pub(super) fn added(
    python: &Python,
    artifacts: &Artifacts,
    on_progress: ProgressCallback,
) -> Result<Mount> {
    let name = format!("{CACHE_FOLDER}/site-packages/{}", wheels::key());
    let folder = python.runtime.cache().folder(name, |folder| {
        let _step = ProgressStep::begin(on_progress, "Installing Python's packages");
        copy_without_native_code(&artifacts.wheels, folder)?;
        compile(python, artifacts, folder, ADDED)
    })?;
    Ok(Mount::built_in(ADDED, folder))
}

/// Mounts these packages and their dependencies. Each distinct list is resolved once.
pub(super) fn requested(
    python: &Python,
    artifacts: &Artifacts,
    requirements: &[Requirement],
    on_progress: ProgressCallback,
) -> Result<Mount> {
    let requirements: BTreeSet<_> = requirements.iter().map(Requirement::as_str).collect();
    let requirements = Vec::from_iter(requirements);
    let inputs = format!("{}\n{}", wheels::key(), requirements.join("\n"));
    let name =
        format!("{CACHE_FOLDER}/packages/{:.32}", blake3::hash(inputs.as_bytes()).to_string());
    let folder = python.runtime.cache().folder(name, |folder| {
        if requirements.is_empty() {
            return Ok(());
        }
        let text = format!("Installing {}", requirements.join(", "));
        let _step = ProgressStep::begin(on_progress, &text);
        let built_in = built_in::list(artifacts)?;
        // A built-in package is replaced only if the user's versions leave no other way.
        let installed = install(&requirements, &built_in, |_| true, folder)
            .or_else(|_| install(&requirements, &built_in, |package| package.is_fixed, folder));
        installed.map_err(|error| install_error(&error, &requirements, &built_in))?;
        compile(python, artifacts, folder, USERS)
    })?;
    Ok(Mount::built_in(USERS, folder))
}

/// The native code is already in the interpreter.
fn copy_without_native_code(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).min_depth(1) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir(target)?;
        } else if target.extension().is_none_or(|extension| extension != "so") {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

/// Compiles packages to bytecode. Importing them from source would cost each script up to seconds.
fn compile(python: &Python, artifacts: &Artifacts, folder: &Path, seen_at: &str) -> Result<()> {
    let source = format!(
        "import compileall, py_compile
mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
_ = compileall.compile_dir('/work', ddir='{seen_at}', quiet=2, invalidation_mode=mode)"
    );
    run_setup_script(python, &artifacts.mounts(), folder, &source, |_| Ok(()))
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
/// true stay at their versions.
fn install(
    requirements: &[&str],
    built_in: &[BuiltIn],
    is_kept: fn(&BuiltIn) -> bool,
    into: &Path,
) -> Result<()> {
    let scratch = tempfile::tempdir_in(into.parent().unwrap_or(into))?;
    let folder = scratch.path();
    fs::create_dir(folder.join("built-in"))?;
    let mut constraints = String::new();
    for package in built_in {
        package.write_placeholder(&folder.join("built-in"))?;
        if is_kept(package) {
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
