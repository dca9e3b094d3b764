//! Keeps the files that a `.py` tool wrote in its working folder, which lasts only for the call.

use std::{
    fs::{self, File},
    io::{self, Read as _},
    path::Path,
};

use wasmtime::{Result, bail};

use super::Ready;
use crate::files::{Fault, Guard, Location, Opening};

/// The bytes that are copied at once.
const CHUNK: u64 = 1 << 20;

impl Ready {
    /// Copies files from `source` to `subfolder` of the workspace, and adds their new paths to
    /// `kept`. Nothing there is overwritten, since the tool was not granted the workspace.
    pub(super) fn keep(
        &self,
        source: &Path,
        files: &[String],
        (workspace, subfolder): (&Path, &str),
        kept: &mut Vec<String>,
    ) -> Result<()> {
        let guard = Guard::new(vec![self.open_workspace(workspace)?], self.settings.disk_limit());
        let Some(root) = guard.roots().next() else { bail!("there is no workspace") };
        for file in files {
            match copy(&guard, &root, &source.join(file), &Path::new(subfolder).join(file)) {
                Ok(path) => kept.push(path),
                Err(fault) => bail!("{}", guard.refusals().pop().unwrap_or(fault.to_string())),
            }
        }
        Ok(())
    }
}

/// Gives the path of the copy.
fn copy(guard: &Guard, root: &Location, source: &Path, wanted: &Path) -> Result<String, Fault> {
    let folders: Vec<_> = wanted.ancestors().skip(1).collect();
    for folder in folders.into_iter().rev().filter(|folder| !root.path.join(folder).is_dir()) {
        let permit = guard.create_folder(root, &folder.to_string_lossy());
        match permit.and_then(|permit| Ok(fs::create_dir(&permit.location.path)?)) {
            Err(Fault::Io(error)) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => result?,
        }
    }
    let (path, location, target) = create(guard, root, wanted)?;
    let fill = || {
        let source = File::open(source)?;
        loop {
            let mut chunk = Vec::new();
            if (&source).take(CHUNK).read_to_end(&mut chunk)? == 0 {
                return Ok(path);
            }
            guard.write(&location, &target, None, &chunk)?;
        }
    };
    fill().inspect_err(|_| _ = fs::remove_file(&location.path))
}

/// Makes the first of `name.txt`, `name-2.txt` and so on that does not exist.
fn create(
    guard: &Guard,
    root: &Location,
    wanted: &Path,
) -> Result<(String, Location, File), Fault> {
    let opening = Opening { follows_link: false, writes: true, creates: true };
    let mut path = wanted.to_owned();
    let mut number = 1;
    loop {
        if root.path.join(&path).symlink_metadata().is_err() {
            let permit = guard.open(root, &path.to_string_lossy(), opening)?;
            match File::create_new(&permit.location.path) {
                Ok(file) => return Ok((permit.path, permit.location, file)),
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
