//! Calls a tool, or runs code, outside any run.

use std::{
    fmt,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::question::NO_ANSWER;
use crate::{
    role::{
        RoleCall, Tool, ToolCallInfo, ToolContext, ToolHost, ToolQuestion, TurnError, catch_panic,
    },
    team::{ToolAction, Toolbox},
    types::{Answer, Level, State, ToolCall, ToolOutput, ToolSpec, USER, secrets::Secrets},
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
#[derive(Clone)]
pub struct StandaloneContext {
    /// Unique to this call.
    pub idempotency_key: String,
    /// The folder for a tool that runs code.
    pub workspace: PathBuf,
    /// See [`ToolContext::private_folder`].
    pub private_folder: Option<PathBuf>,
    /// The tools that code may call.
    pub tools_for_code: Vec<StandaloneTool>,
    /// Takes the tool's log.
    pub log: Arc<Log>,
}

impl StandaloneContext {
    /// Does some work with a [`ToolContext`], which closes when the work is done.
    pub async fn enter<Work: Future>(self, work: impl FnOnce(ToolContext) -> Work) -> Work::Output {
        let info = ToolCallInfo {
            caller: USER.into(),
            within: Arc::default(),
            run: None,
            team: None,
            user: None,
            session: None,
            idempotency_key: self.idempotency_key.clone(),
            workspace: self.workspace.clone(),
            private_folder: self.private_folder.clone(),
            is_from_code: false,
            tools_for_code: self.tools_for_code.iter().map(|tool| tool.spec().clone()).collect(),
        };
        let host = Arc::new(NoRun {
            context: self,
            shared: Mutex::default(),
            secrets: Secrets::default(),
            calls: AtomicU32::new(0),
        });
        let call = RoleCall::default();
        work(ToolContext::new(info, call.refer_to::<dyn ToolHost>(host.clone()))).await
    }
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
        let call = |context| async move { self.tool.call(arguments, &context).await };
        catch_panic(context.enter(call)).await.unwrap_or_else(ToolOutput::error)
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
    context: StandaloneContext,
    shared: Mutex<State>,
    secrets: Secrets,
    /// How many calls its code has made.
    calls: AtomicU32,
}

#[async_trait]
impl ToolHost for NoRun {
    fn shared(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }

    fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    fn long_result(&self, _id: Option<&str>) -> Option<Arc<str>> {
        None
    }

    async fn log(&self, level: Level, text: &str) {
        (self.context.log)(level, text);
    }

    async fn ask(&self, _question: ToolQuestion) -> Result<Answer, TurnError> {
        Ok(Answer::Deny(NO_ANSWER.into()))
    }

    async fn call_from_code(&self, call: ToolCall) -> Result<ToolOutput, TurnError> {
        let mut tools = self.context.tools_for_code.iter();
        let Some(tool) = tools.find(|tool| tool.spec().name() == call.name) else {
            return Ok(ToolOutput::error(format!("There is no tool `{}`.", call.name)));
        };
        let number = self.calls.fetch_add(1, Ordering::Relaxed);
        let context = StandaloneContext {
            idempotency_key: format!("{}-{number}", self.context.idempotency_key),
            tools_for_code: Vec::new(),
            ..self.context.clone()
        };
        Ok(tool.call(&call.arguments, context).await)
    }
}
