//! Embeds the SDKs, the WIT and the templates, so that an installed binary needs no checkout.
//!
//! They are read through the symbolic links in `links`, so that `cargo package` includes them. Cargo
//! leaves out any folder that has a `Cargo.toml`, so those files are linked as `manifest.toml`.

use std::{
    env,
    error::Error,
    fmt::Write as _,
    fs,
    path::{Path, PathBuf},
};

use toml::{Table, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The embedded name of each folder, and its path in this crate.
const FOLDERS: [(&str, &str); 4] =
    [("sdk", "links/sdk"), ("wit", "links/wit"), ("wasi", "wasi"), ("templates", "templates")];
const EXCLUDED: [&str; 4] = ["__pycache__", "node_modules", "target", "tests"];
const WORKSPACE: &str = "links/workspace.toml";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={WORKSPACE}");
    let root: Table = fs::read_to_string(WORKSPACE)?.parse()?;
    let mut files = Vec::new();
    for (name, folder) in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        list_files(name, Path::new(folder), &mut files)?;
    }
    files.sort();

    let mut table = String::from("&[\n");
    for (mut name, path) in files {
        let mut text = fs::read_to_string(&path).map_err(|error| format!("{name}: {error}"))?;
        if let Some(folder) = name.strip_suffix("/manifest.toml") {
            text = standalone_manifest(&text, folder, &root["workspace"])?;
            name = format!("{folder}/Cargo.toml");
        }
        writeln!(table, "({name:?}, {text:?}),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), table + "]")?)
}

/// Adds the embedded name and the path of each file under `path`, following symbolic links.
fn list_files(name: &str, path: &Path, files: &mut Vec<(String, PathBuf)>) -> Result<()> {
    if !path.is_dir() {
        files.push((name.into(), path.into()));
        return Ok(());
    }
    for entry in path.read_dir()? {
        let entry = entry?;
        let child = entry.file_name().to_string_lossy().into_owned();
        let is_test = name.starts_with("sdk/") && child.ends_with("_test.go");
        if !child.starts_with('.') && !EXCLUDED.contains(&child.as_str()) && !is_test {
            list_files(&format!("{name}/{child}"), &entry.path(), files)?;
        }
    }
    Ok(())
}

/// Rewrites the manifest of the crate in `folder`, so that it inherits nothing from the workspace.
fn standalone_manifest(manifest: &str, folder: &str, workspace: &Value) -> Result<String> {
    let mut manifest: Table = manifest.parse()?;
    manifest.remove("lints");
    manifest.remove("dev-dependencies");
    for section in ["package", "dependencies", "build-dependencies"] {
        let Some(Value::Table(entries)) = manifest.get_mut(section) else { continue };
        for (key, value) in entries {
            let Some(own) = value.as_table_mut() else { continue };
            if own.remove("workspace").is_some() {
                *value = match section {
                    "package" => workspace["package"][key].clone(),
                    _ => merge_dependency(&workspace["dependencies"][key], own, folder)?.into(),
                };
            }
        }
    }
    let text = manifest.to_string();
    if text.contains("workspace = true") {
        return Err(format!("{folder}/Cargo.toml inherits in a way that cannot be embedded").into());
    }
    Ok(text)
}

/// Merges the workspace's entry for a dependency with the crate's own additions to it.
fn merge_dependency(inherited: &Value, own: &Table, folder: &str) -> Result<Table> {
    let mut merged = match inherited {
        Value::Table(table) => table.clone(),
        version => Table::from_iter([("version".into(), version.clone())]),
    };
    if let Some(Value::String(path)) = merged.get_mut("path") {
        *path = Path::new(path).strip_prefix(folder)?.display().to_string();
    }
    for (key, value) in own {
        if let (Some(Value::Array(features)), Value::Array(more)) = (merged.get_mut(key), value) {
            features.extend(more.iter().cloned());
        } else {
            merged.insert(key.clone(), value.clone());
        }
    }
    Ok(merged)
}
