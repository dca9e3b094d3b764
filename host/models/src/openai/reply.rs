//! Puts a reply together from its frames. An unstreamed reply is one frame.

#[cfg(test)]
mod tests;

use folkmoot_core::{ModelErrorKind as Kind, ModelReply, ToolCall, Usage, text::shorten};
use serde::Deserialize;
use serde_json::Value;

use crate::transport::{Assembler, Failure};

/// One runaway reply is known to have held 14,408 calls.
const CALL_LIMIT: usize = 128;

#[derive(Default)]
pub(super) struct Assembly {
    text: String,
    refusal: String,
    calls: Vec<Call>,
    usage: Option<Usage>,
    ending: Option<String>,
    closed: bool,
}

#[derive(Default)]
struct Call {
    id: String,
    index: Option<u64>,
    name: String,
    arguments: String,
    extra: Option<Value>,
}

// Servers leave out or null any of these fields.

#[derive(Deserialize)]
struct Frame {
    choices: Option<Vec<Choice>>,
    usage: Option<Tokens>,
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
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
}

impl Assembler for Assembly {
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure> {
        if data.trim_ascii() == b"[DONE]" {
            self.closed = true;
            return Ok("");
        }
        let unreadable = |error| {
            let data = String::from_utf8_lossy(data);
            // Only the first words, so that a cut cannot leave half of an echoed key unmasked.
            let start: Vec<_> = data.split_whitespace().take(12).collect();
            Failure::new(Kind::Broken, format!("{error}, in: {}", start.join(" ")))
        };
        let frame: Frame = serde_json::from_slice(data).map_err(unreadable)?;
        if frame.error.is_some() || frame.object.as_deref() == Some("error") {
            return Err(Failure::from_body(&serde_json::from_slice(data).map_err(unreadable)?));
        }
        self.usage = frame.usage.and_then(Tokens::usage).or(self.usage);

        let known = self.text.len();
        if let Some(choice) = frame.choices.into_iter().flatten().next() {
            let is_whole = choice.delta.is_none() && choice.message.is_some();
            if let Some(delta) = choice.delta.or(choice.message) {
                self.add(delta, is_whole)?;
            }
            let ending = choice.finish_reason.filter(|reason| !reason.is_empty());
            self.ending = self.ending.take().or(ending).or_else(|| is_whole.then(String::new));
        }
        Ok(&self.text[known..])
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn is_whole(&self) -> bool {
        self.ending.is_some()
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let ending = self.ending.as_deref().map(str::to_lowercase);
        let cut_off = match ending.as_deref() {
            None if !self.closed => {
                return Err(Failure::new(Kind::Broken, "it ended before it was finished"));
            }
            None if self.text.is_empty() && self.calls.is_empty() && self.refusal.is_empty() => {
                return Err(Failure::new(Kind::Broken, "the stream closed with no reply in it"));
            }
            Some("content_filter") => {
                return Err(Failure::new(Kind::Filtered, "the reply was withheld"));
            }
            Some(reason)
                if ["error", "insufficient_system_resource"].contains(&reason)
                    || reason.contains("malformed") =>
            {
                return Err(Failure::new(
                    Kind::Broken,
                    format!("it ended with `{}`", shorten(reason, 80)),
                ));
            }
            Some("length" | "model_length") => true,
            _ => false,
        };
        if !self.refusal.is_empty() {
            return Err(Failure::new(Kind::Refused, self.refusal));
        }
        let mut reply = ModelReply::new(self.text);
        reply.calls = self.calls.into_iter().filter_map(Call::finish).collect();
        (reply.usage, reply.cut_off) = (self.usage, cut_off);
        Ok(reply)
    }
}

impl Assembly {
    fn add(&mut self, delta: Delta, is_whole: bool) -> Result<(), Failure> {
        match delta.content {
            Some(Value::String(text)) => self.text += &text,
            Some(Value::Array(parts)) => {
                self.text.extend(parts.iter().filter_map(|part| part["text"].as_str()))
            }
            Some(other) => {
                return Err(Failure::new(Kind::Broken, format!("its content is {other}")));
            }
            None => {}
        }
        self.refusal.extend(delta.refusal);
        for part in delta.tool_calls.into_iter().flatten() {
            let id = part.id.unwrap_or_default();
            let function = part.function.unwrap_or_default();
            let position =
                self.continued_call(&id, part.index).filter(|_| !is_whole).unwrap_or_else(|| {
                    self.calls.push(Call { id, index: part.index, ..Call::default() });
                    self.calls.len() - 1
                });
            if position >= CALL_LIMIT {
                return Err(Failure::new(
                    Kind::Broken,
                    format!("it has more than {CALL_LIMIT} tool calls"),
                ));
            }
            let call = &mut self.calls[position];
            if let Some(name) = function.name.filter(|name| !name.is_empty()) {
                call.name = name;
            }
            match function.arguments {
                Some(Value::String(fragment)) => call.arguments += &fragment,
                Some(whole) => call.arguments = whole.to_string(),
                None => {}
            }
            call.extra = part.extra_content.or(call.extra.take());
        }
        Ok(())
    }

    /// A new id opens a new call, and so does a new index. With neither, the latest goes on.
    fn continued_call(&self, id: &str, index: Option<u64>) -> Option<usize> {
        let agrees = |call: &Call| {
            (id.is_empty() || call.id == id)
                && (index.is_none() || call.index.is_none() || call.index == index)
        };
        self.calls.iter().rposition(agrees)
    }
}

impl Call {
    fn finish(self) -> Option<ToolCall> {
        // Some servers send a placeholder that nothing ever fills.
        if self.name.is_empty() && self.arguments.is_empty() {
            return None;
        }
        let arguments = match self.arguments.trim() {
            "" | "null" => Value::Object(Default::default()),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        let mut call = ToolCall::new(self.name, arguments);
        call.opaque = self.extra;
        Some(call)
    }
}

impl Tokens {
    /// Zeros count as no report, or a token budget would never be spent.
    fn usage(self) -> Option<Usage> {
        let output = self.completion_tokens.unwrap_or(0);
        let input =
            self.prompt_tokens.or(self.total_tokens.map(|total| total.saturating_sub(output)));
        // Gemini counts its thinking in the total alone.
        let output = output.max(self.total_tokens.unwrap_or(0).saturating_sub(input?));
        Some(Usage::new(input?, output)).filter(|usage| usage.total() > 0)
    }
}
