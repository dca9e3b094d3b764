//! What a registry has made of each team file.

use std::path::{Path, PathBuf};

use super::TeamRegistry;
use crate::error::{Error, FileError};

/// A team file of the folder, and whether it has loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileStatus {
    /// Its path from the folder.
    pub path: PathBuf,
    /// The team that is served from it. If there is a `fault` too, that is its last good version.
    pub team: Option<String>,
    /// Why its latest text is not served.
    pub fault: Option<FileError>,
}

impl FileStatus {
    /// Whether it is in TOML, and so can be [saved](TeamRegistry::save).
    pub fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "toml")
    }
}

impl TeamRegistry {
    /// Returns the folder's team files, including those that have never loaded, sorted by path.
    pub fn files(&self) -> Vec<FileStatus> {
        self.statuses.read().clone()
    }

    /// Describes why a file has not loaded, with a path from the folder. `text` is the file's own.
    pub(super) fn fault(&self, file: &Path, text: &str, error: &Error) -> FileError {
        let fault = match error {
            Error::Invalid(fault) if !fault.file().exists() => missing_file(file, text, fault),
            Error::Invalid(fault) => fault.clone(),
            other => FileError::new(file, other),
        };
        fault.relative_to(&self.folder)
    }
}

/// Names a missing file only if the text spells it out, since its path may hold any variable's value.
fn missing_file(file: &Path, text: &str, fault: &FileError) -> FileError {
    let written = fault.file().strip_prefix(file.parent().unwrap_or(file)).unwrap_or(fault.file());
    let name = written.to_string_lossy();
    match text.find(&*name) {
        Some(offset) => {
            FileError::new(file, format!("{name}: {}", fault.message())).at(text, offset)
        }
        None => FileError::new(file, format!("a file that it uses: {}", fault.message())),
    }
}

pub(super) fn name_in_use(file: &Path, name: &str) -> FileError {
    FileError::new(file, format!("another team is called `{name}`"))
}
