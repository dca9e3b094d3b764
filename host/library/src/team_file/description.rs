//! A team that a program describes as JSON, written in memory as the files that it stands for.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use folkmoot_core::{team::Team, types::ConfigPath};
use serde_json::{Map, Value};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};
use toml_writer::ToTomlKey as _;

use crate::error::FileError;

pub(super) struct Description {
    /// What errors call the team, since it has no file.
    label: PathBuf,
    root: PathBuf,
    files: BTreeMap<PathBuf, File>,
}

struct File {
    text: String,
    /// Where it is in the description.
    place: ConfigPath,
}

impl Description {
    /// `root` is the path at which the outermost team's file is to appear.
    pub(super) fn new(label: &Path, root: &Path, team: Value) -> Result<Self, FileError> {
        let mut description =
            Self { label: label.into(), root: root.into(), files: BTreeMap::new() };
        let place = ConfigPath::default();
        let text = description.write_team(team, &place, 1)?;
        description.files.insert(root.into(), File { text, place });
        Ok(description)
    }

    pub(super) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        self.files.iter().map(|(path, file)| (path.clone(), file.text.clone().into())).collect()
    }

    pub(super) fn has_file(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    /// Moves an error from a line of a file that nobody can see, to its key in the description.
    pub(super) fn locate(&self, error: FileError) -> FileError {
        let Some(File { text, place }) = self.files.get(error.file()) else { return error };
        let mut place = place.clone();
        if let Some(position) = error.position()
            && let Ok(table) = DeTable::parse(text)
        {
            place = place_in_table(table.get_ref(), offset_of(text, position), place);
        }
        self.error(&place, error.message()).with_hint(error.hint().map(Into::into))
    }

    fn write_team(
        &mut self,
        team: Value,
        place: &ConfigPath,
        depth: u32,
    ) -> Result<String, FileError> {
        let Value::Object(mut team) = team else {
            return Err(self.error(place, "a team must be an object"));
        };
        if depth > Team::DEPTH_LIMIT {
            let message = format!("teams may lie at most {} deep", Team::DEPTH_LIMIT);
            return Err(self.error(place, &message));
        }
        for key in ["agents", "subagents"] {
            let agents = team.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
            for (index, agent) in agents.enumerate() {
                if let Value::Object(agent) = agent {
                    self.extract_files(agent, &place.key(key).index(index), depth)?;
                }
            }
        }
        // Every table is written inline, so that each value's text lies inside its parent's. The
        // first line is blank, so that an error about the whole file points at no key.
        let mut text = String::from("\n");
        for (key, value) in team {
            let value = self.to_toml(value, &place.key(&key))?;
            text += &format!("{} = {value}\n", key.to_toml_key());
        }
        Ok(text)
    }

    /// Moves an agent's inner team and its output schema into files of their own.
    fn extract_files(
        &mut self,
        agent: &mut Map<String, Value>,
        agent_place: &ConfigPath,
        depth: u32,
    ) -> Result<(), FileError> {
        if let Some(team @ Value::Object(_)) = agent.get_mut("team") {
            let place = agent_place.key("team");
            let text = self.write_team(team.take(), &place, depth + 1)?;
            *team = self.add_file("toml", File { text, place });
        }
        // A schema may hold a null, which TOML lacks.
        if let Some(schema @ Value::Object(_)) = agent.get_mut("output_schema") {
            let file = File { text: schema.to_string(), place: agent_place.key("output_schema") };
            *schema = self.add_file("json", file);
        }
        Ok(())
    }

    /// Returns the name that it gives the file.
    fn add_file(&mut self, extension: &str, file: File) -> Value {
        let name = format!(".part-{}.{extension}", self.files.len());
        self.files.insert(self.root.with_file_name(&name), file);
        name.into()
    }

    fn to_toml(&self, value: Value, place: &ConfigPath) -> Result<toml::Value, FileError> {
        Ok(match value {
            Value::Null => return Err(self.error(place, "this cannot be null")),
            // A program's text may come from anyone, so it must not be able to read a variable.
            Value::String(text) => text.replace("${", "$${").into(),
            Value::Array(items) => {
                let items = items.into_iter().enumerate();
                let items = items.map(|(index, item)| self.to_toml(item, &place.index(index)));
                toml::Value::Array(items.collect::<Result<_, _>>()?)
            }
            Value::Object(fields) => {
                let mut table = toml::Table::new();
                for (key, value) in fields {
                    let value = self.to_toml(value, &place.key(&key))?;
                    table.insert(key, value);
                }
                table.into()
            }
            scalar => toml::Value::try_from(scalar)
                .map_err(|error| self.error(place, &error.to_string()))?,
        })
    }

    fn error(&self, place: &ConfigPath, message: &str) -> FileError {
        if place.segments().is_empty() {
            FileError::new(&self.label, message)
        } else {
            FileError::new(&self.label, format!("{place}: {message}"))
        }
    }
}

fn offset_of(text: &str, (line, column): (usize, usize)) -> usize {
    let line_start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    line_start + text[line_start..].chars().take(column - 1).map(char::len_utf8).sum::<usize>()
}

/// Returns the path of the innermost key or item whose text includes the byte at `offset`.
fn place_in_table(table: &DeTable, offset: usize, place: ConfigPath) -> ConfigPath {
    for (key, value) in table {
        if (key.span().start..value.span().end).contains(&offset) {
            return place_in_value(value, offset, place.key(key.get_ref()));
        }
    }
    place
}

fn place_in_value(value: &Spanned<DeValue>, offset: usize, place: ConfigPath) -> ConfigPath {
    match value.get_ref() {
        DeValue::Table(table) => place_in_table(table, offset, place),
        DeValue::Array(items) => {
            match items.iter().position(|item| item.span().contains(&offset)) {
                Some(index) => place_in_value(&items[index], offset, place.index(index)),
                None => place,
            }
        }
        _ => place,
    }
}
