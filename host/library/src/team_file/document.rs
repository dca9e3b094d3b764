//! A TOML file that remembers where each value was written.

use std::path::{Path, PathBuf};

use folkmoot_core::{Step, text::suggest};
use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::variables::{Variables, is_reference, is_secret};
use crate::{Mistake, Problem};

pub(super) struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    root: Spanned<DeTable<'a>>,
    /// What variables have put into it, each with the `${NAME}` that an error shows instead.
    expansions: Vec<(String, String)>,
}

impl<'a> Document<'a> {
    pub(super) fn new(path: &'a Path, text: &'a str) -> Result<Self, Problem> {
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

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let parsed = T::deserialize(toml::de::Deserializer::from(self.root.clone()));
        parsed
            .map_err(|error| explain(self.path, self.text, &error, &self.unexpand(error.message())))
    }

    /// Replaces each `${NAME}` in the file's strings.
    pub(super) fn expand(&mut self, variables: &mut Variables) -> Result<(), Problem> {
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
            variables.used().map(|(name, value)| (value.into(), format!("${{{name}}}"))).collect();
        Ok(())
    }

    /// The file for the store: unexpanded, with literal keys masked, and without its comments,
    /// where people leave old keys.
    pub(super) fn without_secrets(&self) -> Result<String, Problem> {
        let mut table: toml::Table = self.parse()?;
        // Models are told all that is under these, and a replay must tell them the same.
        let private = table
            .iter_mut()
            .filter(|(name, _)| !["agents", "subagents", "state"].contains(&name.as_str()));
        private.for_each(|(name, value)| mask(name, value));
        toml::to_string(&table).map_err(|error| Problem::new(self.path, error))
    }

    /// Puts a mistake at its line, or at the nearest table above a key that is missing.
    pub(super) fn problem(&self, mistake: &Mistake) -> Problem {
        let mut value: Option<&Spanned<DeValue>> = None;
        for step in mistake.place().steps() {
            let inner = match (step, value) {
                (Step::Key(key), None) => self.root.get_ref().get(key.as_str()),
                (Step::Key(key), Some(outer)) => outer.get_ref().get(key.as_str()),
                (Step::Index(index), outer) => outer.and_then(|outer| outer.get_ref().get(*index)),
            };
            let Some(inner) = inner else { break };
            value = Some(inner);
        }
        Problem::new(self.path, self.unexpand(mistake.message()))
            .at(self.text, value.map_or(0, |value| value.span().start))
            .with_hint(mistake.hint().map(Into::into))
    }

    fn unexpand(&self, message: &str) -> String {
        let long = self.expansions.iter().filter(|(value, _)| value.len() >= 8);
        long.fold(message.into(), |message, (value, variable)| message.replace(value, variable))
    }
}

/// Masks what is written out under a name that says it is secret, in a table or a URL's query.
fn mask(name: &str, value: &mut toml::Value) {
    const MASK: &str = "[redacted]";
    match value {
        // No name says which header or variable is harmless.
        toml::Value::Table(table) if ["headers", "env"].contains(&name) => {
            let written_out =
                table.iter_mut().filter(|(_, value)| !value.as_str().is_some_and(is_reference));
            written_out.for_each(|(_, value)| *value = MASK.into());
        }
        toml::Value::Table(table) => table.iter_mut().for_each(|(name, value)| mask(name, value)),
        toml::Value::Array(items) => items.iter_mut().for_each(|item| mask(name, item)),
        toml::Value::String(text)
            if (is_secret(name) || ["value", "proxy"].contains(&name)) && !is_reference(text) =>
        {
            *text = MASK.into()
        }
        toml::Value::String(url) if name.ends_with("url") => {
            let masked = url.split_inclusive(['?', '&']).map(|piece| match piece.split_once('=') {
                Some((name, value))
                    if is_secret(name) && !is_reference(value.trim_end_matches('&')) =>
                {
                    format!("{name}={MASK}{}", if value.ends_with('&') { "&" } else { "" })
                }
                _ => piece.into(),
            });
            *url = masked.collect();
        }
        _ => {}
    }
}

fn unset_variable(file: &Path, name: &str) -> Problem {
    let hint = format!(
        "set it, or put {name}=... in a .env beside this file; write $${{{name}}} to mean the text itself"
    );
    Problem::new(file, format!("the variable {name} is not set")).with_hint(hint)
}

/// Rewords serde's message for an unknown name, to suggest the one that was meant.
fn explain(path: &Path, text: &str, error: &toml::de::Error, message: &str) -> Problem {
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
            Some(Problem::new(path, format!("unknown {what} `{name}`")).with_hint(hint))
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
        .unwrap_or_else(|| Problem::new(path, plain.replace("f64", "a number")).with_hint(hint));
    problem.at(text, error.span().map_or(0, |span| span.start))
}
