//! The `[code]` table.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use folkmoot_core::types::{ConfigPath, TeamError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::Document,
    values::{Maybe as _, Size, TimeSpan},
};
use crate::{
    error::Error,
    host::Host,
    sandbox::{Sandbox, SandboxOptions},
};

/// The name of the tool that runs code.
pub(super) const RUN_CODE: &str = "run_code";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [code] table")]
#[schemars(rename = "Code")]
pub(super) struct CodeTable {
    /// Pure-Python packages, with optional versions.
    packages: Vec<String>,
    /// Font files for matplotlib.
    fonts: Vec<PathBuf>,
    /// Folders that code may read, by the path at which it sees them.
    mounts: BTreeMap<String, PathBuf>,
    /// Hosts that code may fetch from.
    http: Vec<String>,
    /// Environment variables.
    env: BTreeMap<String, String>,
    /// How much one script may compute. An instruction costs about one unit.
    fuel: Option<u64>,
    /// The memory of one script, including the interpreter's own 120 MiB.
    memory: Option<Size>,
    /// How long one script may take.
    timeout: Option<TimeSpan>,
    /// How much the workspace and `/tmp` may hold together.
    disk: Option<Size>,
    /// How many files and folders the workspace and `/tmp` may hold together.
    max_files: Option<u64>,
    /// How much of stdout is kept. As much of stderr is kept too.
    output: Option<Size>,
    /// How many scripts may run at once, over all the team's runs.
    max_parallel: Option<NonZeroUsize>,
    /// How many tool calls one script may make.
    max_tool_calls: Option<u32>,
}

impl CodeTable {
    pub(super) fn options(&self, document: &Document) -> Result<SandboxOptions, TeamError> {
        let at = |path: ConfigPath| move |error: Error| TeamError::new(path, error.to_string());
        let key = |key| ConfigPath::top("code").key(key);
        let mut options = SandboxOptions::default();
        for (index, package) in self.packages.iter().enumerate() {
            options = options.package(package).map_err(at(key("packages").index(index)))?;
        }
        for (index, host) in self.http.iter().enumerate() {
            options = options.http(host).map_err(at(key("http").index(index)))?;
        }
        for (guest_path, folder) in &self.mounts {
            options = options
                .mount(guest_path, document.resolve(folder))
                .map_err(at(key("mounts").key(guest_path)))?;
        }
        for font in &self.fonts {
            options = options.font(document.resolve(font));
        }
        for (name, value) in &self.env {
            options = options.env(name, value);
        }
        Ok(options
            .maybe(self.fuel, SandboxOptions::fuel)
            .maybe(self.memory.map(Size::bytes), SandboxOptions::memory)
            .maybe(self.timeout.map(TimeSpan::duration), SandboxOptions::timeout)
            .maybe(self.disk.map(Size::bytes), SandboxOptions::disk)
            .maybe(self.max_files, SandboxOptions::max_files)
            .maybe(self.output.map(Size::bytes), SandboxOptions::output)
            .maybe(self.max_parallel, SandboxOptions::max_parallel)
            .maybe(self.max_tool_calls, SandboxOptions::max_tool_calls))
    }
}

/// Makes the sandbox. An error in its settings is reported at the file's `[code]` table.
pub(super) async fn prepare(
    host: &Host,
    options: SandboxOptions,
    document: &Document<'_>,
) -> Result<Sandbox, Error> {
    host.sandbox(options).await.map_err(|error| match error {
        Error::Usage(message) => {
            document.locate(&TeamError::new(ConfigPath::top("code"), message)).into()
        }
        other => other,
    })
}
