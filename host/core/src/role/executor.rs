//! The executor role, which runs the code that models write.

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use auto_impl::auto_impl;
use serde::Serialize;

use super::ToolContext;
use crate::types::Image;

/// Runs untrusted Python. [`RunCode`](crate::builtin::RunCode) makes a tool of one.
///
/// ```
/// # use folkmoot_core::role::*;
/// async fn two_plus_two(executor: &dyn Executor) -> Result<String, ExecutorError> {
///     let execution = executor.execute(ExecutionRequest::new("print(2 + 2)", "scratch")).await?;
///     Ok(execution.stdout)
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Executor: Send + Sync {
    /// What a model should know before it writes code for this executor.
    fn description(&self) -> String;

    /// Whether it runs [`Language::Shell`] too.
    fn has_shell(&self) -> bool {
        false
    }

    /// Whether it runs [`Language::JavaScript`] too.
    fn has_javascript(&self) -> bool {
        false
    }

    /// Runs one script. Dropping the future stops it.
    async fn execute(&self, request: ExecutionRequest) -> Result<Execution, ExecutorError>;
}

/// One script to run.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct ExecutionRequest {
    /// Its source.
    pub code: String,
    /// What the source is written in.
    pub language: Language,
    /// The folder that it works in, which is made if need be.
    pub workspace: PathBuf,
    /// Its `sys.argv`. The first names it in tracebacks.
    pub argv: Vec<String>,
    /// A time limit for this script. It applies if it is shorter than the executor's own.
    pub timeout: Option<Duration>,
    /// The tool call that runs it, if any. Through this it can call its member's other tools.
    pub context: Option<ToolContext>,
}

impl ExecutionRequest {
    /// A Python script called `script.py`, with no arguments.
    pub fn new(code: impl Into<String>, workspace: impl Into<PathBuf>) -> Self {
        Self {
            code: code.into(),
            language: Language::Python,
            workspace: workspace.into(),
            argv: vec!["script.py".into()],
            timeout: None,
            context: None,
        }
    }

    /// A shell script called `script.sh`, for an executor that [has a shell](Executor::has_shell).
    pub fn shell(code: impl Into<String>, workspace: impl Into<PathBuf>) -> Self {
        let argv = vec!["script.sh".into()];
        Self { language: Language::Shell, argv, ..Self::new(code, workspace) }
    }

    /// A script called `script.js`, for an executor that [has JavaScript](Executor::has_javascript).
    pub fn javascript(code: impl Into<String>, workspace: impl Into<PathBuf>) -> Self {
        let argv = vec!["script.js".into()];
        Self { language: Language::JavaScript, argv, ..Self::new(code, workspace) }
    }
}

/// The language of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Language {
    /// Python 3.
    Python,
    /// Bash.
    Shell,
    /// JavaScript, as it is written for Node.
    #[serde(rename = "javascript")]
    JavaScript,
}

/// How a script ended. `folkmoot exec --json` prints this.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Execution {
    /// As from `python script.py`; 137 if the host stopped it, and 134 if its interpreter crashed.
    pub exit_code: i32,
    /// What it printed, up to where it ended or was stopped.
    pub stdout: String,
    /// The same for errors. It ends with the host's notes, such as a limit that was reached.
    pub stderr: String,
    /// The limit that ended it.
    pub limit: Option<Limit>,
    /// Whether the middle of its output was left out.
    pub truncated: bool,
    /// The paths in the workspace that it made or changed, in order.
    pub files: Vec<String>,
    /// The first few of those files that are images. This is empty unless a model will see the
    /// result.
    #[serde(skip)]
    pub images: Vec<Image>,
    /// About one unit for each instruction.
    pub fuel_used: u64,
}

/// A limit that can end a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// It computed too much.
    Fuel,
    /// It needed too much memory.
    Memory,
    /// It ran or slept too long.
    Time,
    /// It wrote too many bytes or files.
    Disk,
}

/// Why a script could not be run at all.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ExecutorError(String);

impl ExecutorError {
    /// An error with this cause.
    pub fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
