//! `${NAME}`: the environment, or else the `.env` beside the team file.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    path::{Path, PathBuf},
};

use super::document::read_text;
use crate::Problem;

pub(super) struct Variables {
    dotenv_path: PathBuf,
    /// Read only when the environment lacks a name.
    dotenv: Option<HashMap<String, String>>,
    used: BTreeMap<String, String>,
}

impl Variables {
    pub(super) fn beside(team: &Path) -> Self {
        Self { dotenv_path: team.with_file_name(".env"), dotenv: None, used: BTreeMap::new() }
    }

    pub(super) fn get(&mut self, name: &str) -> Result<Option<String>, Problem> {
        let value = match (env::var(name), &mut self.dotenv) {
            (Ok(value), _) => Some(value),
            (_, Some(dotenv)) => dotenv.get(name).cloned(),
            (_, unread) => unread.insert(read_dotenv(&self.dotenv_path)?).get(name).cloned(),
        };
        self.used.extend(value.clone().map(|value| (name.into(), value)));
        Ok(value)
    }

    /// `$${` stands for `${`, and a `${` that no name follows stays as it is.
    pub(super) fn expand(
        &mut self,
        mut text: &str,
        unset: impl Fn(&str) -> Problem,
    ) -> Result<String, Problem> {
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
                    expanded.extend([before, &self.get(name)?.ok_or_else(|| unset(name))?]);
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

    /// The values that were read under a name that says they are secret.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.used().filter(|(name, _)| is_secret(name)).map(|(_, value)| value.trim())
    }
}

fn read_dotenv(path: &Path) -> Result<HashMap<String, String>, Problem> {
    // A folder of this name is somebody's Python environment.
    if !path.is_file() {
        return Ok(HashMap::new());
    }
    let text = read_text(path)?;
    dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(|error| {
        // The error's own message quotes the line.
        let start = if let dotenvy::Error::LineParse(line, _) = &error {
            text.find(line.trim())
        } else {
            None
        };
        let hint = "write NAME=value, with single quotes around a value that has a space, $ or \\"
            .to_owned();
        Problem::new(path, "this line cannot be read").at(&text, start.unwrap_or(0)).with_hint(hint)
    })
}

/// Whether a word of a name says that its value is secret.
pub(super) fn is_secret(name: &str) -> bool {
    let says_so = |word| ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD"].contains(&word);
    name.to_uppercase().split(['_', '-']).any(says_so)
}

/// Whether a value is one `${NAME}`, with at most a scheme of HTTP's before it.
pub(super) fn is_reference(text: &str) -> bool {
    let text = ["Bearer ", "Basic ", "Token "]
        .iter()
        .find_map(|scheme| text.strip_prefix(scheme))
        .unwrap_or(text);
    let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| {
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    })
}
