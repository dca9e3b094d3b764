//! Answers what only a `.py` plugin can ask of the host, through the context of its role.

use std::sync::Arc;

use folkmoot_core::{
    role::{Context, Execution, Moment, Prompt, Selection, ToolContext, Turn, TurnError},
    types::{Level, Transcript},
};
use folkmoot_wasm::RecordedWasi;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ModuleSource, Modules, content::GuestContent};
use crate::sandbox::{CallError, Response};

/// The most neighbours that a plugin may import, and the most bytes of source in them.
const MODULE_LIMIT: usize = 1000;
const SOURCE_LIMIT: usize = 16 << 20;
/// The most lines of one call's output that go to the log.
const LOG_LIMIT: usize = 200;

/// One call of a plugin.
pub(crate) struct PluginCall<'a> {
    pub(super) role: Role,
    /// What the guest is to do.
    pub(crate) request: Value,
    /// Only agents and selectors have this.
    pub(crate) recorded: Option<Arc<RecordedWasi>>,
    neighbours: &'a dyn ModuleSource,
    /// The neighbours that the guest has been given.
    pub(super) modules: Modules,
    steps_left: u32,
    lines_logged: usize,
    /// The JSON that the guest has sent back, if it got that far.
    pub(super) result: Option<Vec<u8>>,
}

/// The role that a plugin plays in one call, which decides what it may ask of the run.
pub(super) enum Role {
    /// The plugin is describing itself as it is loaded, so there is no run.
    Loading,
    Tool(ToolContext),
    Selector(Selection),
    Agent(Turn),
    Hook(Moment),
}

#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub(crate) enum PluginOperation {
    /// Delivers the call's result, which follows the header.
    Result,
    /// Asks for a module that is beside the plugin.
    Module {
        name: String,
    },
    MessageCount,
    Message {
        index: usize,
    },
    GetState {
        key: String,
    },
    SetState {
        key: String,
        value: Value,
    },
    GetShared {
        key: String,
    },
    SetShared {
        key: String,
        value: Value,
    },
    Explain {
        reason: String,
    },
    Log {
        level: Level,
        text: String,
    },
    Ask {
        prompt: Prompt,
        /// These follow the prompt, whose own messages cannot have images.
        messages: Vec<(String, GuestContent)>,
    },
    CallTool {
        name: String,
        arguments: Value,
    },
}

impl PluginOperation {
    /// Whether it calls a model or a tool.
    pub(crate) fn is_step(&self) -> bool {
        matches!(self, Self::Ask { .. } | Self::CallTool { .. })
    }
}

impl<'a> PluginCall<'a> {
    pub(super) fn new(
        mut role: Role,
        request: Value,
        neighbours: &'a dyn ModuleSource,
        steps_left: u32,
    ) -> Self {
        let recorded = role.chat().ok().map(|chat| RecordedWasi::new(chat));
        Self {
            role,
            request,
            recorded,
            neighbours,
            modules: Modules::new(),
            steps_left,
            lines_logged: 0,
            result: None,
        }
    }

    /// Whether it is a call of the plugin's agent, selector or hook.
    pub(crate) fn is_role(&self) -> bool {
        !matches!(self.role, Role::Loading | Role::Tool(_))
    }

    pub(crate) async fn handle(
        &mut self,
        operation: PluginOperation,
        body: Vec<u8>,
    ) -> Result<Response, CallError> {
        if operation.is_step() {
            self.begin_step().await?;
        }
        let role = &mut self.role;
        let value = match operation {
            PluginOperation::Result => {
                self.result = Some(body);
                Value::Null
            }
            PluginOperation::Module { name } => self.find_module(name)?,
            PluginOperation::MessageCount => role.transcript()?.len().into(),
            PluginOperation::Message { index } => {
                let transcript = role.transcript()?;
                let message = transcript.get(index).ok_or(CallError::raise("no such message"))?;
                let content = message.content();
                json!([message.source(), content.text(), message.turn(), content.images()])
            }
            PluginOperation::GetState { key } => role.chat()?.state(&key).into(),
            PluginOperation::SetState { key, value } => role.chat()?.set_state(&key, value)?.into(),
            PluginOperation::GetShared { key } => match role {
                Role::Tool(tool) => tool.shared(&key).into(),
                _ => role.chat()?.shared(&key).into(),
            },
            PluginOperation::SetShared { key, value } => match role {
                Role::Tool(tool) => tool.set_shared(&key, value)?.into(),
                _ => role.chat()?.set_shared(&key, value)?.into(),
            },
            PluginOperation::Explain { reason } => match role {
                Role::Selector(selection) => {
                    selection.explain(&reason);
                    Value::Null
                }
                _ => return Err(CallError::raise("only a selector explains its choice")),
            },
            PluginOperation::Log { level, text } => {
                if self.lines_logged < LOG_LIMIT {
                    self.lines_logged += 1;
                    role.log(level, &text).await;
                }
                Value::Null
            }
            PluginOperation::Ask { prompt, messages } => role.ask(prompt, messages).await?.into(),
            PluginOperation::CallTool { name, arguments } => {
                role.call_tool(&name, arguments).await?.into()
            }
        };
        Ok(json!({ "value": value }).into())
    }

