//! The executor role, and the tool and the agent through which a team runs code.

mod agent;
mod blocks;
mod tool;

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use serde::Serialize;

pub use agent::CodeAgent;
pub use tool::{RunCode, files_written};

use crate::{Image, ToolContext};

/// Runs Python that nobody has read.
#[async_trait]
pub trait Executor: Send + Sync {
    /// What a model should know before it writes code for this executor.
    fn description(&self) -> String;

    /// Runs one script. Dropping the future stops it.
    async fn execute(&self, job: Job<'_>) -> Result<Execution, ExecutorError>;
}

#[async_trait]
impl<E: Executor + ?Sized> Executor for Arc<E> {
    fn description(&self) -> String {
        E::description(self)
    }

    async fn execute(&self, job: Job<'_>) -> Result<Execution, ExecutorError> {
        E::execute(self, job).await
    }
}

/// One script to run.
#[must_use]
#[non_exhaustive]
pub struct Job<'a> {
    /// Its source.
    pub code: &'a str,
    /// The folder that it works in, which is made if need be.
    pub workspace: &'a Path,
    /// Its `sys.argv`. The first names it in tracebacks.
    pub argv: Vec<String>,
    #[doc(hidden)]
    pub context: Option<&'a ToolContext<'a>>,
}

impl<'a> Job<'a> {
    /// A script called `script.py`, with no arguments.
    pub fn new(code: &'a str, workspace: &'a Path) -> Self {
        Self { code, workspace, argv: vec!["script.py".into()], context: None }
    }
}

/// How a script ended. `folkmoot exec --json` prints this.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Execution {
    /// As from `python script.py`; 137 if the host stopped it, and 134 if Python crashed.
    pub exit_code: i32,
    /// What it printed, up to where it ended or was stopped.
    pub stdout: String,
    /// The same for errors. Its last line names a limit that was reached.
    pub stderr: String,
    /// The limit that ended it.
    pub limit: Option<Limit>,
    /// Whether the middle of its output was left out.
    pub truncated: bool,
    /// The paths in the workspace that it made or changed, in order.
    pub files: Vec<String>,
    /// The first few of those that are images, if a model is to be told of the script.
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
