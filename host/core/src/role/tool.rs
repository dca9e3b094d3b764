//! The tool role, and what a tool can know of the call that it answers.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use auto_impl::auto_impl;
use parking_lot::MutexGuard;
use serde_json::Value;

use super::{HostRef, TurnError};
use crate::types::{
    Answer, Changes, Level, QuestionKind, State, TeamPath, ToolCall, ToolOutput, ToolSpec,
    secrets::Secrets,
};

/// Something that a member can call. The calls of one reply run in parallel, unless they
/// [use the workspace](Tool::uses_workspace).
///
/// [`FnTool`](crate::builtin::FnTool) makes one from a closure. Implement the trait if you need the
/// [`ToolContext`].
///
/// ```
/// # use async_trait::async_trait;
/// # use folkmoot_core::{role::*, types::*};
/// struct WhoAmI(ToolSpec);
///
/// #[async_trait]
/// impl Tool for WhoAmI {
///     fn spec(&self) -> &ToolSpec {
///         &self.0
///     }
///
///     async fn call(&self, _arguments: serde_json::Value, context: &ToolContext) -> ToolOutput {
///         match context.user() {
///             Some(user) => ToolOutput::ok(user),
///             None => ToolOutput::error("This run has no user."),
///         }
///     }
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Tool: Send + Sync {
    /// Its name, purpose and parameters.
    fn spec(&self) -> &ToolSpec;

    /// Runs it. The arguments are an object that has passed the schema.
    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput;

    /// Text for the system prompt of each member that has it. Tools that belong together may give
    /// the same text, which is then added once.
    fn instructions(&self) -> Option<&str> {
        None
    }

    /// Whether it runs code. Code cannot call such a tool.
    fn runs_code(&self) -> bool {
        false
    }

    /// Whether it reads and changes the run's workspace. A task's attachments are then put there,
    /// and the calls of such tools in one reply run in order, since each builds on those before it.
    fn uses_workspace(&self) -> bool {
        self.runs_code()
    }

    /// Whether it may leave files in the run's workspace. A run has one only if some tool does.
    fn writes_files(&self) -> bool {
        self.uses_workspace()
    }

    /// Whether a call may be made again when a run is resumed, if it began and never finished.
    fn is_repeatable(&self) -> bool {
        false
    }
}

/// What a tool knows of the call that it answers.
///
/// It can be cloned and sent to another task. Once the tool has returned, it has no shared state
/// and refuses changes.
#[derive(Clone)]
pub struct ToolContext {
    call: Arc<ToolCallInfo>,
    host: HostRef<dyn ToolHost>,
}

/// What does not change during a tool call.
pub(crate) struct ToolCallInfo {
    pub(crate) caller: Arc<str>,
    pub(crate) within: TeamPath,
    pub(crate) run: Option<String>,
    pub(crate) team: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) session: Option<String>,
    pub(crate) idempotency_key: String,
    pub(crate) workspace: PathBuf,
    pub(crate) private_folder: Option<PathBuf>,
    pub(crate) is_from_code: bool,
    pub(crate) tools_for_code: Arc<[ToolSpec]>,
}

/// What a tool asks a person.
pub(crate) struct ToolQuestion {
    pub(crate) kind: QuestionKind,
    /// How long the call waits, unless it can pause.
    pub(crate) time_limit: Duration,
    pub(crate) may_pause: bool,
}

/// What the engine does for a [`ToolContext`].
#[async_trait]
pub(crate) trait ToolHost: Send + Sync {
    fn shared(&self) -> MutexGuard<'_, State>;
    fn secrets(&self) -> &Secrets;
    fn long_result(&self, id: Option<&str>) -> Option<Arc<str>>;
    async fn log(&self, level: Level, text: &str);
    async fn ask(&self, question: ToolQuestion) -> Result<Answer, TurnError>;
    async fn call_from_code(&self, call: ToolCall) -> Result<ToolOutput, TurnError>;
}

impl ToolContext {
    pub(crate) fn new(call: ToolCallInfo, host: HostRef<dyn ToolHost>) -> Self {
        Self { call: Arc::new(call), host }
    }

    /// The member that calls, or `user` outside a run.
    pub fn caller(&self) -> &str {
        &self.call.caller
    }

    /// The members and subagents that lead to the caller's team. It is empty for the run's own.
    pub fn within(&self) -> &[String] {
        &self.call.within
    }

    /// The id of the run, or `None` outside one.
    pub fn run_id(&self) -> Option<&str> {
        self.call.run.as_deref()
    }

