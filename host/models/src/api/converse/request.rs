//! Writes a request to Converse.

use std::iter;

use folkmoot_core::types::{Image, Pdf, ToolCall};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    json::{items, without_empty},
    provider::has_limited_tools_on_bedrock,
    request::{
        OutputFormat, PreparedRequest, RequestBody, RequestTurn, ToolResult, object_arguments,
    },
    schema::{Declaration, Dialect},
};

pub(crate) fn body(request: &PreparedRequest) -> RequestBody {
    let settings = request.settings;
    // Converse has no way to list tools and forbid calls to them.
    let tools: Vec<_> = if request.forbids_calls() {
        Vec::new()
    } else {
        request.tools(Dialect::Anthropic).map(tool).collect()
    };
    let mut list = MessageList {
        messages: Vec::new(),
        pdf_count: 0,
        has_tools: !tools.is_empty(),
        has_limited_tools: has_limited_tools_on_bedrock(&settings.model),
    };
    for turn in request.turns() {
        list.add(turn);
    }

    let schema = request.output_format(Dialect::Anthropic).and_then(OutputFormat::into_schema);
    let format = schema.map(|schema| {
        let definition = json!({ "name": "answer", "schema": schema.to_string() });
        json!({ "type": "json_schema", "structure": { "jsonSchema": definition } })
    });
    let inference =
        json!({ "maxTokens": settings.max_output_tokens, "temperature": request.temperature() });
    let effort = settings.reasoning_effort.as_deref();
    request.body(without_empty(json!({
        "system": Vec::from_iter(request.system_prompt().and_then(text_block)),
        "messages": list.messages,
        "toolConfig": without_empty(json!({ "tools": tools })),
        "inferenceConfig": without_empty(inference),
        "outputConfig": without_empty(json!({ "textFormat": format })),
        "additionalModelRequestFields": effort.map(|effort| reasoning(&settings.model, effort)),
    })))
}

struct MessageList {
    /// The roles alternate.
    messages: Vec<Message>,
    pdf_count: u32,
    /// A request that lists no tools may contain no tool calls, so earlier ones are sent as text.
    has_tools: bool,
    /// Whether the model needs text and tool calls in separate messages.
    has_limited_tools: bool,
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
                if self.has_limited_tools && self.ends_with_results() {
                    self.push("assistant", text_block("Noted."));
                }
                let text = |text: String| text_block(&text).unwrap_or_default();
                let parts = user.parts(text, image_block, |pdf| self.pdf_block(pdf));
                self.push("user", parts.into_iter().filter(|part| !part.is_null()));
            }
            RequestTurn::Assistant { text, calls, .. } if !self.has_tools => {
                self.push("assistant", text_block(text));
                self.push("assistant", calls.iter().filter_map(call_as_text));
            }
            RequestTurn::Assistant { text, calls, ids, opaque } => {
                if calls.is_empty() && text.trim().is_empty() {
                    return;
                }
                self.push("assistant", items(&opaque["reasoning"]).iter().cloned());
                if !self.has_limited_tools || calls.is_empty() {
                    self.push("assistant", text_block(text));
                }
                self.push("assistant", iter::zip(calls, ids).map(|(call, id)| tool_use(call, id)));
            }
            RequestTurn::ToolResults(results) if !self.has_tools => {
                self.push("user", results.iter().filter_map(result_as_text));
            }
            RequestTurn::ToolResults(results) => self.push("user", results.iter().map(tool_result)),
        }
    }

    /// Converse takes few characters in a name, and no name twice, so the file's own is not used.
    fn pdf_block(&mut self, pdf: &Pdf) -> Value {
        self.pdf_count += 1;
        let name = format!("document-{}", self.pdf_count);
        json!({ "document": { "format": "pdf", "name": name, "source": { "bytes": pdf.base64() } } })
    }

    fn push(&mut self, role: &'static str, blocks: impl IntoIterator<Item = Value>) {
        for block in blocks {
            match self.messages.last_mut() {
                Some(last) if last.role == role => last.content.push(block),
                _ => self.messages.push(Message { role, content: vec![block] }),
            }
        }
    }

    fn ends_with_results(&self) -> bool {
        let last = self.messages.last().and_then(|message| message.content.last());
        last.is_some_and(|block| block.get("toolResult").is_some())
    }
}

/// Returns `None` for a blank text, which Converse rejects.
fn text_block(text: &str) -> Option<Value> {
    if text.trim().is_empty() { None } else { Some(json!({ "text": text })) }
}

fn image_block(image: &Image) -> Value {
    let format = image.media_type().trim_start_matches("image/");
    json!({ "image": { "format": format, "source": { "bytes": image.base64() } } })
}

fn tool(tool: Declaration) -> Value {
    let description = if tool.description.is_empty() { None } else { Some(tool.description) };
    let specification = json!({
        "name": tool.name,
        "description": description,
        "inputSchema": { "json": tool.parameters },
    });
    json!({ "toolSpec": without_empty(specification) })
}

fn tool_use(call: &ToolCall, id: &str) -> Value {
    json!({ "toolUse": { "toolUseId": id, "name": call.name, "input": object_arguments(call) } })
}

/// A failed call is marked in the text, since only some models accept a `status`.
fn tool_result(result: &ToolResult) -> Value {
    json!({ "toolResult": { "toolUseId": result.id, "content": [{ "text": result.to_string() }] } })
}

fn call_as_text(call: &ToolCall) -> Option<Value> {
    text_block(&format!("[I called {} with {}.]", call.name, object_arguments(call)))
}

fn result_as_text(result: &ToolResult) -> Option<Value> {
    text_block(&format!("[From {}:]\n{result}", result.call.name))
}

/// Each family of models has its own field for the effort.
fn reasoning(model: &str, effort: &str) -> Value {
    if model.contains("amazon.nova") {
        let config = match effort {
            "none" => json!({ "type": "disabled" }),
            _ => json!({ "type": "enabled", "maxReasoningEffort": effort }),
        };
        json!({ "reasoningConfig": config })
    } else if model.contains("openai.gpt") && !model.contains("gpt-oss") {
        json!({ "reasoning": { "effort": effort } })
    } else {
        json!({ "reasoning_effort": effort })
    }
}
