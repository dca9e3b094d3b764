//! AutoGen's JSON, translated in memory into the team folder that `folkmoot import` would write.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use folkmoot_autogen::{Diagnostic, Translation};

use super::team::default_name;
use crate::{error::FileError, files::Files};

pub(super) struct AutoGenFile {
    path: PathBuf,
    translation: Translation,
}

impl AutoGenFile {
    pub(super) fn translate(path: &Path, warn: impl Fn(&FileError)) -> Result<Self, FileError> {
        let file_error = |diagnostic: &Diagnostic| {
            FileError::new(path, diagnostic).with_hint(diagnostic.hint.clone())
        };
        let name = match path.file_stem() {
            Some(stem) if stem != "team" => stem.to_string_lossy().into(),
            _ => default_name(path),
        };
        let translation = folkmoot_autogen::translate(&Files::Disk.text(path)?, &name, None)
            .map_err(|diagnostic| file_error(&diagnostic))?;
        for diagnostic in translation.warnings.iter().chain(&translation.remarks) {
            warn(&file_error(diagnostic));
        }
        Ok(Self { path: path.into(), translation })
    }

    /// The translated files, as if they lay beside the JSON.
    pub(super) fn files(&self) -> Files {
        let files = self.translation.files.iter();
        let entries = files
            .map(|file| (self.path.with_file_name(&file.path), file.text.clone().into_bytes()));
        Files::Memory(entries.collect())
    }

    pub(super) fn secrets(&self) -> &BTreeMap<String, String> {
        &self.translation.secrets
    }

    /// Moves an error from a translated file, which nobody can see, to its place in the JSON.
    pub(super) fn locate(&self, error: FileError) -> FileError {
        let mut files = self.translation.files.iter();
        let Some(file) = files.find(|file| self.path.with_file_name(&file.path) == error.file())
        else {
            return error;
        };
        let line = error.position().map_or(1, |(line, _)| line);
        let message = match file.place(line) {
            "" => error.message().to_owned(),
            json_path => format!("{json_path}: {}", error.message()),
        };
        FileError::new(&self.path, message).with_hint(error.hint().map(Into::into))
    }
}

pub(super) fn is_autogen_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        && !path.is_dir()
}