    /// The name of the run's outermost team.
    pub fn team(&self) -> Option<&str> {
        self.call.team.as_deref()
    }

    /// The run's user, if it has one.
    pub fn user(&self) -> Option<&str> {
        self.call.user.as_deref()
    }

    /// The id of the run's session, if it has one. Two users may choose the same id.
    pub fn session(&self) -> Option<&str> {
        self.call.session.as_deref()
    }

    /// Unique to this call of this run, and the same if the call is made again.
    pub fn idempotency_key(&self) -> String {
        self.call.idempotency_key.clone()
    }

    /// The run's folder. It may not exist yet.
    pub fn workspace(&self) -> &Path {
        &self.call.workspace
    }

    /// A folder for what a tool keeps from call to call, such as a script's variables. It may not
    /// exist yet, and outside a run there may be none.
    ///
    /// It lasts as long as the run's session, and sandboxed code cannot see it. If the tool
    /// [writes files](Tool::writes_files), it goes to other machines together with the workspace.
    pub fn private_folder(&self) -> Option<&Path> {
        self.call.private_folder.as_deref()
    }

    /// A value of the state that the whole run shares.
    pub fn shared(&self, key: &str) -> Option<Value> {
        self.host.get().ok()?.shared().get(key).cloned()
    }

    /// A copy of the whole shared state.
    pub fn all_shared(&self) -> Changes {
        self.host.get().map(|host| host.shared().values()).unwrap_or_default()
    }

    /// Sets a value of the shared state; null removes it. It is stored with the call's result, and
    /// dropped if the call fails.
    ///
    /// # Errors
    ///
    /// If the state would pass 1 MiB, the value is nested more than 64 deep, or the call is over.
    pub fn set_shared(&self, key: &str, value: Value) -> Result<(), TurnError> {
        let host = self.host.get()?;
        Ok(host.shared().set(key, value, host.secrets())?)
    }

    /// The whole text of one of the caller's results that were cut short, by default the latest.
    pub(crate) fn long_result(&self, id: Option<&str>) -> Option<Arc<str>> {
        self.host.get().ok()?.long_result(id)
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        if let Ok(host) = self.host.get() {
            host.log(level, text).await;
        }
    }

    /// Asks the run's person, while the call goes on. The answer is a denial if there is nobody to
    /// ask, or nobody answers within the limit.
    ///
    /// # Errors
    ///
    /// If the run must stop, or this call is over.
    pub async fn ask(&self, kind: QuestionKind, time_limit: Duration) -> Result<Answer, TurnError> {
        let question = ToolQuestion { kind, time_limit, may_pause: false };
        self.host.step(|host| async move { host.ask(question).await }).await
    }

    /// As [`ask`](Self::ask), for a tool that has done nothing yet. If the question is left for
    /// later, the run stops to wait. When it is resumed, the tool is called again from its start,
    /// and the same question then gets the stored answer.
    ///
    /// The limit applies only to a call that cannot pause, such as one from code.
    ///
    /// # Errors
    ///
    /// If the run must stop, or this call is over.
    pub async fn ask_or_pause(
        &self,
        kind: QuestionKind,
        time_limit: Duration,
    ) -> Result<Answer, TurnError> {
        let question = ToolQuestion { kind, time_limit, may_pause: true };
        self.host.step(|host| async move { host.ask(question).await }).await
    }

    /// Whether running code makes this call. An executor must not make it wait for that code's slot.
    pub fn is_from_code(&self) -> bool {
        self.call.is_from_code
    }

    /// The member's tools that its code may call. Code cannot pause, so none of them needs approval.
    pub fn tools_for_code(&self) -> &[ToolSpec] {
        &self.call.tools_for_code
    }

    /// Calls one of those tools on behalf of code. Such calls run one at a time, in order.
    ///
    /// # Errors
    ///
    /// If the run must stop, or this call is over. The other tool's own failure is in the output.
    pub fn call_from_code(
        &self,
        name: &str,
        arguments: Value,
    ) -> impl Future<Output = Result<ToolOutput, TurnError>> + Send + use<> {
        let call = ToolCall::new(name, arguments);
        self.host.step(|host| async move { host.call_from_code(call).await })
    }
}

impl fmt::Debug for ToolContext {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ToolContext")
            .field("caller", &self.call.caller)
            .field("idempotency_key", &self.call.idempotency_key)
            .finish_non_exhaustive()
    }
}
