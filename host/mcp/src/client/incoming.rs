//! Separates a server's messages from its logs, and recognises a damaged response. Otherwise a call
//! would wait for a response that has already arrived.

use std::fmt::Display;

use rmcp::{
    ErrorData,
    model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult},
};
use serde_json::{Deserializer, Map, Value, json};

/// A line of a server's stdout, or the data of one of its events.
pub(super) enum Incoming<'a> {
    Message(&'a str),
    /// A response that shares its line with other text, as after a `print` with no line break.
    Embedded(&'a str),
    /// A response that cannot be parsed.
    Unreadable {
        /// The id of its request, if that can still be found.
        id: Option<RequestId>,
        error: serde_json::Error,
    },
    /// Anything else, such as a log.
    Stray,
}

impl<'a> Incoming<'a> {
    pub(super) fn classify(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let Err(error) = serde_json::from_str::<ServerJsonRpcMessage>(text) else {
            return Self::Message(text);
        };
        if let Some(response) = embedded_response(text) {
            return Self::Embedded(response);
        }
        let Some(start) = fields_at_start(text) else { return Self::Stray };
        let id = id_in(start).or_else(|| id_in(fields_at_end(text)?));
        // Valid JSON with no id is a log, such as `{"error": "disk full"}`.
        if id.is_none() && text.parse::<Value>().is_ok() {
            return Self::Stray;
        }
        Self::Unreadable { id, error }
    }
}

/// Returns an error response that replaces a request's unreadable one.
pub(super) fn error_response(id: RequestId, reason: impl Display) -> String {
    let message = format!("its answer cannot be read, so the request may have run: {reason}");
    json!(ServerJsonRpcMessage::error(ErrorData::parse_error(message, None), Some(id))).to_string()
}

/// Finds a response inside a line of other text. Only a response that a call waits for counts. A
/// log may also quote another service's JSON-RPC, or repeat the handshake's response, which rmcp
/// would reject.
fn embedded_response(text: &str) -> Option<&str> {
    let text = &text[text.find('{')?..];
    let mut messages = Deserializer::from_str(text).into_iter::<ServerJsonRpcMessage>();
    let JsonRpcMessage::Response(response) = messages.next()?.ok()? else { return None };
    match response.result {
        ServerResult::CallToolResult(_)
        | ServerResult::ListToolsResult(_)
        | ServerResult::InputRequiredResult(_)
        | ServerResult::ReadResourceResult(_)
        | ServerResult::GetPromptResult(_) => Some(&text[..messages.byte_offset()]),
        _ => None,
    }
}

/// Returns the fields before the result or the error, if the text starts like a response.
fn fields_at_start(text: &str) -> Option<Map<String, Value>> {
    match [r#""result""#, r#""error""#].into_iter().filter_map(|key| text.find(key)).min() {
        Some(end) => response_fields(&format!(r#"{}"result":null}}"#, &text[..end])),
        // JavaScript leaves out a result that is `undefined`.
        None => response_fields(text).filter(|fields| fields.contains_key("jsonrpc")),
    }
}

/// The TypeScript SDK writes the id after the result.
fn fields_at_end(text: &str) -> Option<Map<String, Value>> {
    response_fields(&format!("{{{}", &text[text.rfind(r#""id""#)?..]))
}

fn response_fields(json: &str) -> Option<Map<String, Value>> {
    let fields: Map<String, Value> = serde_json::from_str(json).ok()?;
    fields.keys().all(|key| matches!(key.as_str(), "jsonrpc" | "id" | "result")).then_some(fields)
}

fn id_in(mut fields: Map<String, Value>) -> Option<RequestId> {
    serde_json::from_value(fields.remove("id")?).ok()
}
