//! A parsed TOML file that remembers where each value was written, so that errors have positions.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use folkmoot_core::types::{
    PathSegment, TeamError,
    secrets::{Secrets, values_in},
    text::suggest,
};
use serde::{Deserialize as _, de::DeserializeOwned};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{secrets, variables::Variables};
use crate::error::FileError;

/// People often write these after a `[table]`, where TOML makes them keys of that table.
const TOP_LEVEL_KEYS: [&str; 9] =
    ["task", "pattern", "max_turns", "stop", "hooks", "merge", "repeatable", "users", "signed_by"];

pub(super) struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    root: Spanned<DeTable<'a>>,
    /// The variables that were expanded, with their values. An error shows the name instead.
    expansions: BTreeMap<String, String>,
}

impl<'a> Document<'a> {
    pub(super) fn new(path: &'a Path, text: &'a str) -> Result<Self, FileError> {
        let root = DeTable::parse(text)
            .map_err(|error| toml_error(path, text, &error, error.message()))?;
        Ok(Self { path, text, root, expansions: BTreeMap::new() })
    }

    pub(super) fn path(&self) -> &Path {
        self.path
    }

    /// Resolves a path that is written in the file, and so is relative to the file's folder.
    pub(super) fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// Drops each top-level key for which `keep` returns false.
    pub(super) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        let table = self.root.get_mut();
        *table = std::mem::take(table).into_iter().filter(|(key, _)| keep(key.get_ref())).collect();
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        T::deserialize(toml::de::Deserializer::from(self.root.clone())).map_err(|error| {
            toml_error(self.path, self.text, &error, &self.redact(error.message()))
        })
    }

    /// Replaces each `${NAME}` in the file's strings.
    pub(super) fn expand(&mut self, variables: &mut Variables) -> Result<(), FileError> {
        for (key, value) in self.root.get_mut().iter_mut() {
            // A replay contacts no server, so the variables that say how to reach one may be unset.
            let allows_unset =
                variables.is_for_replay && ["models", "plugins"].contains(&&**key.get_ref());
            let on_unset = |name: &str, offset: usize| {
                if allows_unset {
                    return Ok(format!("${{{name}}}"));
                }
                Err(unset_variable(self.path, name).at(self.text, offset))
            };
            expand_value(value, variables, on_unset)?;
        }
        self.expansions = variables.used().clone();
        Ok(())
    }

    /// The secrets in the file's settings.
    pub(super) fn secrets(&self) -> Vec<String> {
        // If this fails, so will `parse`, which reports the error.
        let table = toml::Table::deserialize(toml::de::Deserializer::from(self.root.clone()));
        secrets::values(table.unwrap_or_default())
    }

    /// Gives an error the position of its key. A missing key gets that of the nearest table around it.
    pub(super) fn locate(&self, error: &TeamError) -> FileError {
        let mut value: Option<&Spanned<DeValue>> = None;
        for segment in error.path().segments() {
            let inner = match (segment, value) {
                (PathSegment::Key(key), None) => self.root.get_ref().get(key.as_str()),
                (PathSegment::Key(key), Some(outer)) => outer.get_ref().get(key.as_str()),
                (PathSegment::Index(index), Some(outer)) => outer.get_ref().get(*index),
                (PathSegment::Index(_), None) => None,
            };
            let Some(inner) = inner else { break };
            value = Some(inner);
        }
        FileError::new(self.path, self.redact(error.message()))
            .at(self.text, value.map_or(0, |value| value.span().start))
            .with_hint(error.hint().map(Into::into))
    }

    /// Removes secrets and the values of variables from an error message.
    fn redact(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for (name, value) in &self.expansions {
            // A short value that is no secret is left, since it may be a word of the message itself.
            let secrets = Secrets::new(values_in(name, value));
            if value.len() >= 8 || secrets.redact(value) != *value {
                message = message.replace(value, &format!("${{{name}}}"));
            }
        }
        Secrets::new(self.secrets()).redact(message)
    }
}

/// Expands every string in a value, in the order written. `on_unset` also gets the string's offset.
fn expand_value(
    value: &mut Spanned<DeValue>,
    variables: &mut Variables,
    on_unset: impl Fn(&str, usize) -> Result<String, FileError>,
) -> Result<(), FileError> {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        let offset = value.span().start;
        match value.get_mut() {
            DeValue::String(text) if text.contains("${") => {
                *text = variables.expand(text, |name| on_unset(name, offset))?.into();
            }
            DeValue::Array(items) => pending.extend(items.iter_mut().rev()),
            DeValue::Table(table) => pending.extend(table.iter_mut().map(|(_, value)| value).rev()),
            _ => {}
        }
    }
    Ok(())
}

fn unset_variable(file: &Path, name: &str) -> FileError {
    let hint = format!(
        "set it, or put {name}=... in a .env beside this file; write $${{{name}}} to mean the text itself"
    );
    FileError::new(file, format!("the variable {name} is not set")).with_hint(hint)
}

/// Rewords an error of the TOML parser or of serde for someone who knows TOML but not Rust.
/// `message` is the error's own message, after any redaction.
fn toml_error(path: &Path, text: &str, error: &toml::de::Error, message: &str) -> FileError {
    let offset = error.span().map_or(0, |span| span.start);
    if let Some(error) = unknown_name(path, message) {
        return error.at(text, offset);
    }
    if message.contains("recursion") {
        return FileError::new(path, "it nests past 80 levels").at(text, offset);
    }
    let mut message = message.to_owned();
    for (serde_term, plain_term) in [
        ("missing field", "missing key"),
        ("a sequence", "a list"),
        ("u32", "a whole number"),
        ("u64", "a whole number"),
        ("usize", "a whole number"),
        ("f64", "a number"),
    ] {
        message = message.replace(serde_term, plain_term);
    }
    let error = FileError::new(path, &message).at(text, offset);
    if message.ends_with("map, expected a list") {
        return error.with_hint("a list of tables has two brackets, as in [[agents]]".to_owned());
    }
    error
}

/// If serde's message is about an unknown key or value, returns an error that suggests a known one.
fn unknown_name(path: &Path, message: &str) -> Option<FileError> {
    let (what, rest) = match message.strip_prefix("unknown field `") {
        Some(rest) => ("key", rest),
        None => ("value", message.strip_prefix("unknown variant `")?),
    };
    let (name, expected) = rest.rsplit_once("`, expected ")?;
    let hint = if TOP_LEVEL_KEYS.contains(&name) {
        Some("move it above the first [table]".into())
    } else {
        // serde lists the known names between backticks.
        suggest(name, expected.split('`').skip(1).step_by(2))
    };
    Some(FileError::new(path, format!("unknown {what} `{name}`")).with_hint(hint))
}