    /// Sends what the guest has printed to the run's log.
    pub(super) async fn log_output(&self, execution: &Execution, has_failed: bool) {
        // After a failure, stderr is already the call's result.
        let stderr = if has_failed { "" } else { &execution.stderr };
        let mut lines = Vec::new();
        lines.extend(execution.stdout.lines().map(|line| (Level::Info, line)));
        lines.extend(stderr.lines().map(|line| (Level::Warn, line)));
        lines.truncate(LOG_LIMIT - self.lines_logged);
        for (level, line) in lines {
            self.role.log(level, line).await;
        }
    }

    async fn begin_step(&mut self) -> Result<(), CallError> {
        let Some(recorded) = &self.recorded else { return Err(Role::no_chat()) };
        let Some(steps_left) = self.steps_left.checked_sub(1) else {
            let reason = "the plugin reached its limit of model and tool calls (`max_calls`)";
            return Err(CallError::Stop(TurnError::failed(reason)));
        };
        self.steps_left = steps_left;
        recorded.end_section().await.map_err(CallError::Stop)
    }

    fn find_module(&mut self, name: String) -> Result<Value, CallError> {
        let Some(module) = self.neighbours.find(&name).map_err(CallError::Raise)? else {
            return Ok(Value::Null);
        };
        let size: usize = self.modules.values().map(|known| known.source.len()).sum();
        if self.modules.len() == MODULE_LIMIT || size + module.source.len() > SOURCE_LIMIT {
            let limit = "a plugin may import 1,000 modules from beside it, of 16 MiB in all";
            return Err(CallError::raise(limit));
        }
        let value = json!(module);
        self.modules.insert(name, module);
        Ok(value)
    }
}

impl Role {
    /// The context that agents and selectors have in common.
    fn chat(&mut self) -> Result<&mut Context, CallError> {
        match self {
            Self::Selector(selection) => Ok(selection.context_mut()),
            Self::Agent(turn) => Ok(turn.context_mut()),
            Self::Loading | Self::Tool(_) | Self::Hook(_) => Err(Self::no_chat()),
        }
    }

    fn no_chat() -> CallError {
        CallError::raise("a hook has no state, and neither has a file while it is imported")
    }

    fn transcript(&mut self) -> Result<Transcript, CallError> {
        match self {
            Self::Hook(moment) => Ok(moment.transcript()),
            _ => Ok(self.chat()?.transcript()),
        }
    }

    async fn log(&self, level: Level, text: &str) {
        match self {
            Self::Loading => {}
            Self::Tool(tool) => tool.log(level, text).await,
            Self::Selector(selection) => selection.context().log(level, text).await,
            Self::Agent(turn) => turn.context().log(level, text).await,
            Self::Hook(moment) => moment.log(level, text).await,
        }
    }

    async fn ask(
        &mut self,
        prompt: Prompt,
        messages: Vec<(String, GuestContent)>,
    ) -> Result<String, CallError> {
        let mut request = prompt.to_request(&self.transcript()?);
        for (role, content) in messages {
            let content = content.check().map_err(CallError::Raise)?;
            request = if role == "user" {
                request.with_user(content)
            } else {
                request.with_assistant(content)
            };
        }
        let reply = match self {
            Self::Selector(selection) => selection.ask(request).await?,
            Self::Agent(turn) => turn.ask(request).await?,
            _ => return Err(Self::no_chat()),
        };
        Ok(reply.text().into())
    }

    async fn call_tool(&mut self, name: &str, arguments: Value) -> Result<String, CallError> {
        let Self::Agent(turn) = self else {
            return Err(CallError::raise("only an agent has tools"));
        };
        let output = turn.call_tool(name, arguments).await.map_err(CallError::Stop)?;
        if output.is_error {
            return Err(CallError::raise(output.content));
        }
        Ok(output.content.text().into())
    }
}

impl From<TurnError> for CallError {
    fn from(error: TurnError) -> Self {
        match error {
            TurnError::Failed(reason) => Self::Raise(reason),
            fatal => Self::Stop(fatal),
        }
    }
}
