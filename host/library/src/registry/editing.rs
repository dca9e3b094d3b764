//! Reads, checks and saves the team files of a registry, for an editor.

use std::{
    fs, io,
    io::Write as _,
    path::{Path, PathBuf},
};

use folkmoot_core::types::text::decode;
use tempfile::NamedTempFile;

use super::{Reload, TeamRegistry, status::name_in_use};
use crate::{
    error::FileError,
    files::{Files, TEXT_LIMIT},
    team_file::TeamFile,
};

/// The text of a team file at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileText {
    /// The text, with no byte order mark and with `\n` at the end of each line.
    pub text: String,
    /// A hash of the file, which [`TeamRegistry::save`] asks for.
    pub version: String,
}

/// Why a team file cannot be read, checked or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The path is not that of a team's `.toml` file inside the folder.
    #[error("there is no such team file")]
    NoSuchFile,
    /// The file has changed since it was read.
    #[error("the file has changed since it was read")]
    Stale,
    /// The text does not describe a valid team, or the file is not text.
    #[error(transparent)]
    Invalid(#[from] FileError),
    /// The file cannot be written.
    #[error("the file cannot be written: {0}")]
    Io(#[from] io::Error),
}

impl TeamRegistry {
    /// Reads one of the [`files`](Self::files). Its text may hold keys.
    ///
    /// # Errors
    ///
    /// If there is no such file, or it is not text.
    pub fn read(&self, path: &Path) -> Result<FileText, EditError> {
        let bytes = Files::Disk.bytes(&self.editable_file(path)?, TEXT_LIMIT)?;
        let text = decode(&bytes).map_err(|error| FileError::new(path, error))?;
        Ok(FileText { text, version: version_of(&bytes) })
    }

    /// Checks a new text for one of the [`files`](Self::files), and returns notes on what could not
    /// be checked. Nothing is written, no MCP server is started or contacted, and the packages
    /// under `[code]` are not downloaded.
    ///
    /// # Errors
    ///
    /// If there is no such file, or the team would be invalid.
    pub async fn check(&self, path: &Path, text: &str) -> Result<Vec<FileError>, EditError> {
        // A name that is half typed may be that of somebody else's package.
        self.inspect(path, text, self.team_file(&self.folder.join(path)).without_packages()).await
    }

    /// Replaces one of the [`files`](Self::files), loads it, and returns its new version. `version`
    /// is that of the text on which the new one is based.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check), or if the file has another version by now or cannot be written.
    /// The file is then unchanged.
    pub async fn save(&self, path: &Path, text: &str, version: &str) -> Result<String, EditError> {
        self.inspect(path, text, self.team_file(&self.folder.join(path))).await?;
        let file = self.editable_file(path)?;

        // This lock keeps a second save from coming between the comparison and the write.
        let guard = self.files.lock().await;
        let old = Files::Disk.bytes(&file, TEXT_LIMIT)?;
        if version_of(&old) != version {
            return Err(EditError::Stale);
        }
        let new = in_style_of(&old, text);
        replace_atomically(&file, new.as_bytes())?;
        drop(guard);

        self.refresh(Reload::AtOnce).await;
        Ok(version_of(new.as_bytes()))
    }

    async fn inspect(
        &self,
        path: &Path,
        text: &str,
        file: TeamFile,
    ) -> Result<Vec<FileError>, EditError> {
        self.editable_file(path)?;
        let inspected = file.unsaved_text(text).on_warning(|_| {}).inspect().await;
        let (team, notes) =
            inspected.map_err(|error| self.fault(&self.folder.join(path), text, &error))?;
        let mut others = self.files().into_iter().filter(|other| other.path != path);
        if others.any(|other| other.team.as_deref() == Some(team.name())) {
            return Err(name_in_use(path, team.name()).into());
        }
        Ok(notes.into_iter().map(|note| note.relative_to(&self.folder)).collect())
    }

    /// Returns the real path of a listed `.toml` file, unless a link leads out of the folder.
    fn editable_file(&self, path: &Path) -> Result<PathBuf, EditError> {
        if !self.files().iter().any(|file| file.path == path && file.is_toml()) {
            return Err(EditError::NoSuchFile);
        }
        match (self.folder.join(path).canonicalize(), self.folder.canonicalize()) {
            (Ok(file), Ok(folder)) if file.starts_with(&folder) => Ok(file),
            _ => Err(EditError::NoSuchFile),
        }
    }
}

fn version_of(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

/// Gives a text the line endings and the byte order mark of the file that it replaces, so that a
/// diff shows only what was edited.
fn in_style_of(old: &[u8], text: &str) -> String {
    const BYTE_ORDER_MARK: &str = "\u{feff}";
    let mut new = text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
    if old.windows(2).any(|pair| pair == b"\r\n") {
        new = new.replace('\n', "\r\n");
    }
    if old.starts_with(BYTE_ORDER_MARK.as_bytes()) {
        new.insert_str(0, BYTE_ORDER_MARK);
    }
    new
}

/// The temporary file's name is hidden, so the registry never takes it for a team.
fn replace_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let permissions = fs::metadata(file)?.permissions();
    if permissions.readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut new = NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(bytes)?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(file)?;
    Ok(())
}
