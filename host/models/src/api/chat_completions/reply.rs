//! Builds a reply from its frames. An unstreamed reply is a single frame.

#[cfg(test)]
mod tests;
mod tool_calls;

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage, text::shorten};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    attempt_error::AttemptError,
    json::{append, non_empty, text, without_empty},
    reply::{
        ReplyParser, SplitText, ThinkTagSplitter, check_part_count, openai_usage, parse_json,
        unfinished,
    },
};
use tool_calls::{CallDelta, ToolCallParser};

const ORDINARY_STOP_REASONS: [&str; 3] = ["", "stop", "tool_calls"];
const ERROR_STOP_REASONS: [&str; 5] =
    ["error", "abort", "cancel", "malformed", "insufficient_system_resource"];

#[derive(Default)]
pub(crate) struct Parser {
    text: ThinkTagSplitter,
    /// An object that holds the reasoning under the name of the field that it came in.
    reasoning: Value,
    /// OpenRouter's signed reasoning.
    reasoning_details: Vec<Value>,
    refusal: String,
    calls: ToolCallParser,
    usage: Option<Usage>,
    stop_reason: Option<String>,
    is_closed: bool,
}

// Any field of the types below may be missing or null.

#[derive(Deserialize)]
struct Frame {
    choices: Option<Vec<Choice>>,
    usage: Option<TokenCounts>,
    error: Option<Value>,
    object: Option<String>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<Value>,
    // These two are not serde aliases, since some servers send both.
    reasoning_content: Option<String>,
    reasoning: Option<Value>,
    reasoning_details: Option<Vec<serde_json::Map<String, Value>>>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct TokenCounts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    #[serde(default)]
    prompt_tokens_details: Value,
}

impl ReplyParser for Parser {
    fn feed(&mut self, data: &[u8]) -> Result<&str, AttemptError> {
        if data.trim_ascii() == b"[DONE]" {
            self.is_closed = true;
            return Ok("");
        }
        let frame: Frame = parse_json(data)?;
        if frame.error.is_some() || frame.object.as_deref() == Some("error") {
            return Err(AttemptError::from_body(&parse_json(data)?));
        }
        self.usage = frame.usage.and_then(TokenCounts::usage).or(self.usage);

        if let Some(choice) = frame.choices.unwrap_or_default().into_iter().next() {
            self.add_choice(choice, frame.object.as_deref())?;
        }
        Ok(self.text.take_new_text())
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn is_complete(&self) -> bool {
        self.stop_reason.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        self.usage
    }

    fn finish(self) -> Result<ModelReply, AttemptError> {
        let has_reasoning_field = !self.reasoning.is_null() || !self.reasoning_details.is_empty();
        let SplitText { thought, answer: text } = self.text.finish(has_reasoning_field);
        let stop_reason = self.stop_reason.as_deref().map(str::to_lowercase);
        let cut_off = match stop_reason.as_deref() {
            None if !self.is_closed => {
                return Err(unfinished());
            }
            None if text.is_empty() && self.calls.is_empty() && self.refusal.is_empty() => {
                return Err(AttemptError::new(
                    Kind::Broken,
                    "the stream closed with no reply in it",
                ));
            }
            Some("content_filter") => {
                return Err(AttemptError::new(Kind::Filtered, "the reply was withheld"));
            }
            Some(reason) if ERROR_STOP_REASONS.iter().any(|failed| reason.contains(failed)) => {
                return Err(AttemptError::new(
                    Kind::Broken,
                    format!("it ended with `{}`", shorten(reason, 80)),
                ));
            }
            Some("model_length") => {
                return Err(AttemptError::new(
                    Kind::ContextOverflow,
                    "the reply filled the context",
                ));
            }
            Some("length") => true,
            _ => false,
        };
        if !self.refusal.is_empty() {
            return Err(AttemptError::new(Kind::Refused, self.refusal));
        }
        let mut reply = ModelReply::new(text);
        let mut opaque = self.reasoning;
        opaque["reasoning_details"] = self.reasoning_details.into();
        if !thought.is_empty() {
            opaque["think"] = thought.into();
        }
        if let Some(reason) = self.stop_reason
            && !cut_off
            && !ORDINARY_STOP_REASONS.contains(&reason.as_str())
        {
            opaque["finish_reason"] = reason.into();
        }
        reply.opaque = non_empty(without_empty(opaque));
        reply.calls = self.calls.finish()?;
        reply.usage = self.usage;
        reply.cut_off = cut_off;
        Ok(reply)
    }
}

impl Parser {
    /// `object` is the type of the frame that has this choice.
    fn add_choice(&mut self, choice: Choice, object: Option<&str>) -> Result<(), AttemptError> {
        let Choice { delta, message, finish_reason } = choice;
        // Some servers send both a message and a delta, whether or not they are streaming.
        let is_whole = message.is_some() && (delta.is_none() || object == Some("chat.completion"));
        if let Some(delta) = if is_whole { message } else { delta } {
            self.add_delta(delta, is_whole)?;
        }
        // An unstreamed reply is complete even if it has no reason.
        let reason = finish_reason.unwrap_or_default();
        let has_stopped = is_whole || !reason.is_empty();
        // A later frame may replace an ordinary stop reason, but it may not hide an error.
        let is_replaceable = self
            .stop_reason
            .as_deref()
            .is_none_or(|earlier| ORDINARY_STOP_REASONS.contains(&earlier));
        if has_stopped && is_replaceable {
            self.stop_reason = Some(reason);
        }
        Ok(())
    }

