//! One `[plugins.NAME]` table.

use std::{collections::BTreeMap, path::PathBuf};

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    document::Document,
    values::{Maybe as _, Size, Span},
    variables::Variables,
};
use crate::{Error, FileError, PluginOptions, TeamError};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [plugins.weather]")]
#[schemars(rename = "Plugin")]
pub(super) struct Table {
    /// Hosts that it may reach.
    http: Vec<String>,
    /// Credentials that the host adds to its requests.
    secrets: Vec<Secret>,
    /// Folders to read, by the path at which it sees them.
    mounts: BTreeMap<String, PathBuf>,
    /// Folders to write as well.
    writable_mounts: BTreeMap<String, PathBuf>,
    /// Names of variables to pass on.
    env: Vec<String>,
    /// Any table, which it reads as JSON.
    settings: Map<String, Value>,
    /// What the model is told of each tool, in place of its own words.
    descriptions: BTreeMap<String, String>,
    /// Pure-Python packages, for a `.py` file.
    packages: Vec<String>,
    /// For one call, about one unit an instruction.
    fuel: Option<u64>,
    /// For one call.
    memory: Option<Size>,
    /// For one call.
    timeout: Option<Span>,
    /// For compiling a component.
    compile_timeout: Option<Span>,
    /// Its calls of models and tools in one turn.
    max_calls: Option<u32>,
    /// What its writable folders may hold.
    disk: Option<Size>,
    /// Files and folders in the same.
    max_files: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { host = "example.com", header = "X-Key", value = "${KEY}" }"#
)]
struct Secret {
    host: String,
    header: Option<String>,
    query: Option<String>,
    value: String,
}

impl Table {
    /// Adds the hosts and folders that it may reach.
    pub(super) fn grant(
        &self,
        mut options: PluginOptions,
        name: &str,
        document: &Document,
    ) -> Result<PluginOptions, FileError> {
        let key = |key| ConfigPath::top("plugins").key(name).key(key);
        for (index, host) in self.http.iter().enumerate() {
            options = options.http(host).map_err(at(document, key("http").index(index)))?;
        }
        for (index, secret) in self.secrets.iter().enumerate() {
            options = secret.add_to(options).map_err(at(document, key("secrets").index(index)))?;
        }
        for (guest, folder) in &self.mounts {
            options = options
                .mount(guest, document.beside(folder))
                .map_err(at(document, key("mounts").key(guest)))?;
        }
        for (guest, folder) in &self.writable_mounts {
            options = options
                .writable_mount(guest, document.beside(folder))
                .map_err(at(document, key("writable_mounts").key(guest)))?;
        }
        Ok(options)
    }

    /// All the rest.
    pub(super) fn options(
        &self,
        name: &str,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<PluginOptions, FileError> {
        let mut options = PluginOptions::default();
        for (index, package) in self.packages.iter().enumerate() {
            let place = ConfigPath::top("plugins").key(name).key("packages").index(index);
            options = options.package(package).map_err(at(document, place))?;
        }
        for name in &self.env {
            options =
                options.maybe(variables.get(name)?, |options, value| options.env(name, value));
        }
        let options = self
            .settings
            .iter()
            .fold(options, |options, (name, value)| options.setting(name, value.clone()));
        let options = self
            .descriptions
            .iter()
            .fold(options, |options, (tool, text)| options.describe(tool, text));
        Ok(options
            .maybe(self.fuel, PluginOptions::fuel)
            .maybe(self.memory.map(|size| size.0), PluginOptions::memory)
            .maybe(self.timeout.map(|span| span.0), PluginOptions::timeout)
            .maybe(self.compile_timeout.map(|span| span.0), PluginOptions::compile_timeout)
            .maybe(self.disk.map(|size| size.0), PluginOptions::disk)
            .maybe(self.max_files, PluginOptions::max_files)
            .maybe(self.max_calls, PluginOptions::max_calls))
    }
}

impl Secret {
    fn add_to(&self, options: PluginOptions) -> Result<PluginOptions, Error> {
        match (&self.header, &self.query) {
            (Some(header), None) => options.secret_header(&self.host, header, &self.value),
            (None, Some(query)) => options.secret_query(&self.host, query, &self.value),
            _ => Err(Error::Usage("a secret needs either `header` or `query`".into())),
        }
    }
}

fn at(document: &Document, place: ConfigPath) -> impl FnOnce(Error) -> FileError {
    move |error| document.problem(&TeamError::new(place, error.to_string()))
}
