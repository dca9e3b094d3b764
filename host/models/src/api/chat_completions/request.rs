//! Writes a request directly from the transcript, without copying the text first.

use std::fmt::Display;

use folkmoot_core::types::{Pdf, ToolCall};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{
    api::gemini::PLACEHOLDER_SIGNATURE,
    json::{merge, non_empty, without_empty},
    provider::Provider,
    request::{
        OutputFormat, PreparedRequest, RequestBody, RequestTurn, ToolResult, UserTurn,
        arguments_text, data_url, long_text, pdf_data_url,
    },
    schema::{Declaration, Dialect},
};

/// The fields in which servers send reasoning, and accept it back.
const REASONING_FIELDS: [&str; 3] = ["reasoning_details", "reasoning_content", "reasoning"];

#[derive(Serialize)]
struct Fields<'a> {
    #[serde(flatten)]
    settings: Value,
    /// This is `None` if the user's `extra_body` has put its own among the settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<Message<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        #[serde(serialize_with = "serialize_user_turn")]
        content: UserTurn<'a>,
    },
    Assistant {
        #[serde(serialize_with = "long_text")]
        content: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
        #[serde(flatten)]
        reasoning: Value,
    },
    Tool {
        tool_call_id: &'a str,
        #[serde(serialize_with = "serialize_display")]
        content: ToolResult<'a>,
    },
}

impl Message<'_> {
    fn expected_size(&self) -> usize {
        const KEYS: usize = 64;
        KEYS + match self {
            Self::System { content } | Self::Assistant { content, .. } => content.len(),
            Self::User { content } => content.expected_size(),
            Self::Tool { content, .. } => content.text.len(),
        }
    }
}

/// Every request repeats all of an agent's earlier calls, so these borrow rather than build JSON.
#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    r#type: &'static str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: String,
}

pub(crate) fn body(request: &PreparedRequest) -> RequestBody {
    let settings = request.settings;
    let dialect =
        if settings.provider == Provider::GeminiOpenAi { Dialect::Gemini } else { Dialect::OpenAi };
    let tools: Value = request.tools(dialect).map(tool).collect();
    let format = request.output_format(dialect).map(|format| match format {
        OutputFormat::Json => json!({ "type": "json_object" }),
        OutputFormat::Schema(schema) => {
            json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } })
        }
    });
    // Mistral rejects fields that it does not know, and always reports its usage.
    let asks_usage = settings.stream && settings.provider != Provider::Mistral;
    let mut effort = settings.reasoning_effort.as_deref();
    let mut thinking = None;
    // DeepSeek turns thinking off with a field of its own.
    if settings.provider == Provider::DeepSeek && effort == Some("none") {
        effort = None;
        thinking = Some(json!({ "type": "disabled" }));
    }
    let limit_field =
        if settings.legacy_max_tokens { "max_tokens" } else { "max_completion_tokens" };
    let mut fields = without_empty(json!({
        "model": settings.model,
        "tools": tools,
        "tool_choice": request.forbids_calls().then_some("none"),
        "response_format": format,
        "stream": settings.stream.then_some(true),
        "stream_options": asks_usage.then(|| json!({ "include_usage": true })),
        "temperature": request.temperature(),
        "reasoning_effort": effort,
        "thinking": thinking,
        limit_field: settings.max_output_tokens,
    }));
    merge(&mut fields, &settings.extra_body);
    let messages = fields.get("messages").is_none().then(|| messages(request));
    let expected_size = messages.iter().flatten().map(Message::expected_size).sum();
    RequestBody::new(&Fields { settings: fields, messages }, expected_size)
}

fn tool(tool: Declaration) -> Value {
    let function = json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
    });
    json!({ "type": "function", "function": function })
}

fn messages<'a>(request: &PreparedRequest<'a>) -> Vec<Message<'a>> {
    let provider = request.settings.provider;
    let mut messages =
        Vec::from_iter(request.system_prompt().map(|content| Message::System { content }));
    for turn in request.turns() {
        match turn {
            RequestTurn::User(content) => {
                // Mistral rejects a user message directly after a tool result, which every handoff
                // would produce.
                if provider == Provider::Mistral
                    && matches!(messages.last(), Some(Message::Tool { .. }))
                {
                    messages.push(Message::Assistant {
                        content: "Noted.",
                        tool_calls: Vec::new(),
                        reasoning: Value::Null,
                    });
                }
                messages.push(Message::User { content });
            }
            RequestTurn::Assistant { text, calls, ids, opaque } => {
                messages.push(Message::Assistant {
                    content: text,
                    tool_calls: tool_calls(provider, calls, &ids, opaque),
                    reasoning: reasoning(provider, opaque),
                })
            }
            RequestTurn::ToolResults(results) => {
                for content in results {
                    messages.push(Message::Tool { tool_call_id: content.id, content });
                }
            }
        }
    }
    messages
}

fn tool_calls<'a>(
    provider: Provider,
    calls: &'a [ToolCall],
    ids: &[&'a str],
    opaque: &Value,
) -> Vec<Call<'a>> {
    let is_signed = !opaque.is_null() && calls.iter().any(|call| call.opaque.is_some());
    let calls = calls.iter().zip(ids).enumerate().map(|(index, (call, id))| {
        let extra_content = if is_signed {
            call.opaque.clone().and_then(non_empty)
        } else if index == 0 && provider == Provider::GeminiOpenAi {
            Some(json!({ "google": { "thought_signature": PLACEHOLDER_SIGNATURE } }))
        } else {
            None
        };
        let function = Function { name: &call.name, arguments: arguments_text(call) };
        Call { id, r#type: "function", function, extra_content }
    });
    calls.collect()
}

/// Returns the field of an assistant message that has its reasoning, or null.
fn reasoning(provider: Provider, opaque: &Value) -> Value {
    match REASONING_FIELDS.into_iter().find(|field| !opaque[field].is_null()) {
        Some(field) => without_empty(json!({ field: opaque[field] })),
        // DeepSeek requires a non-empty field even if there was no reasoning.
        None if provider == Provider::DeepSeek => json!({ "reasoning_content": " " }),
        None => Value::Null,
    }
}

/// Writes plain text unless there are files, since servers of text-only models reject a list of
/// parts.
fn serialize_user_turn<S: Serializer>(user: &UserTurn, serializer: S) -> Result<S::Ok, S::Error> {
    if !user.has_files() {
        return long_text(&user.text(), serializer);
    }
    let image = |image: &_| json!({ "type": "image_url", "image_url": { "url": data_url(image) } });
    user.parts(|text| json!({ "type": "text", "text": text }), image, pdf_part)
        .serialize(serializer)
}

fn pdf_part(pdf: &Pdf) -> Value {
    json!({ "type": "file", "file": { "filename": pdf.name(), "file_data": pdf_data_url(pdf) } })
}

fn serialize_display<S: Serializer>(text: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    long_text(&text.to_string(), serializer)
}
