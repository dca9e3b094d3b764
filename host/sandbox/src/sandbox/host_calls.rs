//! Answers what a script asks of the host: its input, a tool call, the shared state or HTTP.
//!
//! A script can send anything, so nothing in a request is trusted.

use std::sync::Arc;

use folkmoot_core::{
    role::{ExecutionRequest, ToolContext, TurnError},
    types::ToolSpec,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    PluginCall, SandboxInner,
    http::{Exchanges, RequestHead},
};
use crate::{functions::Modules, interpreter::HostCall};

/// The most neighbours that a `.py` plugin may import, and the most bytes of source in them.
const MODULE_LIMIT: usize = 1000;
const SOURCE_LIMIT: usize = 16 << 20;

/// Answers the calls of one script.
pub(super) struct HostCallHandler<'a> {
    sandbox: &'a SandboxInner,
    request: &'a ExecutionRequest,
    tool_calls: u32,
    exchanges: Exchanges,
    /// What a `.py` plugin is to do. This is `None` for an ordinary script.
    plugin_call: Option<PluginCall<'a>>,
    pub(super) plugin_result: Option<Vec<u8>>,
    /// The neighbours that the plugin has been given.
    pub(super) modules: Modules,
}

/// The header of a request.
#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    /// Asks for the script's source, arguments, environment and tools.
    Input,
    /// Delivers a `.py` plugin's result.
    Result,
    /// Asks for a module that is beside a `.py` plugin.
    Module {
        name: String,
    },
    Tool {
        name: String,
        arguments: Value,
    },
    GetShared {
        key: String,
    },
    SetShared {
        key: String,
        value: Value,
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
}

struct Response {
    header: Value,
    body: Vec<u8>,
}

enum CallError {
    /// The script receives this message, and raises it as an exception that it can catch.
    Raise(String),
    /// The run has ended, or the tool call that started the script has. The script must not
    /// continue.
    Stop(TurnError),
}

impl<'a> HostCallHandler<'a> {
    pub(super) fn new(
        sandbox: &'a SandboxInner,
        request: &'a ExecutionRequest,
        plugin_call: Option<PluginCall<'a>>,
    ) -> Self {
        let exchanges = Exchanges::new(Arc::clone(&sandbox.network));
        Self {
            sandbox,
            request,
            tool_calls: 0,
            exchanges,
            plugin_call,
            plugin_result: None,
            modules: Modules::new(),
        }
    }

    /// Answers calls until the script ends.
    ///
    /// If the script must not continue, this returns the error instead of answering. That drops
    /// `calls`, which stops the script before it runs any more of its code.
    pub(super) async fn handle_all(
        &mut self,
        mut calls: mpsc::Receiver<HostCall>,
    ) -> Result<(), TurnError> {
        while let Some(HostCall { request, reply }) = calls.recv().await {
            let Response { header, body } = match self.handle(&request).await {
                Ok(response) => response,
                Err(CallError::Raise(message)) => {
                    Response::with_header(json!({ "error": message }))
                }
                Err(CallError::Stop(error)) => return Err(error),
            };
            _ = reply.send([format!("{header}\n").into_bytes(), body].concat());
        }
        Ok(())
    }

    async fn handle(&mut self, request: &[u8]) -> Result<Response, CallError> {
        let mut parts = request.splitn(2, |byte| *byte == b'\n');
        let header = parts.next().unwrap_or_default();
        let body = parts.next().unwrap_or_default();
        match serde_json::from_slice(header).map_err(CallError::raise)? {
            Operation::Input => {
                Ok(Response { header: self.input(), body: self.request.code.clone().into() })
            }
            Operation::Result => {
                self.plugin_result = Some(body.into());
                Ok(Response::with_header(json!({})))
            }
            Operation::Module { name } => self.find_module(name),
            Operation::Tool { name, arguments } => self.call_tool(&name, arguments).await,
            Operation::GetShared { key } => {
                let value = self.plugin_context()?.shared(&key);
                Ok(Response::with_header(json!({ "value": value })))
            }
            Operation::SetShared { key, value } => {
                self.plugin_context()?.set_shared(&key, value).map_err(CallError::raise)?;
                Ok(Response::with_header(json!({})))
            }
            Operation::Send(head) => {
                let id = self.exchanges.send(&head, body).map_err(CallError::raise)?;
                Ok(Response::with_header(json!({ "id": id })))
            }
            Operation::Receive { ids, seconds } => {
                let Some((id, mut event)) = self.exchanges.receive(&ids, seconds).await else {
                    return Ok(Response::with_header(json!({})));
                };
                let body = event.take_data();
                Ok(Response { header: json!({ "id": id, "event": event }), body })
            }
            Operation::Close { id } => {
                self.exchanges.close(id);
                Ok(Response::with_header(json!({})))
            }
        }
    }

    /// The context through which an ordinary script calls its member's tools. A plugin has none,
    /// because its grants do not include those tools.
    fn script_context(&self) -> Option<&'a ToolContext> {
        if self.plugin_call.is_none() { self.request.context.as_ref() } else { None }
    }

    /// The context through which a plugin uses the shared state. An ordinary script can reach that
    /// state only through its member's tools.
    fn plugin_context(&self) -> Result<&'a ToolContext, CallError> {
        match &self.request.context {
            Some(context) if self.plugin_call.is_some() => Ok(context),
            _ => Err(CallError::raise("only a plugin's function has the shared state")),
        }
    }

    fn input(&self) -> Value {
        let tools = self.script_context().map(ToolContext::tools_for_code).unwrap_or_default();
        let tools: Value = tools.iter().map(describe_tool).collect();
        let grants = &self.sandbox.settings.grants;
        json!({
            "argv": self.request.argv,
            "env": grants.env,
            "settings": grants.settings,
            "tools": tools,
            "plugin_request": self.plugin_call.as_ref().map(|call| &call.request),
            "is_cell": self.script_context().is_some(),
        })
    }

    fn find_module(&mut self, name: String) -> Result<Response, CallError> {
        let call =
            self.plugin_call.as_ref().ok_or_else(|| CallError::raise("this is no plugin"))?;
        let module = call.neighbours.find(&name).map_err(CallError::Raise)?;
        let response = Response::with_header(json!({ "module": module }));
        if let Some(module) = module {
            let size: usize = self.modules.values().map(|known| known.source.len()).sum();
            if self.modules.len() == MODULE_LIMIT || size + module.source.len() > SOURCE_LIMIT {
                let limit = "a plugin may import 1,000 modules from beside it, of 16 MiB in all";
                return Err(CallError::raise(limit));
            }
            self.modules.insert(name, module);
        }
        Ok(response)
    }

    async fn call_tool(&mut self, name: &str, arguments: Value) -> Result<Response, CallError> {
        let context =
            self.script_context().ok_or_else(|| CallError::raise("there are no tools"))?;
        let limit = self.sandbox.settings.max_tool_calls;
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

impl Response {
    fn with_header(header: Value) -> Self {
        Self { header, body: Vec::new() }
    }
}

impl CallError {
    fn raise(message: impl ToString) -> Self {
        Self::Raise(message.to_string())
    }
}
