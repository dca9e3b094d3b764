//! The crate's one error.

use std::{
    fmt::{self, Display},
    path::{Path, PathBuf},
};

/// Why a plugin could not be read, fetched, installed or pushed.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// The file that is at fault, if one is.
    pub file: Option<PathBuf>,
    /// What is wrong. It may end in a hint.
    pub message: String,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { file: None, message: message.to_string() }
    }

    pub(crate) fn in_file(path: &Path, problem: impl Display) -> Self {
        Self { file: Some(path.into()), message: problem.to_string() }
    }

    pub(crate) fn in_toml(text: &str, error: &toml::de::Error) -> Self {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        Self::new(format!("line {line}: {}", error.message()))
    }

    pub(crate) fn hint(self, hint: impl Display) -> Self {
        Self { message: format!("{}\nhint: {hint}", self.message), ..self }
    }

    /// Says what was being done.
    pub(crate) fn context(self, context: impl Display) -> Self {
        Self::new(format!("{context}: {self}"))
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(formatter, "{}: ", file.display())?;
        }
        formatter.write_str(&self.message)
    }
}
