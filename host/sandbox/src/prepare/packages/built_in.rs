//! Tells a resolver which packages are built in, by placeholders: empty wheels with their names.

use std::{
    fs::{self, File},
    io::Write as _,
    path::Path,
};

use wasmtime::Result;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::prepare::{artifacts::Artifacts, wheels};

/// The suffix of a placeholder's version, so that no wheel in an index can be taken for one.
pub(super) const PLACEHOLDER_SUFFIX: &str = "+builtin";

/// A package that every script can import.
pub(super) struct BuiltIn {
    pub(super) name: String,
    pub(super) version: String,
    /// Whether it is part of the interpreter, so that no other version can take its place.
    pub(super) is_fixed: bool,
    /// The lines of its metadata that name its dependencies, so that its extras can be installed.
    dependencies: String,
}

pub(super) fn list(artifacts: &Artifacts) -> Result<Vec<BuiltIn>> {
    let mut packages = Vec::new();
    for file in ZipArchive::new(File::open(&artifacts.library)?)?.file_names() {
        packages.extend(file.strip_suffix("/METADATA").and_then(BuiltIn::from_folder_name));
    }
    for entry in fs::read_dir(&artifacts.wheels)? {
        let entry = entry?;
        if let Some(mut package) = BuiltIn::from_folder_name(&entry.file_name().to_string_lossy()) {
            let metadata = fs::read_to_string(entry.path().join("METADATA"))?;
            package.dependencies = dependency_lines(&metadata);
            package.is_fixed = wheels::is_native(&package.name);
            packages.push(package);
        }
    }
    packages.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(packages)
}

fn dependency_lines(metadata: &str) -> String {
    let headers = metadata.lines().take_while(|line| !line.is_empty());
    let is_dependency =
        |line: &&str| line.starts_with("Requires-Dist:") || line.starts_with("Provides-Extra:");
    headers.filter(is_dependency).map(|line| format!("{line}\n")).collect()
}

impl BuiltIn {
    fn from_folder_name(folder: &str) -> Option<Self> {
        let (name, version) = folder.strip_suffix(".dist-info")?.split_once('-')?;
        Some(Self {
            name: name.into(),
            version: version.into(),
            is_fixed: true,
            dependencies: String::new(),
        })
    }

    pub(super) fn write_placeholder(&self, folder: &Path) -> Result<()> {
        let Self { name, version, dependencies, .. } = self;
        let version = format!("{version}{PLACEHOLDER_SUFFIX}");
        let info = format!("{name}-{version}.dist-info");
        let metadata =
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{dependencies}");
        let record = ["METADATA", "WHEEL", "RECORD"].map(|file| format!("{info}/{file},,\n"));

        let path = folder.join(format!("{name}-{version}-py3-none-any.whl"));
        let mut wheel = ZipWriter::new(File::create(path)?);
        for (file, text) in [
            ("METADATA", metadata.as_str()),
            ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
            ("RECORD", &record.concat()),
        ] {
            wheel.start_file(format!("{info}/{file}"), SimpleFileOptions::default())?;
            wheel.write_all(text.as_bytes())?;
        }
        wheel.finish()?;
        Ok(())
    }
}
