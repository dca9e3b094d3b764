//! What can go wrong outside a run. Within one, a failure is its last event.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use crate::{ImageError, McpError, SettingError, StoreError, TeamError};

/// An error of a [`Host`](crate::Host).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A team's files are wrong.
    #[error(transparent)]
    Invalid(#[from] FileError),
    /// A team that is built in code is wrong.
    #[error(transparent)]
    Team(#[from] TeamError),
    /// A model's setting is wrong.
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
    Peer(#[from] crate::PeerError),
    /// An argument is wrong.
    #[error("{0}")]
    Usage(String),
    /// The store cannot do what was asked.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Temporal cannot be used.
    #[cfg(feature = "temporal")]
    #[error(transparent)]
    Temporal(#[from] crate::TemporalError),
    /// The machine or its settings do not let the host work.
    #[error("{0}")]
    Environment(String),
}

/// A fault in a file, for whoever wrote it. It never quotes the line, which may hold a key.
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

    /// Places it at a byte of the file's text.
    pub(crate) fn at(mut self, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|letter| *letter != '\n').count();
        self.position = Some((before.matches('\n').count() + 1, column + 1));
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.hint = hint.into();
        self
    }

    /// The file.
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
        self.hint.iter().try_for_each(|hint| write!(formatter, "\nhint: {hint}"))
    }
}
