//! What is in a folder, to measure it and to tell what a script changed.

use std::{
    collections::BTreeMap,
    fs, io,
    ops::Add,
    path::{Path, PathBuf},
    time::SystemTime,
};

use folkmoot_core::Image;
use walkdir::WalkDir;
use wasmtime::{Result, ensure, error::Context as _};

/// How many of the images that one script draws a model is shown.
const IMAGES_SHOWN: usize = 4;

/// Space on disk. A sparse file counts at its full length.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) bytes: u64,
    /// Folders count too.
    pub(super) files: u64,
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_add(other.bytes), files: self.files + other.files }
    }
}

/// Everything under a folder, with the length and time of each plain file. No link is followed.
pub(super) struct Listing(BTreeMap<PathBuf, Option<(u64, SystemTime)>>);

impl Listing {
    /// Makes the workspace if need be, and lists it.
    pub(super) fn open(workspace: &Path, max_files: u64) -> Result<Self> {
        let listing = fs::create_dir_all(workspace)
            .and_then(|()| Self::read(workspace, max_files.saturating_add(1)));
        let listing =
            listing.with_context(|| format!("cannot use the workspace {}", workspace.display()))?;
        ensure!(
            listing.usage().files <= max_files,
            "the workspace {} holds more than {max_files} files; mount it read-only instead, or raise `max_files`",
            workspace.display()
        );
        Ok(listing)
    }

    pub(super) fn read(folder: &Path, at_most: u64) -> io::Result<Self> {
        let mut entries = BTreeMap::new();
        for entry in WalkDir::new(folder)
            .min_depth(1)
            .into_iter()
            .take(at_most.try_into().unwrap_or(usize::MAX))
        {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))).map_err(io::Error::from) {
                Ok((metadata, entry)) => {
                    let file = metadata.is_file().then_some((metadata.len(), metadata.modified()?));
                    entries.insert(entry.into_path(), file);
                }
                // What we may not enter, a script may not either; and another may be deleting.
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound
                    ) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self(entries))
    }

    pub(super) fn usage(&self) -> Usage {
        let each = self
            .0
            .values()
            .map(|file| Usage { bytes: file.map_or(0, |(length, _)| length), files: 1 });
        each.fold(Usage::default(), Add::add)
    }

    /// The files that are new or different since this listing of `folder`.
    pub(super) fn changes(&self, folder: &Path) -> Vec<String> {
        // A folder that can no longer be listed is reported by its next use.
        let now = Self::read(folder, u64::MAX).into_iter().flat_map(|listing| listing.0);
        let changed = now.filter(|(path, file)| file.is_some() && self.0.get(path) != Some(file));
        changed
            .filter_map(|(path, _)| Some(path.strip_prefix(folder).ok()?.to_string_lossy().into()))
            .collect()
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
