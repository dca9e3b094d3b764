//! A TOML file that remembers where each value was written.

use std::path::{Path, PathBuf};

use folkmoot_core::types::{
    PathSegment,
    secrets::{Secrets, values_in},
    text::suggest,
};
use serde::{Deserialize as _, de::DeserializeOwned};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{secrets, variables::Variables};
use crate::{FileError, TeamError};

pub(super) struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    root: Spanned<DeTable<'a>>,
    /// The variables that it has read, with their values. An error shows the name instead.
    expansions: Vec<(String, String)>,
}

impl<'a> Document<'a> {
    pub(super) fn new(path: &'a Path, text: &'a str) -> Result<Self, FileError> {
        let root =
            DeTable::parse(text).map_err(|error| explain(path, text, &error, error.message()))?;
        Ok(Self { path, text, root, expansions: Vec::new() })
    }

    /// A path that the file gives, which is relative to the file.
    pub(super) fn beside(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    pub(super) fn path(&self) -> &Path {
        self.path
    }

    /// Drops the other keys at its top.
    pub(super) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        let table = self.root.get_mut();
        *table = std::mem::take(table).into_iter().filter(|(key, _)| keep(key.get_ref())).collect();
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        let parsed = T::deserialize(toml::de::Deserializer::from(self.root.clone()));
        parsed
            .map_err(|error| explain(self.path, self.text, &error, &self.unexpand(error.message())))
    }

    /// Replaces each `${NAME}` in the file's strings.
    pub(super) fn expand(&mut self, variables: &mut Variables) -> Result<(), FileError> {
        // A replay reaches no server, so what only says how to reach one need not be set.
        let is_needed =
            |key: &str| !variables.is_for_replay || !["models", "plugins"].contains(&key);
        let mut pending: Vec<_> = self
            .root
            .get_mut()
            .iter_mut()
            .map(|(key, value)| (is_needed(key.get_ref()), value))
            .rev()
            .collect();
        while let Some((is_needed, value)) = pending.pop() {
            let start = value.span().start;
            match value.get_mut() {
                DeValue::String(text) if text.contains("${") => {
                    let unset = |name: &str| match is_needed {
                        true => Err(unset_variable(self.path, name).at(self.text, start)),
                        false => Ok(format!("${{{name}}}")),
                    };
                    *text = variables.expand(text, unset)?.into();
                }
                DeValue::Array(items) => {
                    pending.extend(items.iter_mut().rev().map(|item| (is_needed, item)))
                }
                DeValue::Table(table) => {
                    pending.extend(table.iter_mut().map(|(_, value)| (is_needed, value)).rev())
                }
                _ => {}
            }
        }
        self.expansions =
            variables.used().map(|(name, value)| (name.into(), value.into())).collect();
        Ok(())
    }

    /// The secrets in its settings.
    pub(super) fn secrets(&self) -> Vec<String> {
        // What is not a table of TOML's own values is no team either, as `parse` will say.
        let table = toml::Table::deserialize(toml::de::Deserializer::from(self.root.clone()));
        secrets::values(table.unwrap_or_default())
    }

    /// Puts a mistake at its line, or at the nearest table above a key that is missing.
    pub(super) fn problem(&self, mistake: &TeamError) -> FileError {
        let mut value: Option<&Spanned<DeValue>> = None;
        for step in mistake.path().segments() {
            let inner = match (step, value) {
                (PathSegment::Key(key), None) => self.root.get_ref().get(key.as_str()),
                (PathSegment::Key(key), Some(outer)) => outer.get_ref().get(key.as_str()),
                (PathSegment::Index(index), outer) => {
                    outer.and_then(|outer| outer.get_ref().get(*index))
                }
            };
            let Some(inner) = inner else { break };
            value = Some(inner);
        }
        FileError::new(self.path, self.unexpand(mistake.message()))
            .at(self.text, value.map_or(0, |value| value.span().start))
            .with_hint(mistake.hint().map(Into::into))
    }

    /// Takes variables' values, and secrets, out of an error.
    fn unexpand(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for (name, value) in &self.expansions {
            // A short value may be a word of the message itself.
            let secrets = Secrets::new(values_in(name, value));
            if value.len() >= 8 || secrets.redact(value) != *value {
                message = message.replace(value, &format!("${{{name}}}"));
            }
        }
        Secrets::new(self.secrets()).redact(message)
    }
}

fn unset_variable(file: &Path, name: &str) -> FileError {
    let hint = format!(
        "set it, or put {name}=... in a .env beside this file; write $${{{name}}} to mean the text itself"
    );
    FileError::new(file, format!("the variable {name} is not set")).with_hint(hint)
}

/// Rewords serde's message for an unknown name, to suggest the one that was meant.
fn explain(path: &Path, text: &str, error: &toml::de::Error, message: &str) -> FileError {
    let unknown = [("unknown field `", "key"), ("unknown variant `", "value")]
        .into_iter()
        .find_map(|(start, what)| {
            let (name, expected) = message.strip_prefix(start)?.rsplit_once("`, expected ")?;
            let hint = match name {
                "task" | "pattern" | "max_turns" | "stop" | "hooks" | "merge" | "repeatable" => {
                    Some("move it above the first [table]".into())
                }
                _ => suggest(name, expected.split('`').skip(1).step_by(2)),
            };
            Some(FileError::new(path, format!("unknown {what} `{name}`")).with_hint(hint))
        });
    let message = if message.contains("recursion") { "it nests past 80 levels" } else { message };
    let plain = message.replace("missing field", "missing key").replace("a sequence", "a list");
    let plain = ["u32", "u64", "usize"]
        .iter()
        .fold(plain, |message, name| message.replace(name, "a whole number"));
    let hint = plain
        .ends_with("map, expected a list")
        .then(|| "a list of tables has two brackets, as in [[agents]]".into());
    let problem = unknown
        .unwrap_or_else(|| FileError::new(path, plain.replace("f64", "a number")).with_hint(hint));
    problem.at(text, error.span().map_or(0, |span| span.start))
}
