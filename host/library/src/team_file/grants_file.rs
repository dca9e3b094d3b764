//! `NAME.grants.toml`, which holds the grants for AutoGen's `NAME.json`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use toml::{Table, Value};

use super::{code::CodeTable, document::Document, documents::WebTable, plugin::PluginTable};
use crate::{error::FileError, files::Files};

pub(crate) const SUFFIX: &str = ".grants.toml";

pub(super) struct GrantsFile {
    pub(super) path: PathBuf,
    /// This is empty if there is no such file.
    tables: Table,
}

/// What the file may hold. It is parsed only so that its errors are found at their own lines.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tables {
    #[serde(rename = "code")]
    _code: CodeTable,
    #[serde(rename = "plugins")]
    _plugins: BTreeMap<String, PluginTable>,
    #[serde(rename = "web")]
    _web: WebTable,
}

/// Whether this file holds the grants of a `.json` file beside it.
pub(crate) fn is_grants_file(path: &Path) -> bool {
    let stem = path.to_str().and_then(|path| path.strip_suffix(SUFFIX));
    stem.is_some_and(|stem| Path::new(&format!("{stem}.json")).is_file())
}

impl GrantsFile {
    /// For a team that has no file for grants to lie beside.
    pub(super) fn none() -> Self {
        Self { path: PathBuf::new(), tables: Table::new() }
    }

    pub(super) fn beside(json: &Path) -> Result<Self, FileError> {
        let path = json.with_extension(SUFFIX.trim_start_matches('.'));
        if !path.exists() {
            return Ok(Self { path, tables: Table::new() });
        }
        let text = Files::Disk.text(&path)?;
        let document = Document::new(&path, &text)?;
        document.parse::<Tables>()?;
        Ok(Self { tables: document.parse()?, path })
    }

    /// Whether it has a table such as `plugins.weather`.
    pub(super) fn has_table(&self, dotted_name: &str) -> bool {
        match dotted_name.split_once('.') {
            Some((outer, inner)) => {
                self.tables.get(outer).is_some_and(|it| it.get(inner).is_some())
            }
            None => self.tables.contains_key(dotted_name),
        }
    }

    /// Adds its tables at the end of a translated team file, whose lines keep their numbers.
    pub(super) fn add_to(&self, team: &str) -> String {
        if self.tables.is_empty() {
            return team.into();
        }
        let mut tables = self.tables.clone();
        let mut team = team.to_owned();
        // A table cannot be written twice, so the translation's own keys move into ours.
        if let Some(Value::Table(ours)) = tables.get_mut("code")
            && let Some(Value::Table(theirs)) = team.parse().ok().and_then(take_code)
        {
            let written = format!("\n[code]\n{theirs}");
            if let Some(start) = team.rfind(&written) {
                let blank_lines = "\n".repeat(written.matches('\n').count());
                team.replace_range(start..start + written.len(), &blank_lines);
            }
            for (key, value) in theirs {
                ours.entry(key).or_insert(value);
            }
        }
        format!("{team}\n{tables}")
    }

    /// Adds to an inner team's file the grants of its web surfers and its HTTP tools. Those tools are
    /// the plugins for which the file has settings.
    pub(super) fn add_to_inner(&self, team: &str) -> String {
        let own: Table = team.parse().unwrap_or_default();
        let has_settings = |name: &str| own.get("plugins").is_some_and(|it| it.get(name).is_some());
        let mut tables = self.tables.clone();
        tables.remove("code");
        if let Some(Value::Table(mut plugins)) = tables.remove("plugins") {
            plugins.retain(|name, _| has_settings(name));
            if !plugins.is_empty() {
                tables.insert("plugins".into(), plugins.into());
            }
        }
        if tables.is_empty() { team.into() } else { format!("{team}\n{tables}") }
    }
}

fn take_code(mut team: Table) -> Option<Value> {
    team.remove("code")
}
