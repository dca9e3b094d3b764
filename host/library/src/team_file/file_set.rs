//! Where a team's files come from: the disk, a program, AutoGen's JSON, or a stored run.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use folkmoot_autogen::TEAM_FILE;

use super::{
    autogen::{self, AutoGenFile},
    description::Description,
    options::{LoadOptions, Source},
    team::default_name,
};
use crate::{
    error::{Error, FileError},
    files::Files,
    origin::Origin,
    run::Recording,
};

/// The files of one team, including those of the teams inside it.
pub(super) struct FileSet {
    pub(super) files: Files,
    /// The outermost team's file.
    pub(super) root: PathBuf,
    /// The file that these were translated from, if any.
    pub(super) autogen: Option<AutoGenFile>,
    /// The description that these were written from, if any.
    description: Option<Description>,
    /// This is false if the paths are not the user's own, since a `.env` there may be anybody's.
    pub(super) reads_dotenv: bool,
    /// Whether these are the copies that a run stored.
    pub(super) is_stored: bool,
}

impl FileSet {
    pub(super) fn open(options: &LoadOptions) -> Result<Self, FileError> {
        let path = &options.path;
        let warn = &options.on_warning;
        let label = |name: &str| PathBuf::from(format!("the team `{name}`"));
        let autogen = match &options.source {
            Source::File if autogen::is_autogen_file(path) => AutoGenFile::translate(path, warn)?,
            Source::File => {
                return Ok(Self::new(Files::Disk, Files::Disk.team_file_at(path.clone())));
            }
            Source::Unsaved(text) => {
                let files = Files::Overlay([(path.clone(), text.clone().into_bytes())].into());
                return Ok(Self::new(files, path.clone()));
            }
            Source::AutoGen { component, name } => {
                AutoGenFile::translate_live(&label(name), path, component, name, warn)?
            }
            Source::Description(team) => {
                let name = team["name"].as_str().map_or_else(|| default_name(path), Into::into);
                let description = Description::new(&label(&name), path, team.clone())?;
                let mut set = Self::new(Files::Overlay(description.files()), path.clone());
                set.description = Some(description);
                return Ok(set);
            }
        };
        let mut set = Self::new(autogen.files(), path.with_file_name(TEAM_FILE));
        set.autogen = Some(autogen);
        Ok(set)
    }

    /// The files that a run stored, together with its agent and selector plugins.
    pub(super) fn stored(recording: &Recording, origin: &Origin) -> Result<Self, Error> {
        let folder = origin.folder();
        let mut files = BTreeMap::new();
        for (name, text) in &origin.files {
            files.insert(folder.join(name), text.clone().into_bytes());
        }
        for (name, component) in recording.plugins(origin)? {
            files.insert(folder.join(name), component);
        }
        Ok(Self {
            // An export may come from another machine.
            reads_dotenv: !recording.is_imported(),
            is_stored: true,
            ..Self::new(Files::Memory(files), folder.join(&origin.root))
        })
    }

    /// One empty team file, for a caller who has named no folder.
    pub(super) fn empty(root: &Path) -> Self {
        let files = Files::Memory([(root.into(), Vec::new())].into());
        Self { reads_dotenv: false, ..Self::new(files, root.into()) }
    }

    fn new(files: Files, root: PathBuf) -> Self {
        Self { files, root, autogen: None, description: None, reads_dotenv: true, is_stored: false }
    }

    /// The variables that hold the keys which an AutoGen file spelled out.
    pub(super) fn autogen_secrets(&self) -> Option<&BTreeMap<String, String>> {
        self.autogen.as_ref().map(AutoGenFile::secrets)
    }

    /// Makes an error point at something that the user can see, if its file is only in memory.
    pub(super) fn locate(&self, error: FileError) -> FileError {
        match (&self.autogen, &self.description) {
            (Some(autogen), _) => autogen.locate(error),
            (_, Some(description)) => description.locate(error),
            (None, None) => error,
        }
    }

    /// Whether this file was written from a program's description.
    pub(super) fn is_described(&self, path: &Path) -> bool {
        self.description.as_ref().is_some_and(|description| description.has_file(path))
    }

    /// Applies [`locate`](Self::locate) to an error of any kind.
    pub(super) fn locate_error(&self, error: Error) -> Error {
        match error {
            Error::Invalid(error) => self.locate(error).into(),
            other => other,
        }
    }

    /// A file's name in an [`Origin`], which is its path from the outermost team's folder.
    pub(super) fn stored_name(&self, path: &Path) -> String {
        let relative = self.root.parent().and_then(|folder| path.strip_prefix(folder).ok());
        relative.unwrap_or(path).to_string_lossy().into()
    }
}
