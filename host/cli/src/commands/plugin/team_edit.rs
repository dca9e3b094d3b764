//! Changes the plugins' tables in a team file, and keeps the rest of the file as its author wrote it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail, ensure};
use folkmoot_core::types::text::decode;
use folkmoot_distribution::{PublicKey, TeamFolder, write_atomically};
use folkmoot_host::Host;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use crate::exit::UsageError;

/// The argument that names the team whose plugins are changed.
#[derive(clap::Args)]
pub(super) struct TeamArgument {
    /// A .toml file, or a folder that holds team.toml
    #[arg(long, value_name = "TEAM", default_value = ".")]
    team: PathBuf,
}

/// A team file, with changes that are not yet saved.
pub(super) struct TeamEdit {
    path: PathBuf,
    pub(super) folder: TeamFolder,
    original: Vec<u8>,
    document: DocumentMut,
    is_changed: bool,
}

impl TeamArgument {
    pub(super) fn open(&self, host: &Host) -> Result<TeamEdit> {
        let path = if self.team.is_dir() { self.team.join("team.toml") } else { self.team.clone() };
        let usage = |problem: &str| UsageError(format!("{}: {problem}", path.display()));
        if path.extension().is_some_and(|extension| extension == "json") {
            bail!(usage(
                "AutoGen's JSON has no plugins\nhint: `folkmoot import` makes a team file of it"
            ));
        }
        if !path.exists() {
            bail!(usage(
                "there is no such team\nhint: name one with --team, or run `folkmoot init .`"
            ));
        }
        let original = read(&path)?;
        let text = decode(&original).map_err(|error| usage(&error.to_string()))?;
        // The whole error would quote the line, which may hold a key.
        let document = text.parse::<DocumentMut>().map_err(|error| {
            usage(&format!("{}\nhint: `folkmoot check` says where", error.message()))
        })?;
        let folder = TeamFolder::new(path.with_file_name(""), host.cache()?);
        Ok(TeamEdit { path, folder, original, document, is_changed: false })
    }
}

impl TeamEdit {
    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Returns a key of `[plugins.PLUGIN]`.
    pub(super) fn get(&self, plugin: &str, key: &str) -> Option<&Item> {
        self.document.get("plugins")?.get(plugin)?.get(key)
    }

    /// Returns the keys that may sign a plugin. If there are none, it needs no signature.
    pub(super) fn keys(&self, plugin: &str) -> Result<Vec<PublicKey>> {
        let Some(item) = self.get(plugin, "signed_by").or(self.document.get("signed_by")) else {
            return Ok(Vec::new());
        };
        let context = || format!("{}: `signed_by`", self.path.display());
        let list = item.as_array().context("it must be a list").with_context(context)?;
        let keys = list.iter().map(|key| key.as_str().unwrap_or_default().parse());
        keys.collect::<Result<_, _>>().with_context(context)
    }

    pub(super) fn set(&mut self, plugin: &str, key: &str, value: impl Into<Value>) -> Result<()> {
        self.table(plugin)?.insert(key, Item::Value(value.into()));
        Ok(())
    }

    /// Adds an item to a list, which is made if need be.
    pub(super) fn push(&mut self, plugin: &str, key: &str, value: impl Into<Value>) -> Result<()> {
        match (self.table(plugin)?.entry(key).or_insert(Array::new().into()), value.into()) {
            (Item::Value(Value::Array(list)), value) => list.push(value),
            (Item::ArrayOfTables(list), Value::InlineTable(table)) => list.push(table.into_table()),
            _ => bail!("`{key}` of the plugin `{plugin}` must be a list"),
        }
        Ok(())
    }

    /// Sets an entry of a table, which is made if need be.
    pub(super) fn insert(
        &mut self,
        plugin: &str,
        key: &str,
        name: &str,
        value: Value,
    ) -> Result<()> {
        let item = self.table(plugin)?.entry(key).or_insert(InlineTable::new().into());
        as_table(item, key)?.insert(name, Item::Value(value));
        Ok(())
    }

    pub(super) fn remove_key(&mut self, plugin: &str, key: &str) -> Result<()> {
        if self.get(plugin, key).is_some() {
            self.table(plugin)?.remove(key);
        }
        Ok(())
    }

    pub(super) fn remove_entry(&mut self, plugin: &str, key: &str, name: &str) -> Result<()> {
        if let Some(item) = self.table(plugin)?.get_mut(key) {
            as_table(item, key)?.remove(name);
        }
        Ok(())
    }

    pub(super) fn remove_table(&mut self, plugin: &str) {
        let plugins = self.document.get_mut("plugins").and_then(Item::as_table_like_mut);
        self.is_changed |= plugins.and_then(|plugins| plugins.remove(plugin)).is_some();
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        self.document.to_string().contains(text)
    }

    /// Checks that saving would undo no edit that was made while a question was open.
    pub(super) fn check_is_current(&self) -> Result<()> {
        let path = self.path.display();
        ensure!(read(&self.path)? == self.original, "{path} has just changed\nhint: try again");
        Ok(())
    }

    pub(super) fn save(self) -> Result<()> {
        if !self.is_changed {
            return Ok(());
        }
        let mut text = self.document.to_string();
        if self.original.contains(&b'\r') {
            text = text.replace('\n', "\r\n");
        }
        Ok(write_atomically(&self.path, text.as_bytes())?)
    }

    /// Returns `[plugins.PLUGIN]`, which is made if need be.
    fn table(&mut self, plugin: &str) -> Result<&mut dyn TableLike> {
        self.is_changed = true;
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let plugins = self.document.entry("plugins").or_insert(implicit.into());
        let empty =
            if plugins.is_table() { Table::new().into() } else { InlineTable::new().into() };
        as_table(as_table(plugins, "plugins")?.entry(plugin).or_insert(empty), plugin)
    }
}

fn as_table<'a>(item: &'a mut Item, key: &str) -> Result<&'a mut dyn TableLike> {
    item.as_table_like_mut().with_context(|| format!("`{key}` must be a table in the team file"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Returns the path that leads from a team's folder to a file or folder that exists.
pub(super) fn relative_path(folder: &TeamFolder, to: &Path) -> Result<PathBuf> {
    let folder = Path::new(".").join(folder.path()).canonicalize()?;
    let target = to.canonicalize().with_context(|| format!("cannot read {}", to.display()))?;
    for (steps_up, ancestor) in folder.ancestors().enumerate() {
        // Paths that share only the root will not be moved together.
        if let (Ok(rest), Some(_)) = (target.strip_prefix(ancestor), ancestor.parent()) {
            let relative: PathBuf =
                std::iter::repeat_n("..".as_ref(), steps_up).chain(rest).collect();
            return Ok(if relative.as_os_str().is_empty() { ".".into() } else { relative });
        }
    }
    Ok(target)
}
