//! A plugin's limits and grants.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use folkmoot_wasm::{
    Grants, Limits, Secret,
    sandbox::{Mount, Requirement, Settings},
};
use serde_json::Value;

use crate::{Error, SandboxOptions};

/// What a plugin is granted, which by default is nothing, and what one call of it may use.
///
/// A `.py` file has the [sandbox's](SandboxOptions) default limits instead of those given here.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PluginOptions {
    pub(super) grants: Grants,
    packages: Vec<Requirement>,
    pub(super) descriptions: BTreeMap<String, String>,
    fuel: Option<u64>,
    memory: Option<u64>,
    timeout: Option<Duration>,
    compile_timeout: Option<Duration>,
    max_calls: Option<u32>,
    disk: Option<u64>,
    max_files: Option<u64>,
}

impl PluginOptions {
    /// Lets it fetch from a host: `api.example.com`, `*.example.com`, or either with a port.
    ///
    /// # Errors
    ///
    /// If that is not a host.
    pub fn http(mut self, host: &str) -> Result<Self, Error> {
        self.grants.http.push(host.parse().map_err(Error::Usage)?);
        Ok(self)
    }

    /// Lets it fetch from one host, and adds a header that it never sees to those requests.
    ///
    /// # Errors
    ///
    /// If that is not one host, or these cannot be in a header.
    pub fn secret_header(mut self, host: &str, header: &str, value: &str) -> Result<Self, Error> {
        self.grants.secrets.push(Secret::header(host, header, value).map_err(Error::Usage)?);
        Ok(self)
    }

    /// The same, with a query parameter.
    ///
    /// # Errors
    ///
    /// If that is not one host.
    pub fn secret_query(mut self, host: &str, parameter: &str, value: &str) -> Result<Self, Error> {
        self.grants.secrets.push(Secret::query(host, parameter, value).map_err(Error::Usage)?);
        Ok(self)
    }

    /// Lets its tools read `folder`, at an absolute path such as `/data`.
    ///
    /// # Errors
    ///
    /// If there is no such folder, or the path is not free.
    pub fn mount(mut self, at: &str, folder: impl Into<PathBuf>) -> Result<Self, Error> {
        self.grants.mounts.push(Mount::new(at, folder.into()).map_err(Error::Usage)?);
        Ok(self)
    }

    /// The same, and lets them write there.
    ///
    /// # Errors
    ///
    /// If there is no such folder, or the path is not free.
    pub fn writable_mount(mut self, at: &str, folder: impl Into<PathBuf>) -> Result<Self, Error> {
        self.grants.mounts.push(Mount::new(at, folder.into()).map_err(Error::Usage)?.writable());
        Ok(self)
    }

    /// Adds a pure-Python package for a `.py` file.
    ///
    /// # Errors
    ///
    /// If that is not a name with optional extras and versions.
    pub fn package(mut self, requirement: &str) -> Result<Self, Error> {
        self.packages.push(requirement.parse().map_err(Error::Usage)?);
        Ok(self)
    }

    /// Gives it an environment variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.grants.env.insert(name.into(), value.into());
        self
    }

    /// Gives it a setting.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.grants.settings.insert(name.into(), value.into());
        self
    }

    /// Replaces what a model is told that one of its tools is for.
    pub fn describe(mut self, tool: impl Into<String>, description: impl Into<String>) -> Self {
        self.descriptions.insert(tool.into(), description.into());
        self
    }

    /// About one unit for each instruction. The default is 20 billion.
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel: Some(fuel), ..self }
    }

    /// Bytes of memory. The default is 256 MiB.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Its own time, without that of its model and tools. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// How long a component may take to compile. The default is 5 minutes.
    pub fn compile_timeout(self, timeout: Duration) -> Self {
        Self { compile_timeout: Some(timeout), ..self }
    }

    /// How often an agent or a selector may ask its model or call a tool in one turn. The default
    /// is 100.
    pub fn max_calls(self, calls: u32) -> Self {
        Self { max_calls: Some(calls), ..self }
    }

    /// Bytes in its writable folders. The default is 1 GiB.
    pub fn disk(self, bytes: u64) -> Self {
        Self { disk: Some(bytes), ..self }
    }

    /// Files and folders in the same. The default is 10,000.
    pub fn max_files(self, files: u64) -> Self {
        Self { max_files: Some(files), ..self }
    }

    /// Whether it sets anything that a component cannot have.
    pub(super) fn is_for_python(&self) -> bool {
        !self.packages.is_empty()
    }

    pub(super) fn limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            fuel: self.fuel.unwrap_or(usual.fuel),
            memory: self.memory.unwrap_or(usual.memory),
            timeout: self.timeout.unwrap_or(usual.timeout),
            compile_timeout: self.compile_timeout.unwrap_or(usual.compile_timeout),
            max_calls: self.max_calls.unwrap_or(usual.max_calls),
            disk: self.disk.unwrap_or(usual.disk),
            max_files: self.max_files.unwrap_or(usual.max_files),
        }
    }

    pub(super) fn sandbox(&self, plugin: &str) -> SandboxOptions {
        let usual = Settings::default();
        let settings = Settings {
            table: format!("[plugins.{plugin}]"),
            grants: self.grants.clone(),
            packages: self.packages.clone(),
            fuel: self.fuel.unwrap_or(usual.fuel),
            memory: self.memory.unwrap_or(usual.memory),
            timeout: self.timeout.unwrap_or(usual.timeout),
            disk: self.disk.unwrap_or(usual.disk),
            max_files: self.max_files.unwrap_or(usual.max_files),
            ..usual
        };
        SandboxOptions { settings, ..SandboxOptions::default() }
    }
}
