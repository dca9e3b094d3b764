//! The `[code]` table.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf, sync::Arc};

use folkmoot_core::{
    builtin::RunCode,
    role::Tool,
    types::{ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::Document,
    options::LoadOptions,
    values::{Maybe as _, Size, TimeSpan},
};
use crate::{error::Error, sandbox::SandboxOptions};

/// The name of the tool that runs code.
pub(super) const RUN_CODE: &str = "run_code";
pub(super) const RUN_SHELL: &str = "run_shell";
/// The other tools that need the sandbox.
pub(super) const FILE_TOOLS: [&str; 4] = ["read_file", "write_file", "edit_file", "search_files"];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [code] table")]
#[schemars(rename = "Code")]
pub(super) struct CodeTable {
    /// Pure-Python packages, with optional versions.
    packages: Vec<String>,
    /// The names of the packages that scripts may `pip install`, or "any".
    install: Option<Install>,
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
    /// Whether a speaker's variables last from one script to the next.
    keep_variables: Option<bool>,
    /// How much memory one speaker's variables may take.
    variables_size: Option<Size>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = r#"`install` is a list of packages' names, or "any""#)]
enum Install {
    Names(Vec<String>),
    Any(AnyPackage),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AnyPackage {
    Any,
}

impl CodeTable {
    pub(super) fn options(&self, document: &Document) -> Result<SandboxOptions, TeamError> {
        let at = |path: ConfigPath| move |error: Error| TeamError::new(path, error.to_string());
        let key = |key| ConfigPath::top("code").key(key);
        let mut options = SandboxOptions::default();
        for (index, package) in self.packages.iter().enumerate() {
            options = options.package(package).map_err(at(key("packages").index(index)))?;
        }
        match &self.install {
            Some(Install::Names(names)) => {
                for (index, name) in names.iter().enumerate() {
                    options = options.install(name).map_err(at(key("install").index(index)))?;
                }
            }
            Some(Install::Any(AnyPackage::Any)) => options = options.install_any(),
            None => {}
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
            .maybe(self.max_tool_calls, SandboxOptions::max_tool_calls)
            .maybe(self.keep_variables, SandboxOptions::keep_variables)
            .maybe(self.variables_size.map(Size::bytes), SandboxOptions::variables_size))
    }
}

/// Makes the sandbox, and those of its tools that have these names. A problem with its settings is
/// reported at the file's `[code]` table.
pub(super) async fn tools(
    names: &[&str],
    mut options: SandboxOptions,
    load: &LoadOptions,
    document: &Document<'_>,
) -> Result<Vec<Arc<dyn Tool>>, Error> {
    let at_table = |message| document.locate(&TeamError::new(ConfigPath::top("code"), message));
    let locate = |error| match error {
        Error::Usage(message) => at_table(message).into(),
        other => other,
    };
    if !load.installs_packages {
        options.settings.packages.clear();
    }
    let sandbox = load.host.sandbox(options).await.map_err(locate)?;
    for warning in sandbox.warnings() {
        (load.on_warning)(&at_table(warning.clone()));
    }
    let mut tools: Vec<Arc<dyn Tool>> =
        vec![Arc::new(RunCode::new(sandbox.clone())), Arc::new(RunCode::shell(sandbox.clone()))];
    if FILE_TOOLS.iter().any(|name| names.contains(name)) {
        tools.extend(sandbox.file_tools().await.map_err(locate)?);
    }
    tools.retain(|tool| names.contains(&tool.spec().name()));
    Ok(tools)
}
