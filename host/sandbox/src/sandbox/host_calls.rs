//! Answers what a job asks of the host: its input, a tool call, HTTP or a package.
//!
//! A script can send anything, so nothing in a request is trusted.

use std::sync::Arc;

use folkmoot_core::{
    role::{Execution, ExecutionRequest, ToolContext, TurnError},
    types::{Level, ToolSpec},
};
use folkmoot_wasm::memory::MemoryAccount;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Sandbox, ScriptPlan,
    http::{Exchanges, RequestHead},
    install::Installs,
};
use crate::{
    plugin::{PluginCall, PluginOperation},
    process::{HostCall, HostCalls, add_note},
};

/// Answers the calls of one job.
pub(super) struct HostCallHandler<'a, 'b> {
    sandbox: &'a Sandbox,
    request: &'a ExecutionRequest,
    /// This is `None` for an ordinary script.
    plugin: Option<&'a mut PluginCall<'b>>,
    keeps_variables: bool,
    tool_calls: u32,
    exchanges: Exchanges,
    installs: Installs,
}

/// The header of a request.
#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    /// Asks for the script's source, arguments, environment and tools.
    Input,
    Tool {
        name: String,
        arguments: Value,
    },
    /// Starts an HTTP request, whose body follows the header.
    Send(RequestHead),
    /// Waits for the next part of any of these requests' responses.
    Receive {
        ids: Vec<u64>,
        seconds: Option<f64>,
    },
    /// Gives up a request, and the rest of its response.
    Close {
        id: u64,
    },
    Install {
        requirements: Vec<String>,
    },
    /// Asks for the folders of the packages that have been installed.
    Installed,
    Plugin {
        call: PluginOperation,
    },
}

pub(crate) struct Response {
    header: Value,
    body: Vec<u8>,
}

pub(crate) enum CallError {
    /// The script receives this message, and raises it as an exception that it can catch.
    Raise(String),
    /// The run has ended, or the call that started the script has. The script must not continue.
    Stop(TurnError),
}

impl<'a, 'b> HostCallHandler<'a, 'b> {
    pub(super) fn new(
        sandbox: &'a Sandbox,
        request: &'a ExecutionRequest,
        plugin: Option<&'a mut PluginCall<'b>>,
        installs: Installs,
        plan: &ScriptPlan,
    ) -> Self {
        Self {
            sandbox,
            request,
            plugin,
            keeps_variables: plan.variables.is_some(),
            tool_calls: 0,
            exchanges: Exchanges::new(Arc::clone(&sandbox.0.network), plan.recorded.clone()),
            installs,
        }
    }

    /// Answers calls until the script ends.
    ///
    /// If the script must not continue, this returns the error instead of answering. That drops
    /// `calls`, which stops the script before it runs any more of its code.
    pub(super) async fn handle_all(
        &mut self,
        mut calls: HostCalls,
        account: &MemoryAccount,
    ) -> Result<(), TurnError> {
        while let Some(HostCall { header, body, reply }) = calls.next().await {
            let result = match serde_json::from_slice(&header) {
                // An agent's wait for its model or its tools is not its own time.
                Ok(Operation::Plugin { call }) if call.is_step() => {
                    let step = self.handle(Operation::Plugin { call }, body);
                    calls.while_paused(|| account.now(), step).await
                }
                Ok(operation) => self.handle(operation, body).await,
                Err(error) => Err(CallError::raise(error)),
            };
            _ = reply.send(match result {
                Ok(Response { header, body }) => (header, body),
                Err(CallError::Raise(message)) => (json!({ "error": message }), Vec::new()),
                Err(CallError::Stop(error)) => return Err(error),
            });
        }
        Ok(())
    }

    /// Says that a request was denied, if the script has not. Many catch the error and go on.
    pub(super) fn note_denial(&self, execution: &mut Execution) {
        let Some(denial) = &self.exchanges.last_denial else { return };
        if !execution.stdout.contains(denial) && !execution.stderr.contains(denial) {
            add_note(&mut execution.stderr, denial);
        }
    }

