//! Answers what a script asks of the host: its input, a tool call, the shared state or a URL.
//!
//! A script can send anything, so nothing in a request is trusted.

use std::time::Duration;

use folkmoot_core::{
    role::{ExecutionRequest, ToolContext, TurnError},
    types::ToolSpec,
};
use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::SandboxInner;
use crate::interpreter::HostCall;

/// Answers the calls of one script.
pub(super) struct HostCallHandler<'a> {
    sandbox: &'a SandboxInner,
    request: &'a ExecutionRequest,
    tool_calls: u32,
    /// What a `.py` plugin is to do. This is `None` for an ordinary script.
    plugin_request: Option<Value>,
    pub(super) plugin_result: Option<Vec<u8>>,
}

/// The header of a request.
#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    /// Asks for the script's source, arguments, environment and tools.
    Input,
    /// Delivers a `.py` plugin's result.
    Result,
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
    Fetch(Fetch),
}

#[derive(Deserialize)]
struct Fetch {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    #[serde(rename = "seconds")]
    timeout_seconds: Option<f64>,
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
        plugin_request: Option<Value>,
    ) -> Self {
        Self { sandbox, request, tool_calls: 0, plugin_request, plugin_result: None }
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
            Operation::Tool { name, arguments } => self.call_tool(&name, arguments).await,
            Operation::GetShared { key } => {
                let value = self.plugin_context()?.shared(&key);
                Ok(Response::with_header(json!({ "value": value })))
            }
            Operation::SetShared { key, value } => {
                self.plugin_context()?.set_shared(&key, value).map_err(CallError::raise)?;
                Ok(Response::with_header(json!({})))
            }
            Operation::Fetch(fetch) => self.fetch(&fetch, body).await,
        }
    }

    /// The context through which an ordinary script calls its member's tools. A plugin has none,
    /// because its grants do not include those tools.
    fn script_context(&self) -> Option<&'a ToolContext> {
        if self.plugin_request.is_none() { self.request.context.as_ref() } else { None }
    }

    /// The context through which a plugin uses the shared state. An ordinary script can reach that
    /// state only through its member's tools.
    fn plugin_context(&self) -> Result<&'a ToolContext, CallError> {
        match &self.request.context {
            Some(context) if self.plugin_request.is_some() => Ok(context),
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
            "plugin_request": self.plugin_request,
        })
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

    async fn fetch(&self, fetch: &Fetch, body: &[u8]) -> Result<Response, CallError> {
        let request = fetch.to_request(body).map_err(CallError::raise)?;
        let response = tokio::time::timeout(fetch.timeout(), self.sandbox.network.fetch(request))
            .await
            .map_err(|_| CallError::raise("timed out"))?
            .map_err(CallError::raise)?;
        let headers: Value = response
            .headers()
            .iter()
            .map(|(name, value)| json!([name.as_str(), String::from_utf8_lossy(value.as_bytes())]))
            .collect();
        let header = json!({ "status": response.status().as_u16(), "headers": headers });
        Ok(Response { header, body: response.into_body() })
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

impl Fetch {
    fn to_request(&self, body: &[u8]) -> wasmtime::Result<reqwest::Request> {
        let mut request = reqwest::Request::new(self.method.parse()?, self.url.parse()?);
        for (name, value) in &self.headers {
            request
                .headers_mut()
                .append(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        if !body.is_empty() {
            *request.body_mut() = Some(body.to_vec().into());
        }
        Ok(request)
    }

    /// Without a valid timeout of its own, a request is bounded by the script's time limit.
    fn timeout(&self) -> Duration {
        let timeout =
            self.timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        timeout.unwrap_or(Duration::MAX)
    }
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
