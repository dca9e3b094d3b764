//! Writes a request. It forbids Ollama to drop messages silently when the chat is too long.

use std::iter;

use folkmoot_core::types::{Image, ToolCall};
use serde_json::{Value, json};

use crate::{
    json::without_empty,
    request::{
        OutputFormat, PreparedRequest, RequestBody, RequestTurn, ToolResult, object_arguments,
    },
    schema::{Declaration, Dialect},
};

/// Ollama's own default is 4,096 on most machines, which is too small for a group chat.
const CONTEXT_TOKENS: u64 = 16_384;

pub(crate) fn body(request: &PreparedRequest) -> RequestBody {
    let settings = request.settings;
    // Ollama has no `tool_choice`, so tools that may not be called are left out.
    let tools: Vec<_> = if request.forbids_calls() {
        Vec::new()
    } else {
        request.tools(Dialect::Ollama).map(tool).collect()
    };
    let format = request.output_format(Dialect::Ollama).map(|format| match format {
        OutputFormat::Schema(schema) => schema,
        OutputFormat::Json => json!("json"),
    });
    let think = settings.reasoning_effort.as_deref().map(|effort| match effort {
        "none" => json!(false),
        level => json!(level),
    });
    let options = json!({
        "num_ctx": settings.profile.context_tokens.unwrap_or(CONTEXT_TOKENS),
        "num_predict": settings.max_output_tokens,
        "temperature": request.temperature(),
    });
    request.body(without_empty(json!({
        "model": settings.model,
        "messages": messages(request),
        "tools": tools,
        "format": format,
        "think": think,
        "options": without_empty(options),
        "truncate": false,
        "stream": settings.stream,
    })))
}

fn messages(request: &PreparedRequest) -> Vec<Value> {
    let mut messages = Vec::new();
    if let Some(text) = request.system_prompt() {
        messages.push(json!({ "role": "system", "content": text }));
    }
    for turn in request.turns() {
        match turn {
            RequestTurn::User(user) => {
                let images: Value = user.images().map(Image::base64).collect();
                let message = json!({ "role": "user", "content": user.text(), "images": images });
                messages.push(without_empty(message));
            }
            RequestTurn::Assistant { text, calls, ids, opaque } => {
                let calls = iter::zip(calls, ids).map(|(call, id)| tool_call(call, id));
                messages.push(without_empty(json!({
                    "role": "assistant",
                    "content": text,
                    "thinking": opaque["thinking"],
                    "tool_calls": calls.collect::<Value>(),
                })));
            }
            RequestTurn::ToolResults(results) => messages.extend(results.iter().map(tool_result)),
        }
    }
    messages
}

fn tool(tool: Declaration) -> Value {
    let function = json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
    });
    json!({ "type": "function", "function": function })
}

fn tool_call(call: &ToolCall, id: &str) -> Value {
    json!({ "id": id, "function": { "name": call.name, "arguments": object_arguments(call) } })
}

fn tool_result(result: &ToolResult) -> Value {
    json!({
        "role": "tool",
        "tool_call_id": result.id,
        "tool_name": result.call.name,
        "content": result.to_string(),
    })
}
