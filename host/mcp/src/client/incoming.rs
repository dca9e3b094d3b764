//! Tells a server's messages from its logs, and a damaged answer from both, so that no call waits
//! for an answer that has already come.

use std::fmt::Display;

use rmcp::{
    ErrorData,
    model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult},
};
use serde_json::{Deserializer, Map, Value, json};

/// A line of a server's stdout, or the data of one of its events.
pub(super) enum Incoming<'a> {
    Message(&'a str),
    /// An answer that shares its line with other text, as after a `print` with no line break.
    Embedded(&'a str),
    /// An answer that cannot be parsed, with the id of its request if that can be found.
    Unreadable(Option<RequestId>, serde_json::Error),
    /// Anything else, such as a log.
    Stray,
}

impl<'a> Incoming<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let Err(error) = serde_json::from_str::<ServerJsonRpcMessage>(text) else {
            return Self::Message(text);
        };
        if let Some(answer) = embedded_answer(text) {
            return Self::Embedded(answer);
        }
        let Some(start) = fields_at_start(text) else { return Self::Stray };
        let id = id_in(start).or_else(|| id_in(fields_at_end(text)?));
        // Valid JSON with no id is a log, such as `{"error": "disk full"}`.
        if id.is_none() && text.parse::<Value>().is_ok() {
            return Self::Stray;
        }
        Self::Unreadable(id, error)
    }
}

/// The message that fails a request in the place of its unreadable answer.
pub(super) fn failure(id: RequestId, reason: impl Display) -> String {
    let message = format!("its answer cannot be read, so the request may have run: {reason}");
    json!(ServerJsonRpcMessage::error(ErrorData::parse_error(message, None), Some(id))).to_string()
}

/// Only an answer about tools is taken. A log may quote the JSON-RPC of another service, or repeat
/// an answer of the handshake, which rmcp would then refuse.
fn embedded_answer(text: &str) -> Option<&str> {
    let text = &text[text.find('{')?..];
    let mut messages = Deserializer::from_str(text).into_iter::<ServerJsonRpcMessage>();
    let JsonRpcMessage::Response(response) = messages.next()?.ok()? else { return None };
    match response.result {
        ServerResult::CallToolResult(_) | ServerResult::ListToolsResult(_) => {
            Some(&text[..messages.byte_offset()])
        }
        _ => None,
    }
}

/// The fields before the result or the error, if the text starts as an answer does.
fn fields_at_start(text: &str) -> Option<Map<String, Value>> {
    match [r#""result""#, r#""error""#].into_iter().filter_map(|key| text.find(key)).min() {
        Some(end) => answer_fields(&format!(r#"{}"result":null}}"#, &text[..end])),
        // JavaScript leaves out a result that is `undefined`.
        None => answer_fields(text).filter(|fields| fields.contains_key("jsonrpc")),
    }
}

/// The TypeScript SDK writes the id after the result.
fn fields_at_end(text: &str) -> Option<Map<String, Value>> {
    answer_fields(&format!("{{{}", &text[text.rfind(r#""id""#)?..]))
}

fn answer_fields(json: &str) -> Option<Map<String, Value>> {
    let fields: Map<String, Value> = serde_json::from_str(json).ok()?;
    fields.keys().all(|key| matches!(key.as_str(), "jsonrpc" | "id" | "result")).then_some(fields)
}

fn id_in(mut fields: Map<String, Value>) -> Option<RequestId> {
    serde_json::from_value(fields.remove("id")?).ok()
}
