//! Pure-Python packages, resolved once for each list of them.

use std::{
    fs::{self, File},
    io::Write as _,
    path::{Path, PathBuf},
};

use wasmtime::{Result, bail, format_err};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{
    Report,
    artifacts::{self, Artifacts},
    chore,
    installer::Installer,
    step,
};
use crate::sandbox::{Requirement, machine::Python};

/// Marks the version of a stand-in, so that no wheel in an index can be taken for it.
const BUILT_IN: &str = "+builtin";

/// Importing from source would cost each execution up to seconds.
const COMPILE: &str = "import compileall, py_compile
_ = compileall.compile_dir('/work', ddir='/packages', quiet=2, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)";

/// The folder that holds these packages and their dependencies.
pub(super) fn get(
    python: &Python,
    artifacts: &Artifacts,
    wanted: &[Requirement],
    report: Report,
) -> Result<PathBuf> {
    let wanted: std::collections::BTreeSet<_> = wanted.iter().map(Requirement::as_str).collect();
    let wanted = Vec::from_iter(wanted);
    let key = blake3::hash(wanted.join("\n").as_bytes()).to_string();
    python.runtime.cache.folder(format!("{}/packages/{key:.32}", artifacts::NAME), |draft| {
        if wanted.is_empty() {
            return Ok(());
        }
        step(report, &format!("Installing {}", wanted.join(", ")), || {
            let built_in = built_in(&artifacts.library)?;
            install(&wanted, &built_in, draft).map_err(|error| {
                let built_in: Vec<_> = built_in.iter().map(|(name, version)| format!("{name} {version}")).collect();
                format_err!(
                    "cannot install {}: {error:#}\nhint: only pure-Python wheels can be added, so a package that needs \
                     native code must be one of those built in: {}",
                    wanted.join(", "),
                    built_in.join(", ")
                )
            })?;
            chore(python, &artifacts.mounts(), draft, COMPILE, |_| Ok(()))
        })
    })
}

/// The name and version of each package in the runtime.
fn built_in(library: &Path) -> Result<Vec<(String, String)>> {
    let archive = ZipArchive::new(File::open(library)?)?;
    let packages = archive
        .file_names()
        .filter_map(|name| name.strip_suffix(".dist-info/METADATA")?.split_once('-'));
    Ok(packages.map(|(name, version)| (name.into(), version.into())).collect())
}

/// The resolver learns what is built in from empty wheels of the same names and versions.
fn install(wanted: &[&str], built_in: &[(String, String)], into: &Path) -> Result<()> {
    let scratch = tempfile::tempdir_in(into.parent().unwrap_or(into))?;
    let folder = scratch.path();
    fs::create_dir(folder.join("built-in"))?;
    built_in
        .iter()
        .try_for_each(|(name, version)| write_stand_in(&folder.join("built-in"), name, version))?;
    let pins: String =
        built_in.iter().map(|(name, version)| format!("{name}=={version}{BUILT_IN}\n")).collect();
    fs::write(folder.join("built-in.txt"), pins)?;
    Installer::new(folder, &wanted.join("\n"))?
        .install(&["--find-links", "built-in", "--constraint", "built-in.txt"], drop)?;

    for entry in fs::read_dir(folder.join("target"))? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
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

fn write_stand_in(folder: &Path, name: &str, version: &str) -> Result<()> {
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