    async fn handle(&mut self, operation: Operation, body: Vec<u8>) -> Result<Response, CallError> {
        match operation {
            Operation::Input => {
                Ok(Response { header: self.input(), body: self.request.code.clone().into() })
            }
            Operation::Tool { name, arguments } => self.call_tool(&name, arguments).await,
            Operation::Send(head) => {
                let id = self.exchanges.send(&head, &body).await.map_err(CallError::raise)?;
                Ok(json!({ "id": id }).into())
            }
            Operation::Receive { ids, seconds } => {
                let Some((id, mut event)) = self.exchanges.receive(&ids, seconds).await else {
                    return Ok(json!({}).into());
                };
                let body = event.take_data();
                Ok(Response { header: json!({ "id": id, "event": event }), body })
            }
            Operation::Close { id } => {
                self.exchanges.close(id);
                Ok(json!({}).into())
            }
            Operation::Install { requirements } => self.install(&requirements).await,
            Operation::Installed => Ok(json!({ "folders": self.installs.folders }).into()),
            Operation::Plugin { call } => match &mut self.plugin {
                Some(plugin) => plugin.handle(call, body).await,
                None => Err(CallError::raise("only a plugin can do that")),
            },
        }
    }

    /// The context through which an ordinary script calls its member's tools. A plugin has none,
    /// because its grants do not include those tools.
    fn script_context(&self) -> Option<&'a ToolContext> {
        if self.plugin.is_none() { self.request.context.as_ref() } else { None }
    }

    fn input(&self) -> Value {
        let tools = self.script_context().map(ToolContext::tools_for_code).unwrap_or_default();
        let tools: Value = tools.iter().map(describe_tool).collect();
        let settings = self.sandbox.settings();
        json!({
            "language": self.request.language,
            "argv": self.request.argv,
            "env": settings.grants.env,
            "settings": settings.grants.settings,
            "tools": tools,
            "installed": self.installs.folders,
            "can_install": !settings.install.is_empty(),
            "plugin_request": self.plugin.as_ref().map(|call| &call.request),
            "is_cell": self.script_context().is_some(),
            "keeps_variables": self.keeps_variables,
        })
    }

    async fn install(&mut self, requirements: &[String]) -> Result<Response, CallError> {
        let installed = self.installs.add(self.sandbox, requirements).await;
        let installed = installed.map_err(|error| CallError::Raise(format!("{error:#}")))?;
        if let Some(context) = self.script_context() {
            let pins =
                installed.versions.iter().map(|(name, version)| format!(" {name}=={version}"));
            context.log(Level::Info, &format!("installed{}", String::from_iter(pins))).await;
        }
        Ok(json!(installed).into())
    }

    async fn call_tool(&mut self, name: &str, arguments: Value) -> Result<Response, CallError> {
        let context =
            self.script_context().ok_or_else(|| CallError::raise("there are no tools"))?;
        let limit = self.sandbox.settings().max_tool_calls;
        if self.tool_calls >= limit {
            return Err(CallError::Raise(format!(
                "a script may call tools {limit} times (`max_tool_calls` under [code])"
            )));
        }
        self.tool_calls += 1;
        let output = context.call_from_code(name, arguments).await.map_err(CallError::Stop)?;
        if output.is_error {
            return Err(CallError::raise(output.content));
        }
        Ok(Response { header: json!({}), body: output.content.text().into() })
    }
}

/// Returns what `guest/_sandbox/tools.py` needs to make a Python function of a tool.
fn describe_tool(tool: &ToolSpec) -> Value {
    let schema = tool.parameters();
    let parameters: Vec<_> = match schema["properties"].as_object() {
        Some(properties) => properties.keys().collect(),
        None => Vec::new(),
    };
    let allows_extra_arguments = parameters.is_empty()
        || schema.get("additionalProperties").is_some_and(|rule| *rule != false);
    json!({
        "name": tool.name(),
        "description": tool.description(),
        "parameters": parameters,
        "allows_extra_arguments": allows_extra_arguments,
    })
}

impl From<Value> for Response {
    fn from(header: Value) -> Self {
        Self { header, body: Vec::new() }
    }
}

impl CallError {
    pub(crate) fn raise(message: impl ToString) -> Self {
        Self::Raise(message.to_string())
    }
}
