//! The result of a translation.

use std::{collections::BTreeMap, fmt};

use crate::{diagnostic::Diagnostic, file::File};

/// The file of the outermost team.
pub const TEAM_FILE: &str = "team.toml";

/// The files of a team folder, and what the user should be told about them.
#[non_exhaustive]
pub struct Translation {
    /// The files. [`TEAM_FILE`] comes first.
    pub files: Vec<File>,
    /// What does not work as it did in AutoGen.
    pub warnings: Vec<Diagnostic>,
    /// What AutoGen never exports, and so may have been lost.
    pub remarks: Vec<Diagnostic>,
    /// What matters only to someone who saves the files.
    pub notes: Vec<Diagnostic>,
    /// The keys that the JSON held in plain text, by the `${NAME}` that replaces each in the files.
    pub secrets: BTreeMap<String, String>,
}

impl Translation {
    /// Returns the text of a `.env` file that sets the [`secrets`](Self::secrets), if there are any.
    pub fn dotenv(&self) -> Option<String> {
        if self.secrets.is_empty() {
            return None;
        }
        Some(self.secrets.iter().map(|(name, value)| dotenv_line(name, value)).collect())
    }
}

/// Shows the names of the secrets, and not their values.
impl fmt::Debug for Translation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Translation")
            .field("files", &self.files)
            .field("warnings", &self.warnings)
            .field("remarks", &self.remarks)
            .field("notes", &self.notes)
            .field("secrets", &self.secrets.keys())
            .finish()
    }
}

fn dotenv_line(name: &str, value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace('"', r#"\""#)
        .replace('$', r"\$")
        .replace('\n', r"\n")
        .replace('\r', r"\r");
    format!("{name}=\"{escaped}\"\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_comes_back_from_a_dotenv_as_it_was() {
        for value in ["plain", " a b # c ", r#"'"\n\"#, "$HOME ${HOME}", "one\r\ntwo", "你好"] {
            let read = adotenv::parse_values(&dotenv_line("A", value)).ok();
            assert_eq!(read, Some([("A".into(), value.into())].into()));
        }
    }
}
