//! Makes tools of a `.py` file's functions. `guest/_sandbox/functions.py` is the other side.

mod neighbours;
mod outputs;

use std::{fmt, path::Path, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::{
    builtin::files_written,
    role::{Execution, ExecutionRequest, ExecutorError, Tool, ToolContext},
    types::{Level, ToolOutput, ToolSpec},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use neighbours::{ModuleSource, Modules, PythonModule};

use crate::sandbox::{Finished, PluginCall, Sandbox};

/// The most lines of a function's output that go to the log.
const LOG_LIMIT: usize = 200;

impl Sandbox {
    /// Runs a `.py` file, and makes a tool of each of its public functions. The file may import
    /// from `neighbours`.
    ///
    /// # Errors
    ///
    /// If the file cannot be run.
    pub async fn functions(
        self,
        file_name: String,
        source: String,
        neighbours: &dyn ModuleSource,
    ) -> Result<Functions, FunctionsError> {
        let mut file =
            PythonFile { sandbox: self, name: file_name, source, modules: Modules::new() };
        let folder = tempfile::tempdir().map_err(FunctionsError::new)?;
        let call = PluginCall { request: json!({}), neighbours };
        let finished = file.run(call, folder.path(), None).await.map_err(FunctionsError::new)?;
        let descriptions: Vec<Description> = parse_result(&finished).map_err(FunctionsError)?;

        // Calls get the same modules as were read now, whatever happens to their files.
        file.modules = finished.modules;
        let mut functions =
            Functions { tools: Vec::new(), warnings: Vec::new(), modules: file.modules.clone() };
        let file = Arc::new(file);
        for description in descriptions {
            match description {
                Description::Tool { name, description, parameters } => {
                    let spec = ToolSpec::new(name, description, parameters);
                    functions.tools.push(Arc::new(FunctionTool { file: Arc::clone(&file), spec }));
                }
                Description::Warning { warning } => functions.warnings.push(warning),
            }
        }
        Ok(functions)
    }
}

/// What a `.py` file offers.
pub struct Functions {
    /// A tool for each function that can be one.
    pub tools: Vec<Arc<dyn Tool>>,
    /// The functions that cannot be tools, and the imports and names that are missing.
    pub warnings: Vec<String>,
    /// The neighbours that it imports.
    pub modules: Modules,
}

impl fmt::Debug for Functions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Functions")
            .field("warnings", &self.warnings)
            .finish_non_exhaustive()
    }
}

/// Why a `.py` file could not be run. The message is usually a traceback.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct FunctionsError(String);

impl FunctionsError {
    fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// What the guest reports about one function, or about the file.
#[derive(Deserialize)]
#[serde(untagged)]
enum Description {
    Tool { name: String, description: String, parameters: Value },
    Warning { warning: String },
}

/// A `.py` plugin, and the sandbox that has its grants.
struct PythonFile {
    sandbox: Sandbox,
    name: String,
    source: String,
    modules: Modules,
}

impl PythonFile {
    async fn run(
        &self,
        call: PluginCall<'_>,
        folder: &Path,
        context: Option<&ToolContext>,
    ) -> Result<Finished, ExecutorError> {
        let mut request = ExecutionRequest::new(&self.source, folder);
        request.argv = vec![self.name.clone()];
        request.context = context.cloned();
        self.sandbox.run(request, Some(call)).await
    }
}

/// Returns the result that the guest sent, or else the text that explains why it sent none.
fn parse_result<T: DeserializeOwned>(finished: &Finished) -> Result<T, String> {
    let Finished { execution, plugin_result, .. } = finished;
    if execution.limit.is_none()
        && let Some(json) = plugin_result
        && let Ok(result) = serde_json::from_slice(json)
    {
        return Ok(result);
    }
    Err(match execution.stderr.trim() {
        "" => format!("It exited with status {}.", execution.exit_code),
        stderr => stderr.into(),
    })
}

struct FunctionTool {
    file: Arc<PythonFile>,
    spec: ToolSpec,
}

#[async_trait]
impl Tool for FunctionTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn writes_files(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let result = self.run(arguments, context).await;
        result.unwrap_or_else(|error| ToolOutput::error(format!("The tool failed: {error}")))
    }
}

impl FunctionTool {
    async fn run(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<ToolOutput, ExecutorError> {
        // The function works in an empty folder, because it was not granted the run's workspace.
        let folder = tempfile::tempdir().map_err(ExecutorError::new)?;
        let request = json!({
            "name": self.spec.name(),
            "arguments": arguments,
            "caller": context.caller(),
            "idempotency_key": context.idempotency_key(),
        });
        let call = PluginCall { request, neighbours: &self.file.modules };
        let finished = self.file.run(call, folder.path(), Some(context)).await?;
        let mut output = match parse_result::<String>(&finished) {
            Ok(text) => ToolOutput::ok(text),
            Err(message) => ToolOutput::error(message),
        };
        log_output(&finished.execution, output.is_error, context).await;

        let files = finished.execution.files;
        if !files.is_empty() {
            let saved = outputs::save(&self.file, folder, files, context.workspace()).await;
            output.files = saved.paths;
            report_files(&mut output, saved.error, context).await;
        }
        Ok(output)
    }
}

async fn log_output(execution: &Execution, has_failed: bool, context: &ToolContext) {
    // After a failure, stderr is already the tool's result.
    let stderr = if has_failed { "" } else { &execution.stderr };
    let mut lines = Vec::new();
    lines.extend(execution.stdout.lines().map(|line| (Level::Info, line)));
    lines.extend(stderr.lines().map(|line| (Level::Warn, line)));
    lines.truncate(LOG_LIMIT);
    for (level, line) in lines {
        context.log(level, line).await;
    }
}

/// Says where a call's files are now. This is added to the result only for a model, because a
/// script or a program parses the result.
async fn report_files(output: &mut ToolOutput, error: Option<String>, context: &ToolContext) {
    let mut notes = Vec::from_iter(files_written(&output.files));
    if let Some(error) = error {
        let warning = format!(
            "Not every file that it wrote was kept: {}. `writable_mounts` gives a plugin a folder of \
             its own.",
            error.trim_end_matches('.')
        );
        context.log(Level::Warn, &warning).await;
        notes.push(format!("[{warning}]"));
    }
    let is_in_run = context.team().is_some();
    if !is_in_run {
        for file in &output.files {
            let line = format!("wrote {}", context.workspace().join(file).display());
            context.log(Level::Info, &line).await;
        }
    } else if !context.is_from_code() {
        output.content = format!("{}\n{}", output.content, notes.join("\n")).into();
    }
}
