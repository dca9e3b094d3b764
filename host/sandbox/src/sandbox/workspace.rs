//! Finds the files that a script changed in its workspace.

use std::{
    collections::BTreeMap,
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::SystemTime,
};

use folkmoot_core::types::Image;
use folkmoot_os::names::with_slashes;
use folkmoot_wasm::files::Folder;
use wasmtime::{Result, ensure, error::Context as _};

/// The most images from one script that a model is shown.
const IMAGES_SHOWN: usize = 4;

/// The version of each plain file that a script could change.
pub(super) struct FileVersions<'a> {
    workspace: &'a Folder,
    files: BTreeMap<PathBuf, FileVersion>,
}

#[derive(PartialEq)]
struct FileVersion {
    length: u64,
    modified: Option<SystemTime>,
}

impl FileVersion {
    fn of(metadata: &Metadata) -> Self {
        Self { length: metadata.len(), modified: metadata.modified().ok() }
    }
}

impl<'a> FileVersions<'a> {
    pub(super) fn take(workspace: &'a Folder, max_files: u64) -> Result<Self> {
        let name = workspace.root().display();
        let mut files = BTreeMap::new();
        for (entry, count) in workspace.walk().zip(1..) {
            let (path, metadata) =
                entry.with_context(|| format!("cannot use the workspace {name}"))?;
            ensure!(
                count <= max_files,
                "the workspace {name} holds more than {max_files} files; mount it read-only instead, \
                 or raise `max_files`"
            );
            if metadata.is_file() {
                files.insert(path, FileVersion::of(&metadata));
            }
        }
        Ok(Self { workspace, files })
    }

    /// Returns the sorted, relative paths of the files that are new or have changed.
    pub(super) fn changed_files(&self) -> Vec<String> {
        let mut changed = Vec::new();
        // Errors are ignored here. The next script reports a folder that can no longer be listed.
        for (path, metadata) in self.workspace.walk().flatten() {
            if metadata.is_file() && self.files.get(&path) != Some(&FileVersion::of(&metadata)) {
                changed.push(path);
            }
        }
        changed.sort();
        let root = self.workspace.root();
        let relative = changed.iter().filter_map(|path| path.strip_prefix(root).ok());
        relative.map(|path| with_slashes(path).into()).collect()
    }
}

/// Reads the first few of these files that are images within the size limit.
pub(super) fn images(workspace: &Path, files: &[String]) -> Vec<Image> {
    let paths = files.iter().map(|file| workspace.join(file));
    let paths = paths.filter(|path| is_image(path)).take(IMAGES_SHOWN);
    paths.filter_map(|path| Image::new(&fs::read(path).ok()?).ok()).collect()
}

fn is_image(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["png", "jpg", "jpeg", "gif", "webp"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        && path
            .symlink_metadata()
            .is_ok_and(|file| file.is_file() && file.len() <= Image::SIZE_LIMIT as u64)
}
