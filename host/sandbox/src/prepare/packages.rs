//! Installs pure-Python packages. Each distinct list of them is resolved once.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write as _,
    path::{Path, PathBuf},
};

use wasmtime::{Result, bail, format_err};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{
    ProgressCallback, ProgressStep,
    artifacts::{Artifacts, CACHE_FOLDER},
    installer::Installer,
    run_setup_script,
};
use crate::{interpreter::Python, settings::Requirement};

/// The suffix of a placeholder wheel's version, so that no wheel in an index can be taken for one.
const BUILT_IN: &str = "+builtin";

/// Compiles the packages to bytecode. Importing them from source would cost each script up to
/// seconds.
const COMPILE: &str = "import compileall, py_compile
_ = compileall.compile_dir('/work', ddir='/packages', quiet=2, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)";

/// A package that is part of the runtime.
struct BuiltIn {
    name: String,
    version: String,
}

/// Returns the folder that holds these packages and their dependencies.
pub(super) fn get(
    python: &Python,
    artifacts: &Artifacts,
    requirements: &[Requirement],
    on_progress: ProgressCallback,
) -> Result<PathBuf> {
    let requirements: BTreeSet<_> = requirements.iter().map(Requirement::as_str).collect();
    let requirements = Vec::from_iter(requirements);
    let key = blake3::hash(requirements.join("\n").as_bytes()).to_string();
    python.runtime.cache().folder(format!("{CACHE_FOLDER}/packages/{key:.32}"), |folder| {
        if requirements.is_empty() {
            return Ok(());
        }
        let text = format!("Installing {}", requirements.join(", "));
        let _step = ProgressStep::begin(on_progress, &text);
        let built_in = list_built_in(&artifacts.library)?;
        install(&requirements, &built_in, folder)
            .map_err(|error| install_error(&error, &requirements, &built_in))?;
        run_setup_script(python, &artifacts.mounts(), folder, COMPILE, |_| Ok(()))
    })
}

fn install_error(
    error: &wasmtime::Error,
    requirements: &[&str],
    built_in: &[BuiltIn],
) -> wasmtime::Error {
    let built_in: Vec<_> =
        built_in.iter().map(|BuiltIn { name, version }| format!("{name} {version}")).collect();
    format_err!(
        "cannot install {}: {error:#}\nhint: only pure-Python wheels can be added, so a package \
         that needs native code must be one of those built in: {}",
        requirements.join(", "),
        built_in.join(", ")
    )
}

fn list_built_in(library: &Path) -> Result<Vec<BuiltIn>> {
    let archive = ZipArchive::new(File::open(library)?)?;
    let packages = archive
        .file_names()
        .filter_map(|name| name.strip_suffix(".dist-info/METADATA")?.split_once('-'))
        .map(|(name, version)| BuiltIn { name: name.into(), version: version.into() });
    Ok(packages.collect())
}

/// The resolver learns what is built in from placeholders: empty wheels with the same names and
/// versions.
fn install(requirements: &[&str], built_in: &[BuiltIn], into: &Path) -> Result<()> {
    let scratch = tempfile::tempdir_in(into.parent().unwrap_or(into))?;
    let folder = scratch.path();
    fs::create_dir(folder.join("built-in"))?;
    let mut constraints = String::new();
    for package in built_in {
        write_placeholder(&folder.join("built-in"), package)?;
        constraints += &format!("{}=={}{BUILT_IN}\n", package.name, package.version);
    }
    fs::write(folder.join("built-in.txt"), constraints)?;
    Installer::new(folder, &requirements.join("\n"))?
        .install(&["--find-links", "built-in", "--constraint", "built-in.txt"], drop)?;

    for entry in fs::read_dir(folder.join("target"))? {
        let entry = entry?;
        let path = entry.path();
        let name = entry.file_name();
        match name.to_string_lossy().strip_suffix(".dist-info") {
            Some(package) if package.ends_with(BUILT_IN) => continue,
            Some(package) if !fs::read_to_string(path.join("WHEEL"))?.contains("-none-any") => {
                bail!("{package} has native code")
            }
            _ => fs::rename(path, into.join(&name))?,
        }
    }
    Ok(())
}

fn write_placeholder(folder: &Path, package: &BuiltIn) -> Result<()> {
    let BuiltIn { name, version } = package;
    let stem = format!("{name}-{version}{BUILT_IN}");
    let mut wheel = ZipWriter::new(File::create(folder.join(format!("{stem}-py3-none-any.whl")))?);
    for (file, text) in [
        (
            "METADATA",
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}{BUILT_IN}\n"),
        ),
        ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into()),
        (
            "RECORD",
            ["METADATA", "WHEEL", "RECORD"]
                .map(|file| format!("{stem}.dist-info/{file},,\n"))
                .concat(),
        ),
    ] {
        wheel.start_file(format!("{stem}.dist-info/{file}"), SimpleFileOptions::default())?;
        wheel.write_all(text.as_bytes())?;
    }
    wheel.finish()?;
    Ok(())
}