    fn add_delta(&mut self, delta: Delta, is_whole: bool) -> Result<(), AttemptError> {
        match delta.content {
            Some(Value::String(text)) => self.text.push(&text),
            Some(Value::Array(parts)) => {
                for text in parts.iter().filter_map(|part| part["text"].as_str()) {
                    self.text.push(text);
                }
            }
            Some(other) => {
                return Err(AttemptError::new(Kind::Broken, format!("its content is {other}")));
            }
            None => {}
        }
        if let Some(refusal) = delta.refusal {
            self.refusal += &refusal;
        }
        if let Some(thought) = delta.reasoning_content
            && !thought.is_empty()
        {
            append(&mut self.reasoning["reasoning_content"], &thought);
        } else if let Some(Value::String(thought)) = delta.reasoning
            && !thought.is_empty()
        {
            append(&mut self.reasoning["reasoning"], &thought);
        }
        for detail in delta.reasoning_details.unwrap_or_default() {
            self.add_detail(detail.into())?;
        }
        for part in delta.tool_calls.unwrap_or_default() {
            self.calls.add(part, is_whole)?;
        }
        Ok(())
    }

    /// A streamed detail arrives in fragments that share a type and an index. Its signature comes
    /// last.
    fn add_detail(&mut self, detail: Value) -> Result<(), AttemptError> {
        let is_continued = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["data"].is_null()
                && text(&last["signature"]).is_empty()
        };
        let Some(last) = self.reasoning_details.last_mut().filter(is_continued) else {
            self.reasoning_details.push(detail);
            return check_part_count(self.reasoning_details.len());
        };
        for (field, value) in
            detail.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            match field.as_str() {
                "text" | "summary" => append(&mut last[field], text(value)),
                _ => last[field] = value.clone(),
            }
        }
        Ok(())
    }
}

impl TokenCounts {
    fn usage(self) -> Option<Usage> {
        let output = self.completion_tokens.unwrap_or(0);
        let input = match self.prompt_tokens {
            Some(input) => input,
            None => self.total_tokens?.saturating_sub(output),
        };
        // Gemini counts its thinking only in the total.
        let output = output.max(self.total_tokens.unwrap_or(0).saturating_sub(input));
        openai_usage(input, output, &self.prompt_tokens_details)
    }
}
