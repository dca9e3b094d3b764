//! Calls a tool outside any run.

use std::{fmt, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use crate::{
    role::{RoleCall, Tool, ToolCallInfo, ToolContext, ToolHost, TurnError, catch_panic},
    team::{ToolAction, Toolbox},
    types::{Level, State, ToolCall, ToolOutput, ToolSpec, USER, secrets::Secrets},
};

/// A tool with its schema compiled, for a caller that is not a team. It is cheap to clone.
#[derive(Clone)]
pub struct StandaloneTool {
    tool: Arc<dyn Tool>,
    toolbox: Arc<Toolbox>,
}

/// Why a tool cannot be called.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSchema(String);

type Log = dyn Fn(Level, &str) + Send + Sync;

/// What a tool gets in place of a run.
pub struct StandaloneContext {
    /// Unique to this call.
    pub idempotency_key: String,
    /// The folder for a tool that runs code.
    pub workspace: PathBuf,
    /// Takes the tool's log.
    pub log: Box<Log>,
}

impl StandaloneTool {
    /// Compiles the tool's schema.
    ///
    /// # Errors
    ///
    /// If that schema is invalid.
    pub fn new(tool: Arc<dyn Tool>) -> Result<Self, InvalidSchema> {
        let toolbox = Toolbox::new(vec![(tool.spec().clone(), ToolAction::Tool(tool.clone()))])
            .map_err(|invalid| InvalidSchema(invalid.reason))?;
        Ok(Self { tool, toolbox: Arc::new(toolbox) })
    }

    /// Its name, purpose and parameters.
    pub fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    /// Checks the arguments as a run would, and calls it.
    pub async fn call(&self, arguments: &Value, context: StandaloneContext) -> ToolOutput {
        let arguments = match self.toolbox.validate(self.spec().name(), arguments) {
            Ok((_, arguments)) => arguments,
            Err(refusal) => return ToolOutput::error(refusal),
        };
        let StandaloneContext { idempotency_key, workspace, log } = context;
        let info = ToolCallInfo {
            caller: USER.into(),
            within: Arc::default(),
            team: None,
            user: None,
            idempotency_key,
            workspace,
            private_folder: None,
            is_from_code: false,
            tools_for_code: Arc::default(),
        };
        let host = Arc::new(NoRun { shared: Mutex::default(), secrets: Secrets::default(), log });
        let call = RoleCall::default();
        let context = ToolContext::new(info, call.refer_to::<dyn ToolHost>(host.clone()));
        catch_panic(self.tool.call(arguments, &context)).await.unwrap_or_else(ToolOutput::error)
    }
}

impl fmt::Debug for StandaloneTool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("StandaloneTool").field("spec", self.spec()).finish_non_exhaustive()
    }
}

impl fmt::Debug for StandaloneContext {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("StandaloneContext")
            .field("idempotency_key", &self.idempotency_key)
            .field("workspace", &self.workspace)
            .finish_non_exhaustive()
    }
}

/// The engine's side of a [`ToolContext`] outside a run. Its shared state lasts for the one call.
struct NoRun {
    shared: Mutex<State>,
    secrets: Secrets,
    log: Box<Log>,
}

#[async_trait]
impl ToolHost for NoRun {
    fn shared(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }

    fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    async fn log(&self, level: Level, text: &str) {
        (self.log)(level, text);
    }

    async fn call_from_code(&self, _: ToolCall) -> Result<ToolOutput, TurnError> {
        Ok(ToolOutput::error("There are no tools."))
    }
}
