//! Finds the documents in folders.

use std::{
    collections::HashSet,
    path::{Component, Path, PathBuf},
};

use folkmoot_os::{Metadata, files::change_stamp, names::with_slashes};
use folkmoot_wasm::files::FileRules;
use walkdir::{DirEntry, WalkDir};

use crate::{
    error::{Error, Unreadable, Warning},
    format::Format,
    services::Services,
};

const MIB: u64 = 1 << 20;
/// The most bytes in a document, since each is held in memory while it is read.
const SIZE_LIMIT: u64 = 256 * MIB;

/// A folder of documents.
#[derive(Clone, Debug)]
pub struct Folder {
    /// What the names of its documents start with.
    pub(crate) name: PathBuf,
    pub(crate) canonical: PathBuf,
}

impl Folder {
    /// Describes the folder at `path`. Passages cite its files as if it were at `name`.
    ///
    /// # Errors
    ///
    /// If there is no such folder.
    pub fn new(name: &Path, path: &Path) -> Result<Self, Error> {
        let name = name.components().filter(|part| *part != Component::CurDir).collect();
        match path.canonicalize() {
            Ok(canonical) if canonical.is_dir() => Ok(Self { name, canonical }),
            _ => Err(Error::NoFolder(path.into())),
        }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.canonical).unwrap_or(path)
    }

    fn name_of(&self, path: &Path) -> String {
        self.name.join(self.relative(path)).to_string_lossy().into()
    }
}

/// The path at which the sandbox sees the folder that has this index.
pub(crate) fn mount_path(index: usize) -> String {
    format!("/folder{index}")
}

/// A document on the disk.
#[derive(Debug)]
pub(crate) struct Source {
    /// The name by which passages cite it, and the index knows it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) guest_path: String,
    pub(crate) format: Format,
    pub(crate) size: u64,
    /// Its size and times, which change whenever its contents do.
    pub(crate) stamp: String,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) sources: Vec<Source>,
    pub(crate) warnings: Vec<Warning>,
}

/// Lists the documents in these folders, without opening any. This blocks.
pub(crate) fn list(folders: &[Folder], services: &dyn Services) -> Result<Listing, Error> {
    let mut listing = Listing::default();
    // One folder may lie inside another.
    let mut seen = HashSet::new();
    for (index, folder) in folders.iter().enumerate() {
        // A disk that is briefly absent must not empty the index.
        if !folder.canonical.is_dir() {
            return Err(Error::NoFolder(folder.canonical.clone()));
        }
        for entry in visible_entries(&folder.canonical, services.file_rules(&folder.canonical)) {
            let (path, examined) = match entry {
                Ok(entry) => (entry.path().to_owned(), examine(&entry, folder, index)),
                Err(error) => {
                    (error.path().unwrap_or(&folder.canonical).to_owned(), Err(reason(&error)))
                }
            };
            match examined {
                Ok(None) => {}
                _ if !seen.insert(path.clone().into_os_string()) => {}
                Ok(Some(source)) => listing.sources.push(source),
                Err(Unreadable(reason)) => {
                    listing.warnings.push(Warning::Skipped { name: folder.name_of(&path), reason });
                }
            }
        }
    }
    Ok(listing)
}

/// Walks a folder in the order of its names, and leaves out whatever is hidden by its name or by the
/// rules. Links are listed, and not followed.
pub fn visible_entries(
    folder: &Path,
    rules: Option<Box<dyn FileRules>>,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    let is_protected = move |entry: &DirEntry| {
        let Some(rules) = &rules else { return false };
        let protection =
            rules.protection(entry.path(), Metadata::of_entry(entry.path()).ok().as_ref());
        protection.is_some_and(|protection| protection.is_hidden)
    };
    // While a document is open, Office keeps a file beside it whose name starts with `~$`.
    let is_hidden = |entry: &DirEntry| {
        entry.depth() > 0
            && matches!(entry.file_name().as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..])
    };
    // Comparing whole paths as bytes is several times faster than finding each one's file name.
    WalkDir::new(folder)
        .sort_by(|one, other| one.path().as_os_str().cmp(other.path().as_os_str()))
        .into_iter()
        .filter_entry(move |entry| !is_hidden(entry) && !is_protected(entry))
}

/// Returns `None` if the entry is no document.
fn examine(entry: &DirEntry, folder: &Folder, index: usize) -> Result<Option<Source>, Unreadable> {
    let path = entry.path();
    if entry.path_is_symlink() && (path.is_dir() || Format::of(path).is_some()) {
        // A target inside the folder is listed under its own name.
        if path.canonicalize()?.starts_with(&folder.canonical) {
            return Ok(None);
        }
        return Err(Unreadable("it is a link that leads outside the folder".into()));
    }
    if !entry.file_type().is_file() {
        return Ok(None);
    }
    let Some(format) = Format::of(path).transpose()? else { return Ok(None) };
    let Some(relative) = folder.relative(path).to_str() else {
        return Err(Unreadable("its name is not UTF-8".into()));
    };
    let metadata = entry.metadata().map_err(|error| reason(&error))?;
    if metadata.len() > SIZE_LIMIT {
        return Err(Unreadable(format!("it is larger than {} MiB", SIZE_LIMIT / MIB)));
    }
    Ok(Some(Source {
        name: with_slashes(&folder.name.join(relative)).into(),
        path: path.into(),
        guest_path: format!("{}/{}", mount_path(index), with_slashes(relative.as_ref())),
        format,
        size: metadata.len(),
        stamp: change_stamp(&metadata),
    }))
}

/// The error's own text would repeat the path.
fn reason(error: &walkdir::Error) -> Unreadable {
    Unreadable(error.io_error().map_or_else(|| error.to_string(), ToString::to_string))
}
