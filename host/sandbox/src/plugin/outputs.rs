//! Saves the files that a `.py` tool wrote in its working folder, which lasts only for the call.

use std::{
    fs::{self, File},
    io::{self, Read as _},
    path::Path,
};

use folkmoot_wasm::files::{Guard, GuardError, Location, OpenMode};
use tempfile::TempDir;
use wasmtime::{Result, bail};

use super::LoadedFile;
use crate::sandbox::Sandbox;

/// How many bytes are copied at once.
const CHUNK_SIZE: u64 = 1 << 20;

pub(super) struct SavedFiles {
    /// The paths of the copies, relative to the workspace.
    pub(super) paths: Vec<String>,
    /// Why the remaining files were not saved.
    pub(super) error: Option<String>,
}

/// Copies `files` from the call's folder to the plugin's subfolder of the workspace. Nothing there
/// is overwritten, because the tool was not granted the workspace.
pub(super) async fn save(
    plugin: &LoadedFile,
    folder: TempDir,
    files: Vec<String>,
    workspace: &Path,
) -> SavedFiles {
    let sandbox = plugin.sandbox.clone();
    let workspace = workspace.to_owned();
    // The hyphen keeps a script from importing this folder by accident.
    let subfolder = format!("{}-files", plugin.file.name);
    let saving = tokio::task::spawn_blocking(move || {
        let mut paths = Vec::new();
        let result = copy_all(&sandbox, folder.path(), &files, &workspace, &subfolder, &mut paths);
        SavedFiles { paths, error: result.err().map(|error| format!("{error:#}")) }
    });
    match saving.await {
        Ok(saved) => saved,
        Err(panic) => SavedFiles { paths: Vec::new(), error: Some(panic.to_string()) },
    }
}

/// Adds the path of each copy to `copies`, and stops at the first error.
fn copy_all(
    sandbox: &Sandbox,
    source: &Path,
    files: &[String],
    workspace: &Path,
    subfolder: &str,
    copies: &mut Vec<String>,
) -> Result<()> {
    let guard =
        Guard::new(vec![sandbox.open_workspace(workspace)?], sandbox.settings().disk_limit());
    let Some(root) = guard.roots().next() else { bail!("there is no workspace") };
    for file in files {
        match copy(&guard, &root, &source.join(file), &Path::new(subfolder).join(file)) {
            Ok(path) => copies.push(path),
            Err(error) => bail!("{}", guard.refusals().pop().unwrap_or(error.to_string())),
        }
    }
    Ok(())
}

/// Returns the path of the copy.
fn copy(
    guard: &Guard,
    root: &Location,
    source: &Path,
    wanted: &Path,
) -> Result<String, GuardError> {
    let folders: Vec<_> = wanted.ancestors().skip(1).collect();
    for folder in folders.into_iter().rev().filter(|folder| !root.path().join(folder).is_dir()) {
        let permit = guard.create_folder(root, &folder.to_string_lossy());
        match permit.and_then(|permit| Ok(fs::create_dir(permit.location.path())?)) {
            Err(GuardError::Io(error)) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => result?,
        }
    }
    let target = create_unique(guard, root, wanted)?;
    if let Err(error) = copy_contents(guard, source, &target) {
        _ = fs::remove_file(target.location.path());
        return Err(error);
    }
    Ok(target.relative_path)
}

struct NewFile {
    relative_path: String,
    location: Location,
    file: File,
}

fn copy_contents(guard: &Guard, source: &Path, target: &NewFile) -> Result<(), GuardError> {
    let source = File::open(source)?;
    loop {
        let mut chunk = Vec::new();
        if (&source).take(CHUNK_SIZE).read_to_end(&mut chunk)? == 0 {
            return Ok(());
        }
        guard.write(&target.location, &target.file, None, &chunk)?;
    }
}

/// Creates the first of `name.txt`, `name-2.txt` and so on that does not exist.
fn create_unique(guard: &Guard, root: &Location, wanted: &Path) -> Result<NewFile, GuardError> {
    let mode = OpenMode { follows_link: false, writes: true, creates: true };
    let mut path = wanted.to_owned();
    let mut number = 1;
    loop {
        if root.path().join(&path).symlink_metadata().is_err() {
            let permit = guard.open(root, &path.to_string_lossy(), mode)?;
            match File::create_new(permit.location.path()) {
                Ok(file) => {
                    return Ok(NewFile {
                        relative_path: permit.path,
                        location: permit.location,
                        file,
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error.into()),
            }
        }
        number += 1;
        let mut name = wanted.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        path = wanted.with_file_name(name);
        path.add_extension(wanted.extension().unwrap_or_default());
    }
}
