//! Writes a request straight from the transcript, with no copy between.

use std::fmt;

use folkmoot_core::{ModelMessage, ModelRequest, ToolCall, ToolSpec};
use serde::{Serialize, Serializer, ser::SerializeSeq as _};
use serde_json::{Value, json};

use super::Options;

/// Unset fields are left out, since some servers refuse a null.
#[derive(Serialize)]
pub(crate) struct Body<'a> {
    model: &'a str,
    #[serde(serialize_with = "messages")]
    messages: &'a ModelRequest,
    #[serde(serialize_with = "tools", skip_serializing_if = "<[_]>::is_empty")]
    tools: &'a [ToolSpec],
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
}

impl<'a> Body<'a> {
    pub(crate) fn new(model: &'a str, request: &'a ModelRequest) -> Self {
        let has_tools = !request.tools().is_empty();
        // Some servers' grammar for a schema leaves no way to call a tool.
        let schema = request
            .output_schema()
            .filter(|schema| schema["type"] == "object" && (!has_tools || request.forbids_calls()));
        Self {
            model,
            messages: request,
            tools: request.tools(),
            tool_choice: (has_tools && request.forbids_calls()).then_some("none"),
            response_format: schema.map(|schema| json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } })),
            stream: false,
            stream_options: None,
            temperature: None,
            max_completion_tokens: None,
            max_tokens: None,
        }
    }

    pub(super) fn with(self, options: &Options) -> Self {
        Self {
            stream: options.stream,
            stream_options: options.stream.then(|| json!({ "include_usage": true })),
            temperature: options.temperature,
            max_completion_tokens: options.max_output_tokens.filter(|_| !options.legacy_max_tokens),
            max_tokens: options.max_output_tokens.filter(|_| options.legacy_max_tokens),
            ..self
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a body has string keys only")
    }
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        #[serde(serialize_with = "displayed")]
        content: Heard<'a>,
    },
    Assistant {
        content: &'a str,
        #[serde(serialize_with = "calls", skip_serializing_if = "<[_]>::is_empty")]
        tool_calls: &'a [ToolCall],
    },
    Tool {
        tool_call_id: &'a str,
        #[serde(serialize_with = "displayed")]
        content: fmt::Arguments<'a>,
    },
}

/// All that was said to the model between two of its own messages, as one text. Some chat
/// templates demand that the roles alternate, and OpenAI refuses most names in a `name` field.
struct Heard<'a>(&'a [(Option<&'a str>, &'a str)]);

impl fmt::Display for Heard<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, (speaker, text))| {
            let gap = if index == 0 { "" } else { "\n\n" };
            match speaker {
                Some(speaker) => write!(formatter, "{gap}{speaker}: {text}"),
                None => write!(formatter, "{gap}{text}"),
            }
        })
    }
}

fn messages<S: Serializer>(request: &ModelRequest, serializer: S) -> Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(None)?;
    if let Some(content) = request.instructions() {
        list.serialize_element(&Message::System { content })?;
    }
    let mut heard = Vec::new();
    let mut messages = request.messages().peekable();
    while let Some(message) = messages.next() {
        match message {
            ModelMessage::User { speaker, text, .. } => {
                heard.push((speaker, text));
                if !matches!(messages.peek(), Some(ModelMessage::User { .. })) {
                    list.serialize_element(&Message::User { content: Heard(&heard) })?;
                    heard.clear();
                }
            }
            ModelMessage::Assistant { text, calls, .. } => {
                list.serialize_element(&Message::Assistant { content: text, tool_calls: calls })?;
            }
            ModelMessage::Tool { call, text, is_error, .. } => {
                // This API has no flag for a failed call, and some servers refuse an empty result.
                let label = match (is_error, text.trim().is_empty()) {
                    (true, _) => "Error: ",
                    (false, true) => "(no output)",
                    (false, false) => "",
                };
                let content = format_args!("{label}{text}");
                list.serialize_element(&Message::Tool { tool_call_id: &call.id, content })?;
            }
            other => return Err(serde::ser::Error::custom(format!("cannot send {other:?}"))),
        }
    }
    list.end()
}

fn calls<S: Serializer>(calls: &[ToolCall], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(calls.iter().map(|call| {
        // Servers parse the history's arguments, and refuse the whole request over a bad one.
        let arguments = if call.arguments.is_object() { call.arguments.to_string() } else { "{}".into() };
        let mut wire = json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments } });
        if let Some(extra) = &call.opaque {
            wire["extra_content"] = extra.clone();
        }
        wire
    }))
}

fn tools<S: Serializer>(tools: &[ToolSpec], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(tag = "type", content = "function", rename_all = "snake_case")]
    enum Tool<'a> {
        Function { name: &'a str, description: &'a str, parameters: &'a Value },
    }
    serializer.collect_seq(tools.iter().map(|tool| Tool::Function {
        name: tool.wire_name(),
        description: tool.description(),
        parameters: tool.parameters(),
    }))
}

fn displayed<S: Serializer>(text: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(text)
}
