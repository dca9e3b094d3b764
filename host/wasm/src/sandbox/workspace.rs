//! Tells what a script changed in its workspace.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use folkmoot_core::types::Image;
use wasmtime::{Result, ensure, error::Context as _};

use crate::files::Folder;

/// How many of the images that one script draws a model is shown.
const IMAGES_SHOWN: usize = 4;

/// The length and the time of each plain file that a script could change.
pub(super) struct Snapshot<'a> {
    workspace: &'a Folder,
    files: BTreeMap<PathBuf, (u64, Option<SystemTime>)>,
}

impl<'a> Snapshot<'a> {
    pub(super) fn take(workspace: &'a Folder, max_files: u64) -> Result<Self> {
        let name = workspace.root.display();
        let mut files = BTreeMap::new();
        for (entry, count) in workspace.walk().zip(1..) {
            let (path, found) =
                entry.with_context(|| format!("cannot use the workspace {name}"))?;
            ensure!(
                count <= max_files,
                "the workspace {name} holds more than {max_files} files; mount it read-only instead, or raise `max_files`"
            );
            if found.is_file() {
                files.insert(path, (found.len(), found.modified().ok()));
            }
        }
        Ok(Self { workspace, files })
    }

    /// The files that are new or different now, in order.
    pub(super) fn changes(&self) -> Vec<String> {
        // A folder that can no longer be listed is reported by its next use.
        let now = self.workspace.walk().flatten().filter(|(_, found)| found.is_file());
        let mut changed: Vec<_> = now
            .filter(|(path, found)| {
                self.files.get(path) != Some(&(found.len(), found.modified().ok()))
            })
            .map(|(path, _)| path)
            .collect();
        changed.sort();
        let inside = changed.iter().filter_map(|path| path.strip_prefix(&self.workspace.root).ok());
        inside.map(|path| path.to_string_lossy().into()).collect()
    }
}

/// The first few of these files that are images within the limits.
pub(super) fn images(workspace: &Path, files: &[String]) -> Vec<Image> {
    let is_image = |path: &PathBuf| {
        let kind = path.extension().unwrap_or_default();
        ["png", "jpg", "jpeg", "gif", "webp"].iter().any(|known| kind.eq_ignore_ascii_case(known))
            && path
                .symlink_metadata()
                .is_ok_and(|file| file.is_file() && file.len() <= Image::SIZE_LIMIT as u64)
    };
    let paths = files.iter().map(|file| workspace.join(file)).filter(is_image).take(IMAGES_SHOWN);
    paths.filter_map(|path| Image::new(&fs::read(path).ok()?).ok()).collect()
}
