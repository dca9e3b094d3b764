//! What a script may ask of the host: its job, a tool call, or a URL. `guest/_sandbox/host_channel.py` is
//! the other side. A frame is a line of JSON, then any bytes.

use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use wasmtime::{Caller, Extern, Linker, Result, bail, ensure, error::Context as _};

use super::{Ready, machine::Machine};
use crate::network;
use folkmoot_core::role::ExecutionRequest;

/// The most bytes in a frame from a script.
const REQUEST_LIMIT: u32 = 16 << 20;

type Knock = (Vec<u8>, oneshot::Sender<Vec<u8>>);
pub(super) type Door = mpsc::Sender<Knock>;

pub(super) fn add_to_linker(linker: &mut Linker<Machine>) -> Result<()> {
    linker.func_wrap_async(
        "host",
        "call",
        |mut caller: Caller<'_, Machine>,
         (at, length, out_at, out_length): (u32, u32, u32, u32)| {
            Box::new(async move {
                let exports = (caller.get_export("memory"), caller.get_export("host_alloc"));
                let (Some(Extern::Memory(memory)), Some(Extern::Func(allocate))) = exports else {
                    bail!("it lacks an export")
                };
                ensure!(
                    length <= REQUEST_LIMIT,
                    "it sent the host more than the limit of 16 MiB at once"
                );
                let mut frame = vec![0; length as usize];
                memory.read(&caller, at as usize, &mut frame)?;

                let (reply, answer) = oneshot::channel();
                _ = caller.data().door.clone().send((frame, reply)).await;
                let answer = answer.await.context("the host has stopped listening")?;
                let length = u32::try_from(answer.len())?;
                let at =
                    allocate.typed::<u32, u32>(&caller)?.call_async(&mut caller, length).await?;
                ensure!(at != 0, "it has no room for the host's answer");
                memory.write(&mut caller, at as usize, &answer)?;
                memory.write(&mut caller, out_at as usize, &at.to_le_bytes())?;
                memory.write(&mut caller, out_length as usize, &length.to_le_bytes())?;
                Ok(0)
            })
        },
    )?;
    Ok(())
}

#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Request {
    Input,
    Result,
    Tool { name: String, arguments: Value },
    GetShared { key: String },
    SetShared { key: String, value: Value },
    Fetch { method: String, url: String, headers: Vec<(String, String)>, seconds: Option<f64> },
}

/// Answers one script. The script can say anything, so nothing that it says is trusted.
pub(super) struct Doorman<'a> {
    sandbox: &'a Ready,
    job: &'a ExecutionRequest,
    tool_calls: u32,
    /// What a `.py` plugin is to do, and what came of it.
    order: Option<Value>,
    pub(super) answer: Option<Vec<u8>>,
}

type Answer = Result<(Value, Vec<u8>), String>;

impl<'a> Doorman<'a> {
    pub(super) fn new(sandbox: &'a Ready, job: &'a ExecutionRequest, order: Option<Value>) -> Self {
        Self { sandbox, job, tool_calls: 0, order, answer: None }
    }

    pub(super) async fn serve(&mut self, knocks: &mut mpsc::Receiver<Knock>) {
        while let Some((frame, reply)) = knocks.recv().await {
            let (header, body) = self
                .respond(&frame)
                .await
                .unwrap_or_else(|error| (json!({ "error": error }), Vec::new()));
            _ = reply.send([format!("{header}\n").into_bytes(), body].concat());
        }
    }

    async fn respond(&mut self, frame: &[u8]) -> Answer {
        let mut parts = frame.splitn(2, |byte| *byte == b'\n');
        let (header, body) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        match serde_json::from_slice(header).map_err(|error| error.to_string())? {
            Request::Input => Ok((self.briefing(), self.job.code.clone().into())),
            Request::Result => {
                self.answer = Some(body.into());
                Ok((json!({}), Vec::new()))
            }
            Request::Tool { name, arguments } => self.call_tool(&name, arguments).await,
            Request::GetShared { key } => {
                Ok((json!({ "value": self.plugin_call()?.shared(&key) }), Vec::new()))
            }
            Request::SetShared { key, value } => {
                self.plugin_call()?.set_shared(&key, value).map_err(|error| error.to_string())?;
                Ok((json!({}), Vec::new()))
            }
            Request::Fetch { method, url, headers, seconds } => {
                let patience =
                    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                let fetch = self.fetch(&method, &url, &headers, body);
                tokio::time::timeout(patience.unwrap_or(Duration::MAX), fetch)
                    .await
                    .map_err(|_| "timed out")?
            }
        }
    }

    /// Whose tools the script may call. A plugin's grants do not include the agent's tools.
    fn caller(&self) -> Option<&'a folkmoot_core::role::ToolContext> {
        self.job.context.as_ref().filter(|_| self.order.is_none())
    }

    /// Generated code reaches the shared state only through the tools that its agent has.
    fn plugin_call(&self) -> Result<&'a folkmoot_core::role::ToolContext, &'static str> {
        self.job
            .context
            .as_ref()
            .filter(|_| self.order.is_some())
            .ok_or("only a plugin's function has the shared state")
    }

    fn briefing(&self) -> Value {
        let tools = self.caller().into_iter().flat_map(|context| context.tools_for_code()).map(|tool| {
            let schema = tool.parameters();
            let parameters: Vec<_> = schema["properties"].as_object().into_iter().flat_map(|named| named.keys()).collect();
            let open = parameters.is_empty() || schema.get("additionalProperties").is_some_and(|rule| *rule != false);
            json!({ "name": tool.name(), "description": tool.description(), "parameters": parameters, "allows_extra_arguments": open })
        });
        let (grants, tools) = (&self.sandbox.settings.grants, tools.collect::<Value>());
        json!({ "argv": self.job.argv, "env": grants.env, "settings": grants.settings, "tools": tools, "plugin_request": self.order })
    }

    async fn call_tool(&mut self, name: &str, arguments: Value) -> Answer {
        let (context, limit) =
            (self.caller().ok_or("there are no tools")?, self.sandbox.settings.max_tool_calls);
        if self.tool_calls >= limit {
            return Err(format!(
                "a script may call tools {limit} times (`max_tool_calls` under [code])"
            ));
        }
        self.tool_calls += 1;
        let output = match context.call_from_code(name, arguments).await {
            Ok(output) => output,
            // The engine ends the call, and the script must not act on an answer meanwhile.
            Err(_) => std::future::pending().await,
        };
        if output.is_error {
            Err(output.content.to_string())
        } else {
            Ok((json!({}), output.content.text().into()))
        }
    }

    async fn fetch(
        &self,
        method: &str,
        url: &str,
        headers: &[(String, String)],
        body: &[u8],
    ) -> Answer {
        let build = || {
            let mut request = reqwest::Request::new(method.parse()?, url.parse()?);
            for (name, value) in headers {
                request
                    .headers_mut()
                    .append(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
            }
            *request.body_mut() = (!body.is_empty()).then(|| body.to_vec().into());
            Result::<_>::Ok(request)
        };
        let request = build().map_err(|error| error.to_string())?;
        let response =
            self.sandbox.network.fetch(request).await.map_err(|refusal| refusal.to_string())?;
        Ok((network::head(&response), response.into_body()))
    }
}
