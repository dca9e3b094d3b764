//! The values of `${NAME}`, which come from the environment or else from a `.env` file.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use adotenv::{BareKeys, Dialect};
use folkmoot_core::types::{
    secrets::{is_secret_name, values_in},
    text::{is_variable, split_scheme},
};

use crate::{error::FileError, files::Files};

/// The variables of one team file.
#[derive(Default)]
pub(super) struct Variables {
    /// Values that take precedence over the environment: the keys that an AutoGen file spelled out.
    pub(super) overrides: BTreeMap<String, String>,
    /// The variables to use in place of the process's own.
    pub(super) environment: Option<Arc<BTreeMap<String, String>>>,
    pub(super) is_for_replay: bool,
    /// This is false for an export, which must not depend on a folder of the machine it came from.
    pub(super) reads_dotenv: bool,
    /// The `.env` of each team around this one, outermost first, and then this team's own.
    dotenv_paths: Vec<PathBuf>,
    /// The values in those files. They are read only when the environment lacks a name.
    dotenv: Option<BTreeMap<String, String>>,
    /// The variables that have been read, any of which may be a secret.
    used: BTreeMap<String, String>,
}

impl Variables {
    /// Returns the variables of a team file, which are these and those in the `.env` beside it.
    pub(super) fn for_file(&self, team_file: &Path) -> Self {
        let mut dotenv_paths = self.dotenv_paths.clone();
        if self.reads_dotenv {
            dotenv_paths.push(team_file.with_file_name(".env"));
        }
        Self {
            overrides: self.overrides.clone(),
            environment: self.environment.clone(),
            is_for_replay: self.is_for_replay,
            reads_dotenv: self.reads_dotenv,
            dotenv_paths,
            dotenv: None,
            used: BTreeMap::new(),
        }
    }

    /// Returns a variable's value, and remembers it so that it can be redacted.
    pub(super) fn get(&mut self, name: &str) -> Result<Option<String>, FileError> {
        let value = self.get_untracked(name)?;
        if let Some(value) = &value {
            self.used.insert(name.into(), value.clone());
        }
        Ok(value)
    }

    /// Returns a variable's value, for a caller that knows by itself which values are secrets.
    pub(super) fn get_untracked(&mut self, name: &str) -> Result<Option<String>, FileError> {
        let in_environment = || match &self.environment {
            Some(environment) => environment.get(name).cloned(),
            None => env::var(name).ok(),
        };
        if let Some(value) = self.overrides.get(name).cloned().or_else(in_environment) {
            return Ok(Some(value));
        }
        if self.dotenv.is_none() {
            let mut values = BTreeMap::new();
            for path in &self.dotenv_paths {
                values.extend(read_dotenv(path)?);
            }
            self.dotenv = Some(values);
        }
        Ok(self.dotenv.as_ref().and_then(|values| values.get(name)).cloned())
    }

    /// Replaces each `${NAME}` in a text, and calls `on_unset` for a name that has no value.
    ///
    /// `$${` stands for `${`, and a `${` that is not followed by a name and `}` stays as it is.
    pub(super) fn expand(
        &mut self,
        mut text: &str,
        on_unset: impl Fn(&str) -> Result<String, FileError>,
    ) -> Result<String, FileError> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                expanded.extend([before, "${"]);
                text = after;
            } else if let Some((name, rest)) = split_name(after) {
                let value = match self.get(name)? {
                    Some(value) => value,
                    None => on_unset(name)?,
                };
                expanded.extend([before, &value]);
                text = rest;
            } else {
                expanded.extend([before, "${"]);
                text = after;
            }
        }
        Ok(expanded + text)
    }

    /// The names and values of the variables that have been read.
    pub(super) fn used(&self) -> &BTreeMap<String, String> {
        &self.used
    }

    /// The secrets among the values that have been read, or inside those values.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        // A value with spaces is probably prose, such as a task, where `key:` introduces no secret.
        let settings = self.used.iter().filter(|(name, value)| {
            is_secret_name(name) || !value.trim().contains(char::is_whitespace)
        });
        settings.flat_map(|(name, value)| values_in(name, value))
    }
}

/// Whether a value is just one `${NAME}`, perhaps after an HTTP scheme such as `Bearer`.
pub(super) fn is_reference(text: &str) -> bool {
    let (_, credentials) = split_scheme(text);
    is_variable(credentials)
}

/// Splits `NAME}rest` into the name and the rest.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let end =
        text.find(|character: char| !character.is_ascii_alphanumeric() && character != '_')?;
    let (name, rest) = text.split_at(end);
    if name.is_empty() || name.starts_with(|character: char| character.is_ascii_digit()) {
        return None;
    }
    Some((name, rest.strip_prefix('}')?))
}

fn read_dotenv(path: &Path) -> Result<BTreeMap<String, String>, FileError> {
    // A folder called `.env` is usually a Python virtual environment.
    if !path.is_file() {
        return Ok(BTreeMap::new());
    }
    let text = Files::Disk.text(path)?;
    // A line with no `=` is more likely a key that lost its name than a name with no value.
    let dialect = Dialect::PORTABLE.with_bare_keys(BareKeys::Error);
    adotenv::parse_values_with(&text, dialect).map_err(|error| {
        FileError::new(path, format!("this line cannot be read: {}", error.message()))
            .at(&text, error.span().start)
            .with_hint("write NAME=value, and close any quote that opens the value".to_owned())
    })
}
