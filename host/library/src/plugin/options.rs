//! A plugin's limits and grants.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use folkmoot_plugins::Limits;
use folkmoot_sandbox::{Requirement, Settings};
use folkmoot_wasm::{Grants, Mount, network::Secret};
use serde_json::Value;

use crate::{
    error::Error,
    sandbox::{SandboxOptions, usage_error},
};

/// A plugin's grants, and the limits on each call of it. By default it is granted nothing.
///
/// The defaults below are for a component. A `.py` file has the [sandbox's](SandboxOptions)
/// defaults.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PluginOptions {
    pub(super) grants: Grants,
    packages: Vec<Requirement>,
    pub(super) uses_workspace: bool,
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
    /// Lets the plugin fetch from a host: `api.example.com`, `*.example.com`, or either with a
    /// port.
    ///
    /// # Errors
    ///
    /// If `host` is not written in one of those ways.
    pub fn http(mut self, host: &str) -> Result<Self, Error> {
        self.grants.http.push(host.parse().map_err(usage_error)?);
        Ok(self)
    }

    /// Lets the plugin fetch from one host, and adds a header to those requests. The plugin never
    /// sees the header's value.
    ///
    /// # Errors
    ///
    /// If `host` is not a single host, or the name or the value is not valid in a header.
    pub fn secret_header(mut self, host: &str, header: &str, value: &str) -> Result<Self, Error> {
        self.grants.secrets.push(Secret::header(host, header, value).map_err(usage_error)?);
        Ok(self)
    }

    /// Like [`secret_header`](Self::secret_header), but adds a query parameter.
    ///
    /// # Errors
    ///
    /// If `host` is not a single host.
    pub fn secret_query(mut self, host: &str, parameter: &str, value: &str) -> Result<Self, Error> {
        self.grants.secrets.push(Secret::query(host, parameter, value).map_err(usage_error)?);
        Ok(self)
    }

    /// Lets the plugin's tools read `folder`, at an absolute path such as `/data`.
    ///
    /// # Errors
    ///
    /// If there is no such folder, or the path is reserved or is not absolute.
    pub fn mount(mut self, path: &str, folder: impl Into<PathBuf>) -> Result<Self, Error> {
        self.grants.mounts.push(Mount::new(path, folder.into()).map_err(usage_error)?);
        Ok(self)
    }

    /// Like [`mount`](Self::mount), but the tools may also write in the folder.
    ///
    /// # Errors
    ///
    /// If there is no such folder, or the path is reserved or is not absolute.
    pub fn writable_mount(mut self, path: &str, folder: impl Into<PathBuf>) -> Result<Self, Error> {
        self.grants.mounts.push(Mount::new(path, folder.into()).map_err(usage_error)?.writable());
        Ok(self)
    }

    /// Adds a pure-Python package for a `.py` file.
    ///
    /// # Errors
    ///
    /// If `requirement` is not a name with optional extras and versions.
    pub fn package(mut self, requirement: &str) -> Result<Self, Error> {
        self.packages.push(requirement.parse().map_err(usage_error)?);
        Ok(self)
    }

    /// Sets whether a `.py` file's tools work in the run's workspace. By default each call gets an
    /// empty folder.
    pub fn workspace(self, uses_workspace: bool) -> Self {
        Self { uses_workspace, ..self }
    }

    /// Sets one of the plugin's environment variables.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.grants.env.insert(name.into(), value.into());
        self
    }

    /// Sets one key of the plugin's `settings` table.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.grants.settings.insert(name.into(), value.into());
        self
    }

    /// Replaces the description that models get for one of the plugin's tools.
    pub fn describe(mut self, tool: impl Into<String>, description: impl Into<String>) -> Self {
        self.descriptions.insert(tool.into(), description.into());
        self
    }

    /// Sets a call's fuel, of which each instruction uses about one unit. The default is 20
    /// billion.
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel: Some(fuel), ..self }
    }

    /// Sets a call's memory in bytes. The default is 256 MiB.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Sets how long a call may run, not counting waits for its model and tools. The
    /// default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets how long a component may take to compile. The default is 5 minutes.
    pub fn compile_timeout(self, timeout: Duration) -> Self {
        Self { compile_timeout: Some(timeout), ..self }
    }

    /// Sets how often an agent or a selector may ask its model or call a tool in one turn. The
    /// default is 100.
    pub fn max_calls(self, calls: u32) -> Self {
        Self { max_calls: Some(calls), ..self }
    }

    /// Sets how many bytes the plugin's writable folders may hold. The default is 1 GiB.
    pub fn disk(self, bytes: u64) -> Self {
        Self { disk: Some(bytes), ..self }
    }

    /// Sets how many files and folders they may hold. The default is 10,000.
    pub fn max_files(self, files: u64) -> Self {
        Self { max_files: Some(files), ..self }
    }

    pub(super) fn has_packages(&self) -> bool {
        !self.packages.is_empty()
    }

    pub(super) fn limits(&self) -> Limits {
        let defaults = Limits::default();
        Limits {
            fuel: self.fuel.unwrap_or(defaults.fuel),
            memory: self.memory.unwrap_or(defaults.memory),
            timeout: self.timeout.unwrap_or(defaults.timeout),
            compile_timeout: self.compile_timeout.unwrap_or(defaults.compile_timeout),
            max_calls: self.max_calls.unwrap_or(defaults.max_calls),
            disk: self.disk.unwrap_or(defaults.disk),
            max_files: self.max_files.unwrap_or(defaults.max_files),
        }
    }

    pub(super) fn sandbox(&self, plugin: &str) -> SandboxOptions {
        let defaults = Settings::default();
        let settings = Settings {
            table: format!("[plugins.{plugin}]"),
            grants: self.grants.clone(),
            packages: self.packages.clone(),
            fuel: self.fuel.unwrap_or(defaults.fuel),
            memory: self.memory.unwrap_or(defaults.memory),
            timeout: self.timeout.unwrap_or(defaults.timeout),
            disk: self.disk.unwrap_or(defaults.disk),
            max_files: self.max_files.unwrap_or(defaults.max_files),
            ..defaults
        };
        SandboxOptions { settings, ..SandboxOptions::default() }
    }
}
