//! A run's `tracing` spans, under OpenTelemetry's names for generative AI.

use serde_json::{Value, json};
use tracing::{Level, Span, field::Empty, info_span};

use crate::{
    journal::Header,
    model::{ModelMessage, ModelRequest},
    types::{ModelError, ModelReply, Stop, ToolCall, ToolOutput, Usage, secrets::Secrets},
};

/// Spans hold the text of messages only if the subscriber enables this target at the level `TRACE`.
const CONTENT: &str = "folkmoot::content";

pub(crate) fn run(header: &Header) -> Span {
    info_span!(
        target: "folkmoot", "run",
        otel.name = format!("invoke_workflow {}", header.team),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_workflow",
        gen_ai.workflow.name = header.team,
        gen_ai.conversation.id = header.session,
        folkmoot.run = header.run,
        folkmoot.stop = Empty,
        "error.type" = Empty,
    )
}

pub(crate) fn stopped(span: &Span, stop: &Stop) {
    span.record("folkmoot.stop", stop.kind.to_string());
    if stop.kind.is_failure() {
        failed(span, &stop.kind.to_string());
    }
}

pub(crate) fn turn(member: &str, number: u32) -> Span {
    info_span!(
        target: "folkmoot", "turn",
        otel.name = format!("invoke_agent {member}"),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = member,
        folkmoot.turn = i64::from(number),
    )
}

/// OpenTelemetry's conventions have their own names for some providers.
fn conventional_name(provider: &str) -> &str {
    match provider {
        "openai-responses" => "openai",
        "azure" => "azure.ai.openai",
        "gemini" | "gemini-openai" => "gcp.gemini",
        "vertex" => "gcp.vertex_ai",
        "bedrock" => "aws.bedrock",
        "mistral" => "mistral_ai",
        other => other,
    }
}

/// A request may hold secrets that never entered the run, in its instructions or from a plugin.
pub(crate) fn model(name: &str, request: &ModelRequest, secrets: &Secrets) -> Span {
    let (provider, model) = name.split_once('/').unwrap_or((name, name));
    let span = info_span!(
        target: "folkmoot", "model",
        otel.name = format!("chat {model}"),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = conventional_name(provider),
        gen_ai.request.model = model,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.system_instructions = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        "error.type" = Empty,
    );
    if let Some(words) = request.instructions() {
        content(&span, "gen_ai.system_instructions", || json!([text(&secrets.redact(words))]));
    }
    content(&span, "gen_ai.input.messages", || {
        secrets.redact_json(request.messages().map(message).collect())
    });
    span
}

pub(crate) fn replied(span: &Span, result: &Result<ModelReply, ModelError>) {
    let reply = match result {
        Ok(reply) => reply,
        Err(error) => return failed(span, &format!("{:?}", error.kind())),
    };
    let Usage { input_tokens, output_tokens, .. } = reply.usage.unwrap_or_default();
    span.record("gen_ai.usage.input_tokens", i64::try_from(input_tokens).ok());
    span.record("gen_ai.usage.output_tokens", i64::try_from(output_tokens).ok());
    content(span, "gen_ai.output.messages", || {
        let mut said = message(reply.into());
        let finish = if reply.calls.is_empty() { "stop" } else { "tool_call" };
        said["finish_reason"] = if reply.cut_off { "length" } else { finish }.into();
        json!([said])
    });
}

pub(crate) fn tool(name: &str, id: &str, arguments: &Value) -> Span {
    let span = info_span!(
        target: "folkmoot", "tool",
        otel.name = format!("execute_tool {name}"),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        gen_ai.tool.call.id = id,
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
    );
    content(&span, "gen_ai.tool.call.arguments", || arguments.clone());
    span
}

pub(crate) fn returned(span: &Span, output: &ToolOutput) {
    content(span, "gen_ai.tool.call.result", || output.content.text().into());
    if output.is_error {
        failed(span, "tool_error");
    }
}

/// Only the class is given, since an error's words may quote a message.
fn failed(span: &Span, class: &str) {
    span.record("otel.status_code", "error").record("error.type", class);
}

fn content(span: &Span, field: &str, value: impl FnOnce() -> Value) {
    if tracing::enabled!(target: CONTENT, Level::TRACE) {
        span.record(field, value().to_string());
    }
}

fn message(message: ModelMessage) -> Value {
    match message {
        ModelMessage::User { speaker, text: words, .. } => {
            json!({ "role": "user", "name": speaker, "parts": [text(words)] })
        }
        ModelMessage::Assistant { text: words, calls, .. } => {
            let parts = (!words.is_empty())
                .then(|| text(words))
                .into_iter()
                .chain(calls.iter().map(tool_call));
            json!({ "role": "assistant", "parts": parts.collect::<Value>() })
        }
        ModelMessage::Tool { call, text, .. } => {
            let part = json!({ "type": "tool_call_response", "id": call.id, "response": text });
            json!({ "role": "tool", "parts": [part] })
        }
    }
}

fn tool_call(call: &ToolCall) -> Value {
    json!({ "type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments })
}

fn text(words: &str) -> Value {
    json!({ "type": "text", "content": words })
}
