//! AutoGen's JSON, loaded as the team folder that `folkmoot import` would write.

use std::path::{Path, PathBuf};

use folkmoot_autogen::{Diagnostic, TEAM_FILE, Translation};

use super::loader::{Source, folder_name};
use crate::{FileError, files::Files};

/// A translation, and the file that it was made from.
pub(super) struct Export {
    path: PathBuf,
    pub(super) translation: Translation,
}

pub(super) fn is_export(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        && !path.is_dir()
}

pub(super) fn source(path: &Path, warn: impl Fn(&FileError)) -> Result<Source, FileError> {
    let problem =
        |finding: &Diagnostic| FileError::new(path, finding).with_hint(finding.hint.clone());
    let name = path.file_stem().filter(|stem| *stem != "team");
    let name = name.map_or_else(|| folder_name(path), |stem| stem.to_string_lossy().into());
    let translation = folkmoot_autogen::translate(&Files::Disk.text(path)?, &name, None)
        .map_err(|it| problem(&it))?;
    for finding in translation.warnings.iter().chain(&translation.remarks) {
        warn(&problem(finding));
    }

    let files = translation
        .files
        .iter()
        .map(|file| (path.with_file_name(&file.path), file.text.clone().into_bytes()));
    let source = Source::new(Files::Memory(files.collect()), path.with_file_name(TEAM_FILE));
    Ok(Source { export: Some(Export { path: path.into(), translation }), ..source })
}

impl Export {
    /// Moves a problem from a file that nobody can see to its place in the JSON.
    pub(super) fn trace(&self, problem: FileError) -> FileError {
        let is_its =
            |file: &&folkmoot_autogen::File| self.path.with_file_name(&file.path) == problem.file();
        let Some(file) = self.translation.files.iter().find(is_its) else { return problem };
        let message = match file.place(problem.position().map_or(1, |(line, _)| line)) {
            "" => problem.message().to_owned(),
            place => format!("{place}: {}", problem.message()),
        };
        FileError::new(&self.path, message).with_hint(problem.hint().map(Into::into))
    }
}
