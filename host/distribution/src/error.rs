//! The crate's one error.

use std::{fmt::Display, path::Path};

/// Why a plugin could not be read, fetched, installed or pushed. The text may end in a hint.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn in_file(path: &Path, problem: impl Display) -> Self {
        Self(format!("{}: {problem}", path.display()))
    }

    pub(crate) fn in_toml(text: &str, error: &toml::de::Error) -> Self {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        Self(format!("line {line}: {}", error.message()))
    }

    pub(crate) fn hint(self, hint: impl Display) -> Self {
        Self(format!("{self}\nhint: {hint}"))
    }

    /// Says what was being done.
    pub(crate) fn context(self, context: impl Display) -> Self {
        Self(format!("{context}: {self}"))
    }
}
