//! Which key of a plugin's table meets each kind of need.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use folkmoot_distribution::{SecretNeed, SettingNeed, setting_in};
use folkmoot_wasm::{Mount, network::HostPattern};
use toml_edit::{InlineTable, Item, TableLike, Value};
use url::{Position, Url};

use super::{
    need::Need,
    team_edit::{TeamEdit, relative_path},
};

/// One plugin's table in a team file.
pub(super) struct Grants<'a> {
    pub(super) team: &'a mut TeamEdit,
    pub(super) plugin: &'a str,
}

impl Grants<'_> {
    pub(super) fn meet(&self, need: Need) -> bool {
        match need {
            Need::Setting { name, .. } => self.entry("settings", name).is_some(),
            Need::Host(host) => {
                let secrets = self.secrets();
                let of_secrets = secrets.iter().filter_map(|secret| secret.get("host")?.as_str());
                self.strings("http").chain(of_secrets).any(|granted| self.covers(granted, host))
            }
            Need::Secret { secret, .. } => {
                self.secrets().iter().any(|granted| self.is_same_secret(*granted, secret))
            }
            Need::Folder { path, is_writable, .. } => {
                self.entry("writable_mounts", path).is_some()
                    || (!is_writable && self.entry("mounts", path).is_some())
            }
            Need::Variable(name) => self.strings("env").any(|granted| granted == name),
            Need::Workspace => self.get("workspace").and_then(Item::as_bool) == Some(true),
        }
    }

    /// Returns a need's host, which may be that of a setting.
    pub(super) fn host(&self, declared: &str) -> Result<HostPattern> {
        let Some(name) = setting_in(declared) else { return Ok(declared.parse()?) };
        let unusable = || format!("the setting `{name}` must be a URL or a host, with no variable");
        let value = self.entry("settings", name).and_then(Item::as_str);
        let value = value.filter(|value| !value.contains("${")).with_context(unusable)?;
        let url = if value.contains("://") { value.into() } else { format!("https://{value}") };
        let url = Url::parse(&url).with_context(unusable)?;
        url[Position::BeforeHost..Position::AfterPort].parse().with_context(unusable)
    }

    /// `typed` is the user's own value. Without one, the setting gets its default.
    pub(super) fn add_setting(
        &mut self,
        name: &str,
        need: &SettingNeed,
        typed: Option<&str>,
    ) -> Result<()> {
        let value = match (typed, &need.default) {
            (Some(typed), None | Some(toml::Value::String(_))) => typed.into(),
            (Some(typed), Some(default)) => {
                typed.parse().with_context(|| format!("`{name}` takes a value like {default}"))?
            }
            (None, default) => literal(default.as_ref().context("the setting has no default")?),
        };
        self.team.insert(self.plugin, "settings", name, value)
    }

    pub(super) fn add_host(&mut self, declared: &str) -> Result<()> {
        let host = self.host(declared)?.to_string();
        self.team.push(self.plugin, "http", host)
    }

    /// Returns the variable that is to hold the secret. Its name is made here, with a prefix, so that
    /// a plugin cannot get a key that was set for something else.
    pub(super) fn add_secret(&mut self, name: &str, need: &SecretNeed) -> Result<String> {
        let stem = format!("PLUGIN_{}_{name}", self.plugin).to_ascii_uppercase();
        let mut variable = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        while self.team.contains(&format!("${{{variable}}}")) {
            variable += "_2";
        }
        let mut secret = InlineTable::new();
        secret.insert("host", self.host(&need.host)?.to_string().into());
        for (key, place) in [("header", &need.header), ("query", &need.query)] {
            if let Some(place) = place {
                secret.insert(key, escape(place).into());
            }
        }
        let scheme = need.scheme.as_ref().map(|scheme| format!("{scheme} ")).unwrap_or_default();
        secret.insert("value", format!("{scheme}${{{variable}}}").into());
        self.team.push(self.plugin, "secrets", secret)?;
        Ok(variable)
    }

    pub(super) fn add_folder(
        &mut self,
        path: &str,
        folder: &Path,
        is_writable: bool,
    ) -> Result<()> {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        Mount::new(path, folder.into())?;
        let relative = relative_path(&self.team.folder, folder)?;
        let key = if is_writable { "writable_mounts" } else { "mounts" };
        if is_writable {
            self.team.remove_entry(self.plugin, "mounts", path)?;
        }
        self.team.insert(self.plugin, key, path, escape(&relative.to_string_lossy()).into())
    }

    pub(super) fn add_variable(&mut self, name: &str) -> Result<()> {
        self.team.push(self.plugin, "env", name)
    }

    pub(super) fn add_workspace(&mut self) -> Result<()> {
        self.team.set(self.plugin, "workspace", true)
    }

    fn covers(&self, granted: &str, declared: &str) -> bool {
        match (granted.parse::<HostPattern>(), self.host(declared)) {
            (Ok(granted), Ok(needed)) => granted.covers(&needed),
            _ => false,
        }
    }

    fn is_same_secret(&self, granted: &dyn TableLike, need: &SecretNeed) -> bool {
        let text = |key| granted.get(key).and_then(Item::as_str);
        text("host").is_some_and(|host| self.covers(host, &need.host))
            && text("header").map(str::to_lowercase)
                == need.header.as_deref().map(str::to_lowercase)
            && text("query") == need.query.as_deref()
    }

    fn get(&self, key: &str) -> Option<&Item> {
        self.team.get(self.plugin, key)
    }

    fn entry(&self, key: &str, name: &str) -> Option<&Item> {
        self.get(key)?.get(name)
    }

    fn strings(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).and_then(Item::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    fn secrets(&self) -> Vec<&dyn TableLike> {
        match self.get("secrets") {
            Some(Item::ArrayOfTables(tables)) => tables.iter().map(|table| table as _).collect(),
            Some(Item::Value(Value::Array(values))) => {
                values.iter().filter_map(|value| Some(value.as_inline_table()? as _)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Keeps a `${NAME}` in a plugin's text from being replaced with that variable.
fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// Converts a plugin's value, with each of its strings [escaped](escape).
fn literal(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => escape(text).into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(flag) => (*flag).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.iter().map(literal).collect(),
        toml::Value::Table(table) => {
            table.iter().map(|(key, value)| (key, literal(value))).collect()
        }
    }
}
