//! One `[plugins.NAME]` table.

use std::{collections::BTreeMap, path::PathBuf};

use folkmoot_core::types::{ConfigPath, TeamError};
use folkmoot_distribution::PublicKey;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    document::Document,
    values::{Maybe as _, Size, TimeSpan},
    variables::Variables,
};
use crate::{
    error::{Error, FileError},
    plugin::PluginOptions,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [plugins.weather]")]
#[schemars(rename = "Plugin")]
pub(super) struct PluginTable {
    /// Hosts that the plugin may reach.
    http: Vec<String>,
    /// Credentials that Folkmoot adds to the plugin's requests.
    secrets: Vec<SecretTable>,
    /// Folders that the plugin may read, by the path at which it sees them.
    mounts: BTreeMap<String, PathBuf>,
    /// Folders that the plugin may read and write, by the path at which it sees them.
    writable_mounts: BTreeMap<String, PathBuf>,
    /// The names of the environment variables that the plugin may read.
    env: Vec<String>,
    /// Any table. The plugin reads it as JSON.
    settings: Map<String, Value>,
    /// Descriptions for the model that replace those of the plugin's tools, by the tool's name.
    descriptions: BTreeMap<String, String>,
    /// Pure-Python packages, for a `.py` file.
    packages: Vec<String>,
    /// Whether a `.py` file's tools work in the run's workspace.
    workspace: Option<bool>,
    /// Public keys, one of which must have signed it. These replace the team's `signed_by`.
    #[schemars(with = "Option<Vec<String>>")]
    pub(super) signed_by: Option<Vec<PublicKey>>,
    /// How much one call may compute. An instruction costs about one unit.
    fuel: Option<u64>,
    /// The memory of one call.
    memory: Option<Size>,
    /// How long one call may take.
    timeout: Option<TimeSpan>,
    /// How long a component may take to compile.
    compile_timeout: Option<TimeSpan>,
    /// How many calls of models and tools the plugin may make in one turn.
    max_calls: Option<u32>,
    /// How much its writable folders may hold.
    disk: Option<Size>,
    /// How many files and folders its writable folders may hold.
    max_files: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { host = "example.com", header = "X-Key", value = "${KEY}" }"#
)]
#[schemars(rename = "Secret")]
struct SecretTable {
    host: String,
    header: Option<String>,
    query: Option<String>,
    value: String,
}

impl PluginTable {
    /// Returns the plugin's settings and limits, without any grant of a host or a folder.
    pub(super) fn options(
        &self,
        plugin: &str,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<PluginOptions, FileError> {
        let mut options = PluginOptions::default();
        for (index, package) in self.packages.iter().enumerate() {
            let path = ConfigPath::top("plugins").key(plugin).key("packages").index(index);
            options = options.package(package).map_err(at(document, path))?;
        }
        for name in &self.env {
            if let Some(value) = variables.get(name)? {
                options = options.env(name, value);
            }
        }
        for (name, value) in &self.settings {
            options = options.setting(name, value.clone());
        }
        for (tool, description) in &self.descriptions {
            options = options.describe(tool, description);
        }
        Ok(options
            .maybe(self.workspace, PluginOptions::workspace)
            .maybe(self.fuel, PluginOptions::fuel)
            .maybe(self.memory.map(Size::bytes), PluginOptions::memory)
            .maybe(self.timeout.map(TimeSpan::duration), PluginOptions::timeout)
            .maybe(self.compile_timeout.map(TimeSpan::duration), PluginOptions::compile_timeout)
            .maybe(self.disk.map(Size::bytes), PluginOptions::disk)
            .maybe(self.max_files, PluginOptions::max_files)
            .maybe(self.max_calls, PluginOptions::max_calls))
    }

    /// Adds the hosts and folders that the plugin may reach.
    pub(super) fn add_grants(
        &self,
        mut options: PluginOptions,
        plugin: &str,
        document: &Document,
    ) -> Result<PluginOptions, FileError> {
        let key = |key| ConfigPath::top("plugins").key(plugin).key(key);
        for (index, host) in self.http.iter().enumerate() {
            options = options.http(host).map_err(at(document, key("http").index(index)))?;
        }
        for (index, secret) in self.secrets.iter().enumerate() {
            options = secret.add_to(options).map_err(at(document, key("secrets").index(index)))?;
        }
        for (guest_path, folder) in &self.mounts {
            options = options
                .mount(guest_path, document.resolve(folder))
                .map_err(at(document, key("mounts").key(guest_path)))?;
        }
        for (guest_path, folder) in &self.writable_mounts {
            options = options
                .writable_mount(guest_path, document.resolve(folder))
                .map_err(at(document, key("writable_mounts").key(guest_path)))?;
        }
        Ok(options)
    }
}

impl SecretTable {
    fn add_to(&self, options: PluginOptions) -> Result<PluginOptions, Error> {
        match (&self.header, &self.query) {
            (Some(header), None) => options.secret_header(&self.host, header, &self.value),
            (None, Some(query)) => options.secret_query(&self.host, query, &self.value),
            _ => Err(Error::Usage("a secret needs either `header` or `query`".into())),
        }
    }
}

/// Returns a function that reports an error at this path in the file.
fn at(document: &Document, path: ConfigPath) -> impl FnOnce(Error) -> FileError {
    move |error| document.locate(&TeamError::new(path, error.to_string()))
}
