//! What can go wrong outside a run. A failure inside a run is reported by its last event.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use folkmoot_core::{
    journal::StoreError,
    run::{ForkError, RequestError, ResumeError},
    types::{ImageError, PdfError, TeamError, text::shorten},
};
use folkmoot_mcp::McpError;
use folkmoot_models::SettingError;

/// Why a [`Host`](crate::Host) could not do what was asked.
///
/// ```
/// use folkmoot_host::{Error, Host, store::StoreError};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// let host = Host::builder().store_in_memory().build()?;
/// let result = host.recording("8baf").await;
/// assert!(matches!(result, Err(Error::Store(StoreError::NoSuchRun(_)))));
/// # Ok(())
/// # }
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A team file, a plugin or another file is invalid or cannot be read.
    #[error(transparent)]
    Invalid(#[from] FileError),
    /// A team that was built in code is invalid.
    #[error(transparent)]
    Team(#[from] TeamError),
    /// A model's setting is invalid.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// An image cannot be used.
    #[error(transparent)]
    Image(#[from] ImageError),
    /// An MCP server cannot be used.
    #[error(transparent)]
    Mcp(#[from] McpError),
    /// A remote agent cannot be used.
    #[cfg(feature = "a2a")]
    #[error(transparent)]
    Peer(#[from] folkmoot_a2a::PeerError),
    /// A file cannot be attached to a task.
    #[error(transparent)]
    Attachment(#[from] AttachmentError),
    /// A run cannot be resumed with the given team and answers.
    #[error(transparent)]
    Resume(#[from] ResumeError),
    /// A run cannot be forked as asked.
    #[error(transparent)]
    Fork(#[from] ForkError),
    /// A stored run's request to a model cannot be shown.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// A stored run's team cannot be loaded, because it never had a file.
    #[error("the team of the run {run} was built in code, not from a file")]
    #[non_exhaustive]
    TeamBuiltInCode {
        /// The run's id.
        run: String,
    },
    /// Some other argument is invalid.
    #[error("{0}")]
    Usage(String),
    /// The store cannot do what was asked.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Temporal cannot be used.
    #[cfg(feature = "temporal")]
    #[error(transparent)]
    Temporal(#[from] folkmoot_temporal::TemporalError),
    /// The machine or its environment variables do not let the host work.
    #[error("{0}")]
    Environment(String),
}

impl Error {
    /// Whether the arguments of the call were wrong, so that the caller can put it right by passing
    /// others. This is so for [`Usage`](Self::Usage), [`Attachment`](Self::Attachment),
    /// [`Resume`](Self::Resume), [`Fork`](Self::Fork), [`Request`](Self::Request) and
    /// [`TeamBuiltInCode`](Self::TeamBuiltInCode).
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Usage(_)
                | Self::Attachment(_)
                | Self::Resume(_)
                | Self::Fork(_)
                | Self::Request(_)
                | Self::TeamBuiltInCode { .. }
        )
    }
}

/// An error in a file, with its position and a hint. It never quotes the line, which may hold a key.
#[derive(Clone, Debug, thiserror::Error)]
pub struct FileError {
    file: PathBuf,
    position: Option<(usize, usize)>,
    message: String,
    hint: Option<String>,
}

impl FileError {
    pub(crate) fn new(file: &Path, message: impl ToString) -> Self {
        Self { file: file.into(), position: None, message: message.to_string(), hint: None }
    }

    /// Sets the position to that of a byte in the file's text.
    pub(crate) fn at(mut self, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|character| *character != '\n').count() + 1;
        self.position = Some((line, column));
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.hint = hint.into();
        self
    }

    /// Shortens its path, if that is inside `folder`.
    pub(crate) fn relative_to(mut self, folder: &Path) -> Self {
        if let Ok(relative) = self.file.strip_prefix(folder) {
            self.file = relative.into();
        }
        self
    }

    /// The file's path.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The line and the column, counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.position
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.file.display())?;
        if let Some((line, column)) = self.position {
            write!(formatter, ":{line}:{column}")?;
        }
        write!(formatter, ": {}", self.message)?;
        if let Some(hint) = &self.hint {
            write!(formatter, "\nhint: {hint}")?;
        }
        Ok(())
    }
}

/// Why a file cannot be among a task's [`Attachments`](crate::run::Attachments).
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot attach `{}`: {kind}", shorten(.name, 255))]
#[non_exhaustive]
pub struct AttachmentError {
    /// The file's name.
    pub name: String,
    /// What is wrong with the file.
    pub kind: AttachmentErrorKind,
}

impl AttachmentError {
    pub(crate) fn new(name: &str, kind: AttachmentErrorKind) -> Self {
        Self { name: name.into(), kind }
    }
}

/// The cause of an [`AttachmentError`].
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AttachmentErrorKind {
    /// The name is empty or too long, or holds a folder or a control character.
    #[error("its name must be that of a file, with no folder")]
    InvalidName,
    /// Another attachment has the same name.
    #[error("two files have this name")]
    DuplicateName,
    /// The workspace is the user's own folder, and has a different file of the same name.
    #[error("the workspace has another file of that name")]
    AlreadyInWorkspace,
    /// The file is an image, and the team can neither see images nor run code.
    #[error("nobody could see it, since each model has vision = false")]
    NoVision,
    /// The file is not an image, a PDF or text, and the team runs no code.
    #[error("{}, nor a PDF, nor UTF-8 text, and the team runs no code", ImageError::Unknown)]
    Binary,
    /// The file is an image that cannot be sent to a model.
    #[error(transparent)]
    Image(ImageError),
    /// The file is a PDF, and the team can neither read PDFs nor run code.
    #[error(
        "none of the team's models reads PDFs; set pdf = true for one that does, or give an agent \
         the tool `read_document`"
    )]
    NoPdfReader,
    /// The file is a PDF that cannot be sent to a model.
    #[error(transparent)]
    Pdf(PdfError),
}

#[cfg(test)]
mod tests;
