//! `${NAME}`: the environment, or else the `.env` beside the team file.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use adotenv::{BareKeys, Dialect};
use folkmoot_core::types::{
    secrets::{is_secret_name, values_in},
    text::{is_variable, split_scheme},
};

use crate::{FileError, files::Files};

pub(super) struct Variables {
    /// The keys that an AutoGen file spelled out. They come before the environment.
    given: BTreeMap<String, String>,
    /// The `.env` of each team around this one, and its own last.
    dotenv_paths: Vec<PathBuf>,
    /// Read only when the environment lacks a name.
    dotenv: Option<BTreeMap<String, String>>,
    pub(super) is_for_replay: bool,
    /// An export must not depend on a folder of the machine that it came from.
    reads_dotenv: bool,
    used: BTreeMap<String, String>,
}

impl Variables {
    pub(super) fn new(
        given: BTreeMap<String, String>,
        is_for_replay: bool,
        reads_dotenv: bool,
    ) -> Self {
        Self {
            given,
            dotenv_paths: Vec::new(),
            dotenv: None,
            is_for_replay,
            reads_dotenv,
            used: BTreeMap::new(),
        }
    }

    /// Those of a team file inside this one.
    pub(super) fn beside(&self, team: &Path) -> Self {
        let own = self.reads_dotenv.then(|| team.with_file_name(".env"));
        let dotenv_paths = self.dotenv_paths.iter().cloned().chain(own).collect();
        Self {
            dotenv_paths,
            ..Self::new(self.given.clone(), self.is_for_replay, self.reads_dotenv)
        }
    }

    pub(super) fn get(&mut self, name: &str) -> Result<Option<String>, FileError> {
        let value = self.peek(name)?;
        self.used.extend(value.clone().map(|value| (name.into(), value)));
        Ok(value)
    }

    /// Like `get`, for a reader that knows by itself which of its values are secrets.
    pub(super) fn peek(&mut self, name: &str) -> Result<Option<String>, FileError> {
        let value =
            match (self.given.get(name).cloned().or_else(|| env::var(name).ok()), &mut self.dotenv)
            {
                (Some(value), _) => Some(value),
                (_, Some(dotenv)) => dotenv.get(name).cloned(),
                (_, unread) => {
                    let files = self
                        .dotenv_paths
                        .iter()
                        .map(|path| read_dotenv(path))
                        .collect::<Result<Vec<_>, _>>()?;
                    unread.insert(files.into_iter().flatten().collect()).get(name).cloned()
                }
            };
        Ok(value)
    }

    /// `$${` stands for `${`, and a `${` that no name follows stays as it is.
    pub(super) fn expand(
        &mut self,
        mut text: &str,
        unset: impl Fn(&str) -> Result<String, FileError>,
    ) -> Result<String, FileError> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
            let (name, rest) =
                after.split_at(after.find(|letter| !is_name(letter)).unwrap_or(after.len()));
            let rest = rest
                .strip_prefix('}')
                .filter(|_| name.starts_with(|letter: char| !letter.is_ascii_digit()));
            match (before.strip_suffix('$'), rest) {
                (None, Some(rest)) => {
                    expanded.extend([before, &self.get(name)?.map_or_else(|| unset(name), Ok)?]);
                    text = rest;
                }
                (escaped, _) => {
                    expanded.extend([escaped.unwrap_or(before), "${"]);
                    text = after;
                }
            }
        }
        Ok(expanded + text)
    }

    pub(super) fn used(&self) -> impl Iterator<Item = (&str, &str)> {
        self.used.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The secrets among the values that were read, and inside them.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        // In prose, such as a task, what follows `key:` is no secret.
        let settings = self.used().filter(|(name, value)| {
            is_secret_name(name) || !value.trim().contains(char::is_whitespace)
        });
        settings.flat_map(|(name, value)| values_in(name, value))
    }
}

fn read_dotenv(path: &Path) -> Result<BTreeMap<String, String>, FileError> {
    // A folder of this name is somebody's Python environment.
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

/// Whether a value is one `${NAME}`, with at most a scheme of HTTP's before it.
pub(super) fn is_reference(text: &str) -> bool {
    is_variable(split_scheme(text).1)
}
