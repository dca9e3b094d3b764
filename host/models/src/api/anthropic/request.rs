//! Writes a request, with its cache breakpoints.

use std::iter;

use folkmoot_core::types::{Image, Pdf, ToolCall};
use serde::Serialize;
use serde_json::{Value, json};

use super::effort::Effort;
use crate::{
    json::{items, without_empty},
    provider::Provider,
    request::{
        OutputFormat, PreparedRequest, RequestBody, RequestTurn, ToolResult, object_arguments,
    },
    schema::{Declaration, Dialect},
};

pub(crate) fn body(request: &PreparedRequest) -> RequestBody {
    let settings = request.settings;
    let mut tools: Vec<_> = request.tools(Dialect::Anthropic).map(tool).collect();
    let mut system = Vec::from_iter(request.system_prompt().map(text_block));
    let mut list = MessageList::default();
    list.hasher.update(json!([tools, system]).to_string().as_bytes());
    for turn in request.turns() {
        list.add(turn);
    }
    let prefix_hash = list.prefix_hash();

    if let Some(block) = system.last_mut().or(tools.last_mut()) {
        mark_for_cache(block);
    }
    // The last two user messages are where this request and the previous one end. The server reads
    // its cache up to the earlier one, and writes it up to the later one.
    for message in list.messages.iter_mut().rev().step_by(2).take(2) {
        if let Some(block) = message.content.last_mut() {
            mark_for_cache(block);
        }
    }

    let schema = request.output_format(Dialect::Anthropic).and_then(OutputFormat::into_schema);
    let format = schema.map(|schema| json!({ "type": "json_schema", "schema": schema }));
    let effort = Effort::of(request);
    // The clouds have the model in the URL and the version in the body.
    let cloud_version = match settings.provider {
        Provider::Bedrock => Some("bedrock-2023-05-31"),
        Provider::Vertex => Some("vertex-2023-10-16"),
        _ => None,
    };
    // On Bedrock, the URL alone asks for a stream.
    let asks_for_stream = settings.stream && settings.provider != Provider::Bedrock;
    let fields = json!({
        "anthropic_version": cloud_version,
        "model": cloud_version.is_none().then_some(&settings.model),
        "max_tokens": effort.max_tokens,
        "tools": tools,
        "system": system,
        "messages": list.messages,
        "tool_choice": request.forbids_calls().then(|| json!({ "type": "none" })),
        "thinking": effort.thinking,
        "output_config": without_empty(json!({ "format": format, "effort": effort.level })),
        "temperature": request.temperature(),
        "stream": asks_for_stream.then_some(true),
    });
    RequestBody { prefix_hash: Some(prefix_hash), ..request.body(without_empty(fields)) }
}

#[derive(Default)]
struct MessageList {
    /// The roles alternate, and the first and the last are the user's.
    messages: Vec<Message>,
    /// Hashes the tools, the system prompt and every block so far.
    hasher: blake3::Hasher,
}

#[derive(Serialize)]
struct Message {
    role: &'static str,
    content: Vec<Value>,
}

impl MessageList {
    fn add(&mut self, turn: RequestTurn) {
        match turn {
            RequestTurn::User(user) => {
                self.push("user", user.parts(|text| text_block(&text), image_block, pdf_block));
            }
            // Thinking is valid only after the exact prefix that it first followed, and a view may
            // have changed that prefix.
            RequestTurn::Assistant { opaque, .. }
                if opaque["blocks"].is_array() && opaque["prefix"] == self.prefix_hash() =>
            {
                self.push("assistant", items(&opaque["blocks"]).into());
            }
            RequestTurn::Assistant { text, calls, ids, .. } => {
                let mut blocks = Vec::new();
                if !text.trim().is_empty() {
                    blocks.push(text_block(text));
                }
                blocks.extend(iter::zip(calls, ids).map(|(call, id)| tool_use(call, id)));
                self.push("assistant", blocks);
            }
            RequestTurn::ToolResults(results) => {
                let previous = match self.messages.last() {
                    Some(message) => message.content.as_slice(),
                    None => &[],
                };
                let calls = previous.iter().filter(|block| block["type"] == "tool_use");
                let blocks = iter::zip(calls, results)
                    .map(|(call, result)| tool_result(&call["id"], &result));
                self.push("user", blocks.collect());
            }
        }
    }

    fn push(&mut self, role: &'static str, blocks: Vec<Value>) {
        for block in &blocks {
            // Writing to a hasher cannot fail.
            _ = serde_json::to_writer(&mut self.hasher, block);
        }
        match self.messages.last_mut() {
            Some(last) if last.role == role => last.content.extend(blocks),
            _ => self.messages.push(Message { role, content: blocks }),
        }
    }

    fn prefix_hash(&self) -> String {
        self.hasher.finalize().to_hex()[..16].into()
    }
}

fn mark_for_cache(block: &mut Value) {
    block["cache_control"] = json!({ "type": "ephemeral" });
}

fn tool(tool: Declaration) -> Value {
    json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image_block(image: &Image) -> Value {
    let source =
        json!({ "type": "base64", "media_type": image.media_type(), "data": image.base64() });
    json!({ "type": "image", "source": source })
}

fn pdf_block(pdf: &Pdf) -> Value {
    let source = json!({ "type": "base64", "media_type": Pdf::MEDIA_TYPE, "data": pdf.base64() });
    json!({ "type": "document", "source": source, "title": pdf.name() })
}

fn tool_use(call: &ToolCall, id: &str) -> Value {
    json!({ "type": "tool_use", "id": id, "name": call.name, "input": object_arguments(call) })
}

fn tool_result(id: &Value, result: &ToolResult) -> Value {
    without_empty(json!({
        "type": "tool_result",
        "tool_use_id": id,
        "content": result.text,
        "is_error": result.is_error.then_some(true),
    }))
}
