//! Finds out which versions were installed, and which of them are out of date.

use std::{collections::BTreeMap, fs, path::Path};

use wasmtime::Result;

use crate::{prepare::installer::Installer, requirement::normalize};

/// The version of each package, by its normalized name.
pub(crate) type Versions = BTreeMap<String, String>;

pub(super) fn installed(folder: &Path) -> Result<Versions> {
    let mut versions = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        versions.extend(name.to_string_lossy().strip_suffix(".dist-info").and_then(parse));
    }
    Ok(versions)
}

/// Warns of each package of which an ordinary install would give a later major version.
///
/// A resolver that may take only pure Python goes back, in silence, until it finds a version that
/// is. Code that was written for the latest version then fails in puzzling ways.
pub(super) fn warnings(requirements: &[&str], folder: &Path) -> Result<Vec<String>> {
    let scratch = tempfile::tempdir()?;
    let report = Installer::new(scratch.path(), &requirements.join("\n"))?.dry_run()?;
    Ok(compare(&installed(folder)?, &report))
}

fn compare(installed: &Versions, report: &str) -> Vec<String> {
    let latest: BTreeMap<_, _> = report.split_whitespace().filter_map(parse).collect();
    let mut warnings = Vec::new();
    for (name, version) in installed {
        if let Some(latest) = latest.get(name)
            && major(latest) > major(version)
        {
            warnings.push(format!(
                "{name} {version} was installed, and not {latest}, which needs native code or other \
                 versions of the built-in packages\nhint: ask for {name}=={latest} to see why, or \
                 for {name}=={version} to accept it"
            ));
        }
    }
    warnings
}

/// Before version 1, packages break their interfaces in minor versions, so those count too.
fn major(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    match numbers.next().unwrap_or(0) {
        0 => (0, numbers.next().unwrap_or(0)),
        major => (major, 0),
    }
}

/// Parses `name-1.2`, as pip and folders have it, or uv's `name==1.2`.
fn parse(text: &str) -> Option<(String, String)> {
    let (name, version) = text.split_once("==").or_else(|| text.rsplit_once('-'))?;
    let is_version = version.starts_with(|letter: char| letter.is_ascii_digit());
    is_version.then(|| (normalize(name), version.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn before_version_1_a_minor_version_is_major() {
        assert!(major("0.7.2") > major("0.1.9") && major("1.0") > major("0.99"));
        assert_eq!(major("0.7.2"), major("0.7.0"));
    }

    #[test]
    fn only_an_older_major_version_is_warned_of_with_either_installer() {
        let installed = ["open_ai-0.28.1", "rich-14.0.0"].into_iter().filter_map(parse).collect();
        for report in [
            "Downloading open_ai-2.1.0-py3-none-any.whl\nWould install open-ai-2.1.0 rich-14.2.0",
            "Would install 2 packages\n + open-ai==2.1.0\n + rich==14.2.0",
        ] {
            let warnings = compare(&installed, report);
            let expected = "open-ai 0.28.1 was installed, and not 2.1.0";
            assert!(matches!(&warnings[..], [only] if only.starts_with(expected)), "{warnings:?}");
        }
    }
}
