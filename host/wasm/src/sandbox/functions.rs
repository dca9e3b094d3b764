//! A `.py` file's functions as tools. `guest/_sandbox/functions.py` is the other side.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::{
    builtin::files_written,
    role::{Execution, ExecutionRequest, Tool, ToolContext},
    types::{Level, ToolOutput, ToolSpec},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Sandbox;

/// The most lines of what a function prints that go to the log.
const LOG_LIMIT: usize = 200;

/// A file, and the sandbox that has its grants.
struct File {
    sandbox: Sandbox,
    name: String,
    source: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Described {
    Tool { name: String, description: String, parameters: Value },
    Skipped { name: String, reason: String },
}

impl Sandbox {
    /// Runs a file, and gives each of its public functions as a tool, or why it cannot be one.
    ///
    /// # Errors
    ///
    /// The traceback, if the file cannot be run.
    #[doc(hidden)]
    pub async fn functions(
        self,
        name: String,
        source: String,
    ) -> Result<Vec<Result<Arc<dyn Tool>, String>>, String> {
        let file = Arc::new(File { sandbox: self, name, source });
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let described: Vec<Described> = file.run(json!({}), folder.path(), None).await?.0?;
        let tool = |described| match described {
            Described::Tool { name, description, parameters } => Ok(Arc::new(Function {
                file: Arc::clone(&file),
                spec: ToolSpec::new(name, description, parameters),
            }) as _),
            Described::Skipped { name, reason } => {
                Err(format!("the function `{name}` is skipped: {reason}"))
            }
        };
        Ok(described.into_iter().map(tool).collect())
    }
}

impl File {
    /// Gives the guest's answer or the reason for none, and how it ran.
    async fn run<T: DeserializeOwned>(
        &self,
        order: Value,
        folder: &Path,
        context: Option<&ToolContext>,
    ) -> Result<(Result<T, String>, Execution), String> {
        let mut job = ExecutionRequest::new(&self.source, folder);
        (job.argv, job.context) = (vec![self.name.clone()], context.cloned());
        let (execution, answer) =
            self.sandbox.run(job, Some(order)).await.map_err(|error| error.to_string())?;
        let answer = answer
            .filter(|_| execution.limit.is_none())
            .and_then(|answer| serde_json::from_slice(&answer).ok());
        let failure = || match execution.stderr.trim() {
            "" => format!("It exited with status {}.", execution.exit_code),
            stderr => stderr.into(),
        };
        Ok((answer.ok_or_else(failure), execution))
    }

    /// Keeps what a call wrote in `folder`. Gives the paths in the workspace, and why any is missing.
    async fn keep(
        &self,
        folder: TempDir,
        files: Vec<String>,
        workspace: &Path,
    ) -> (Vec<String>, Option<String>) {
        let ready = Arc::clone(&self.sandbox.0);
        let workspace = workspace.to_owned();
        // With a hyphen, so that no script imports from it by accident.
        let subfolder = format!("{}-files", self.name.trim_end_matches(".py"));
        let keeping = tokio::task::spawn_blocking(move || {
            let mut kept = Vec::new();
            let result = ready.keep(folder.path(), &files, (&workspace, &subfolder), &mut kept);
            (kept, result.err().map(|error| format!("{error:#}")))
        });
        keeping.await.unwrap_or_else(|panic| (Vec::new(), Some(panic.to_string())))
    }
}

struct Function {
    file: Arc<File>,
    spec: ToolSpec,
}

#[async_trait]
impl Tool for Function {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn writes_files(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let order = json!({ "name": self.spec.name(), "arguments": arguments });
        let failure = |cause: String| ToolOutput::error(format!("The tool failed: {cause}"));
        // Not the run's workspace, which it was not granted.
        let folder = match tempfile::tempdir() {
            Ok(folder) => folder,
            Err(error) => return failure(error.to_string()),
        };
        let ran = self.file.run::<String>(order, folder.path(), Some(context)).await;
        let (answer, execution) = match ran {
            Ok(ran) => ran,
            Err(cause) => return failure(cause),
        };
        // After a failure, stderr is the error.
        let complaints =
            execution.stderr.lines().filter(|_| answer.is_ok()).map(|line| (Level::Warn, line));
        let lines: Vec<_> = execution
            .stdout
            .lines()
            .map(|line| (Level::Info, line))
            .chain(complaints)
            .take(LOG_LIMIT)
            .collect();
        for (level, line) in lines {
            context.log(level, line).await;
        }
        let mut output = answer.map_or_else(ToolOutput::error, ToolOutput::ok);
        if !execution.files.is_empty() {
            let (kept, fault) = self.file.keep(folder, execution.files, context.workspace()).await;
            output.files = kept;
            report_files(&mut output, fault, context).await;
        }
        output
    }
}

/// Says where a call's files are now. Only a model's result is added to, since a program parses its.
async fn report_files(output: &mut ToolOutput, fault: Option<String>, context: &ToolContext) {
    let mut notes = Vec::from_iter(files_written(&output.files));
    if let Some(fault) = fault {
        let warning = format!(
            "Not every file that it wrote was kept: {}. `writable_mounts` gives a plugin a folder of its own.",
            fault.trim_end_matches('.')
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
