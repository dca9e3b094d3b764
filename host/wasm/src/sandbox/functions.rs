//! A `.py` file's functions as tools. `guest/_sandbox/functions.py` is the other side.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{Execution, Job, Level, Tool, ToolContext, ToolOutput, ToolSpec};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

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
        let described: Vec<Described> = file.run(json!({}), None).await?.0?;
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
        context: Option<&ToolContext<'_>>,
    ) -> Result<(Result<T, String>, Execution), String> {
        // Not the run's workspace, which it was not granted.
        let workspace = tempfile::tempdir().map_err(|error| error.to_string())?;
        let mut job = Job::new(&self.source, workspace.path());
        (job.argv, job.context) = (vec![self.name.clone()], context);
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

    async fn call(&self, arguments: Value, context: &ToolContext<'_>) -> ToolOutput {
        let order = json!({ "name": self.spec.name(), "arguments": arguments });
        let (answer, execution) = match self.file.run::<String>(order, Some(context)).await {
            Ok(ran) => ran,
            Err(cause) => return ToolOutput::error(format!("The tool failed: {cause}")),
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
        answer.map_or_else(ToolOutput::error, ToolOutput::ok)
    }
}
