//! Calls tools directly, with no team and no run.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::{
    engine::{StandaloneContext, StandaloneTool},
    types::{Level, ToolOutput, ToolSpec, secrets::Secrets},
};
use serde_json::Value;

use crate::{
    catalog::Catalog,
    error::{Error, FileError},
    files::Files,
    host::Host,
    plugin::PluginOptions,
    plugin_folder::PluginFolder,
};

/// The tools of a plugin folder or a team file, to call with no team. It is cheap to clone.
///
/// ```no_run
/// use folkmoot_host::{Host, serde_json::json};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), folkmoot_host::Error> {
/// let tools = Host::new()?.tools("my-team/plugins").await?;
/// let arguments = json!({ "text": "hello" });
/// if let Some(output) = tools.call("shout", &arguments, |_, line| eprintln!("{line}")).await {
///     println!("{}", output.content);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Tools {
    host: Host,
    tools: Arc<[StandaloneTool]>,
    warnings: Arc<[FileError]>,
    secrets: Arc<Secrets>,
}

impl Host {
    /// Loads the tools of the plugins in a folder, and grants them nothing.
    ///
    /// # Errors
    ///
    /// If the folder cannot be read. A broken plugin is not an error, but one of the
    /// [warnings](Tools::warnings).
    pub async fn tools(&self, folder: impl Into<PathBuf>) -> Result<Tools, Error> {
        let path = folder.into();
        path.read_dir().map_err(|error| FileError::new(&path, error))?;
        let mut folder = PluginFolder::list(&Files::Disk, &path)?;
        folder.load(self, &Files::Disk, |_| Some(PluginOptions::default())).await?;
        Ok(Tools::new(self.clone(), &path, &folder.catalog(), folder.warnings()))
    }
}

impl Tools {
    /// `path` is the folder or team file that new warnings will name.
    pub(crate) fn new(
        host: Host,
        path: &Path,
        catalog: &Catalog,
        mut warnings: Vec<FileError>,
    ) -> Self {
        let mut tools = Vec::<StandaloneTool>::new();
        for tool in catalog.all() {
            let name = tool.spec().name().to_owned();
            match StandaloneTool::new(tool) {
                Ok(_) if tools.iter().any(|earlier| earlier.spec().name() == name) => {
                    tools.retain(|earlier| earlier.spec().name() != name);
                    let message = format!("several tools are called `{name}`, so none is offered");
                    warnings.push(FileError::new(path, message));
                }
                Ok(tool) => tools.push(tool),
                Err(error) => warnings.push(FileError::new(path, error)),
            }
        }
        Self { host, tools: tools.into(), warnings: warnings.into(), secrets: Arc::default() }
    }

    /// Redacts these secrets from results and logs, as a run would.
    pub(crate) fn with_secrets(self, secrets: Secrets) -> Self {
        Self { secrets: Arc::new(secrets), ..self }
    }

    /// Each tool's name, purpose and parameters.
    pub fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().map(StandaloneTool::spec)
    }

    /// The files and exports that were left out, and why.
    pub fn warnings(&self) -> &[FileError] {
        &self.warnings
    }

    /// Checks the arguments and calls a tool. Returns `None` if there is no tool of that name.
    /// Nothing is recorded, and the tool's log goes to `log`.
    pub async fn call(
        &self,
        name: &str,
        arguments: &Value,
        log: impl Fn(Level, &str) + Sync,
    ) -> Option<ToolOutput> {
        let tool = self.tools.iter().find(|tool| tool.spec().name() == name)?;
        let workspace = self.host.new_workspace_path();
        let idempotency_key = workspace.file_name().unwrap_or_default().to_string_lossy().into();
        // The context owns its logger and `log` may borrow, so the lines cross a channel.
        let (sender, mut lines) = tokio::sync::mpsc::unbounded_channel();
        let send = Arc::new(move |level, line: &str| _ = sender.send((level, line.to_owned())));
        let context = StandaloneContext {
            idempotency_key,
            workspace,
            private_folder: None,
            tools_for_code: Vec::new(),
            log: send,
        };
        let call = tool.call(arguments, context);
        let forward = async {
            while let Some((level, line)) = lines.recv().await {
                log(level, &self.secrets.redact(&line));
            }
        };
        let (mut output, ()) = futures_util::future::join(call, forward).await;
        output.content = self.secrets.redact_content(output.content);
        Some(output)
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.specs().map(ToolSpec::name).collect();
        formatter
            .debug_struct("Tools")
            .field("names", &names)
            .field("warnings", &self.warnings)
            .finish_non_exhaustive()
    }
}
