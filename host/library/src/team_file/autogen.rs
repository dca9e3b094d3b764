//! AutoGen's JSON, translated in memory into the team folder that `folkmoot import` would write.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use folkmoot_autogen::{Diagnostic, TEAM_FILE, Translation};
use serde_json::Value;

use super::{grants_file::GrantsFile, team::default_name};
use crate::{error::FileError, files::Files};

pub(super) struct AutoGenFile {
    /// The translated files lie beside this.
    path: PathBuf,
    /// What errors call the team, if it has no file.
    label: Option<PathBuf>,
    translation: Translation,
    grants: GrantsFile,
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
        let grants = GrantsFile::beside(path)?;
        for diagnostic in translation.warnings.iter().chain(&translation.remarks) {
            match (&diagnostic.grant_table, &diagnostic.hint) {
                (Some(table), _) if grants.has_table(table) => {}
                (Some(_), Some(hint)) => {
                    let hint = format!("in {}, {hint}", grants.path.display());
                    warn(&file_error(diagnostic).with_hint(hint));
                }
                _ => warn(&file_error(diagnostic)),
            }
        }
        Ok(Self { path: path.into(), label: None, translation, grants })
    }

    /// Translates a component of a running program. Hints and remarks are left out, because they are
    /// about files and exports.
    pub(super) fn translate_live(
        label: &Path,
        path: &Path,
        component: &Value,
        name: &str,
        warn: impl Fn(&FileError),
    ) -> Result<Self, FileError> {
        let translation = folkmoot_autogen::translate(&component.to_string(), name, None)
            .map_err(|diagnostic| FileError::new(label, diagnostic))?;
        for warning in &translation.warnings {
            warn(&FileError::new(label, warning));
        }
        Ok(Self {
            path: path.into(),
            label: Some(label.into()),
            translation,
            grants: GrantsFile::none(),
        })
    }

    /// The file that holds its grants, which may not exist.
    pub(super) fn grants_path(&self) -> &Path {
        &self.grants.path
    }

    /// The translated files, as if they lay beside the JSON.
    pub(super) fn files(&self) -> Files {
        let mut files = BTreeMap::new();
        for file in &self.translation.files {
            let text = if file.path == TEAM_FILE {
                self.grants.add_to(&file.text)
            } else if file.path.ends_with(".toml") {
                self.grants.add_to_inner(&file.text)
            } else {
                file.text.clone()
            };
            files.insert(self.path.with_file_name(&file.path), text.into_bytes());
        }
        Files::Memory(files)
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
        if file.path.ends_with(".toml") && line > file.text.lines().count() {
            let in_grants = FileError::new(&self.grants.path, error.message());
            return in_grants.with_hint(error.hint().map(Into::into));
        }
        let message = match file.place(line) {
            "" => error.message().to_owned(),
            json_path => format!("{json_path}: {}", error.message()),
        };
        match &self.label {
            Some(label) => FileError::new(label, message),
            None => FileError::new(&self.path, message).with_hint(error.hint().map(Into::into)),
        }
    }
}

pub(super) fn is_autogen_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        && !path.is_dir()
}
