//! The trait by which each API parses its replies, and the helpers that the parsers share.

mod think_tags;

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, ToolCall, Usage};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use think_tags::{SplitText, ThinkTagSplitter};

use crate::{attempt_error::AttemptError, json::count};

/// The most tool calls in one reply. A model that loops is known to have written 14,408.
pub(crate) const MAX_CALLS: usize = 128;
/// The most blocks or items of all kinds in one reply.
const MAX_PARTS: usize = 4096;

/// Builds one reply from the frames of a stream, or from an unstreamed body.
pub(crate) trait ReplyParser: Default + Send {
    /// Parses one frame, or a whole unstreamed body. Returns the text that it adds to the answer.
    fn feed(&mut self, data: &[u8]) -> Result<&str, AttemptError>;

    /// Returns whether the server has marked the end of the stream.
    fn is_closed(&self) -> bool;

    /// Returns whether the reply is complete. Its token counts may still follow.
    fn is_complete(&self) -> bool {
        self.is_closed()
    }

    /// Returns the tokens that the server has reported so far.
    fn usage(&self) -> Option<Usage> {
        None
    }

    /// Returns the reply. Its calls have the provider's ids, if the provider sent any.
    fn finish(self) -> Result<ModelReply, AttemptError>;
}

/// Parses a frame's JSON. An invalid frame fails the attempt, and is never skipped.
pub(crate) fn parse_json<T: DeserializeOwned>(data: &[u8]) -> Result<T, AttemptError> {
    serde_json::from_slice(data).map_err(|error| {
        let data = String::from_utf8_lossy(data);
        // The quote is cut between words, since half of an echoed key would not be redacted.
        let start: Vec<_> = data.split_whitespace().take(12).collect();
        AttemptError::new(Kind::Broken, format!("{error}, in: {}", start.join(" ")))
    })
}

/// Parses a frame that must be an object. A frame that reports an error becomes that error.
pub(crate) fn parse_frame(data: &[u8]) -> Result<Value, AttemptError> {
    let frame = Value::Object(parse_json(data)?);
    if !frame["error"].is_null() || frame["type"] == "error" {
        return Err(AttemptError::from_body(&frame));
    }
    Ok(frame)
}

/// Builds a call from arguments that are an object, JSON text or missing. Text that is not JSON is
/// kept as a string.
pub(crate) fn tool_call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::String(json) if !["", "null"].contains(&json.trim()) => {
            serde_json::from_str(json).unwrap_or_else(|_| json.trim().into())
        }
        Value::String(_) | Value::Null => json!({}),
        other => other.clone(),
    };
    let mut call = ToolCall::new(name, arguments);
    call.id = id.into();
    call
}

/// Returns `None` if the server reported only zeros. Otherwise a budget would never be spent.
pub(crate) fn reported_usage(input: u64, output: u64, cached: u64) -> Option<Usage> {
    let mut usage = Usage::new(input, output);
    usage.cached_tokens = cached;
    if usage.total() > 0 { Some(usage) } else { None }
}

/// Both of OpenAI's APIs put the cache's counts in the `details` of the input tokens.
pub(crate) fn openai_usage(input: u64, output: u64, details: &Value) -> Option<Usage> {
    let mut usage = reported_usage(input, output, count(&details["cached_tokens"]))?;
    usage.cache_write_tokens = count(&details["cache_write_tokens"]);
    Some(usage)
}

pub(crate) fn check_call_count(count: usize) -> Result<(), AttemptError> {
    check_count(count, MAX_CALLS, "tool calls")
}

pub(crate) fn check_part_count(count: usize) -> Result<(), AttemptError> {
    check_count(count, MAX_PARTS, "parts")
}

fn check_count(count: usize, limit: usize, noun: &str) -> Result<(), AttemptError> {
    if count > limit {
        return Err(AttemptError::new(Kind::Broken, format!("it has more than {limit} {noun}")));
    }
    Ok(())
}

pub(crate) fn unfinished() -> AttemptError {
    AttemptError::new(Kind::Broken, "it ended before it was finished")
}
