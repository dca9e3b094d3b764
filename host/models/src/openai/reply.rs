//! Puts a reply together from its frames. An unstreamed reply is one frame.

#[cfg(test)]
mod tests;
mod thinking;

use folkmoot_core::{ModelErrorKind as Kind, ModelReply, ToolCall, Usage, text::shorten};
use serde::Deserialize;
use serde_json::Value;

use crate::transport::{Assembler, Failure};
use thinking::Thinking;

/// One runaway reply is known to have held 14,408 calls.
const CALL_LIMIT: usize = 128;

const ORDINARY_ENDINGS: [&str; 3] = ["", "stop", "tool_calls"];
const FAILED_ENDINGS: [&str; 5] =
    ["error", "abort", "cancel", "malformed", "insufficient_system_resource"];

#[derive(Default)]
pub(super) struct Assembly {
    text: Thinking,
    reasoning: String,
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
    // Not aliases, since some servers send both.
    reasoning_content: Option<String>,
    reasoning: Option<Value>,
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

        if let Some(Choice { delta, message, finish_reason }) =
            frame.choices.into_iter().flatten().next()
        {
            // Some servers send both, in a stream and out of one.
            let is_whole = message.is_some()
                && (delta.is_none() || frame.object.as_deref() == Some("chat.completion"));
            if let Some(delta) = if is_whole { message } else { delta } {
                self.add(delta, is_whole)?;
            }
            let ending = finish_reason
                .filter(|reason| !reason.is_empty())
                .or_else(|| is_whole.then(String::new));
            // A later frame may take back an ordinary ending, but not a bad one.
            if ending.is_some()
                && self.ending.as_deref().is_none_or(|earlier| ORDINARY_ENDINGS.contains(&earlier))
            {
                self.ending = ending;
            }
        }
        Ok(self.text.fresh())
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn is_whole(&self) -> bool {
        self.ending.is_some()
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let (thought, text) = self.text.split();
        let ending = self.ending.as_deref().map(str::to_lowercase);
        let cut_off = match ending.as_deref() {
            None if !self.closed => {
                return Err(Failure::new(Kind::Broken, "it ended before it was finished"));
            }
            None if text.is_empty() && self.calls.is_empty() && self.refusal.is_empty() => {
                return Err(Failure::new(Kind::Broken, "the stream closed with no reply in it"));
            }
            Some("content_filter") => {
                return Err(Failure::new(Kind::Filtered, "the reply was withheld"));
            }
            Some(reason) if FAILED_ENDINGS.iter().any(|failed| reason.contains(failed)) => {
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
        let mut reply = ModelReply::new(text);
        let unusual =
            self.ending.filter(|ending| !cut_off && !ORDINARY_ENDINGS.contains(&ending.as_str()));
        let kept = [
            ("reasoning", self.reasoning + thought),
            ("finish_reason", unusual.unwrap_or_default()),
        ];
        let kept: Value = kept.into_iter().filter(|(_, text)| !text.is_empty()).collect();
        reply.opaque = Some(kept).filter(|kept| *kept != serde_json::json!({}));
        reply.calls = self.calls.into_iter().filter_map(Call::finish).collect();
        (reply.usage, reply.cut_off) = (self.usage, cut_off);
        Ok(reply)
    }
}

impl Assembly {
    fn add(&mut self, delta: Delta, is_whole: bool) -> Result<(), Failure> {
        match delta.content {
            Some(Value::String(text)) => self.text.push(&text),
            Some(Value::Array(parts)) => parts
                .iter()
                .filter_map(|part| part["text"].as_str())
                .for_each(|text| self.text.push(text)),
            Some(other) => {
                return Err(Failure::new(Kind::Broken, format!("its content is {other}")));
            }
            None => {}
        }
        self.refusal.extend(delta.refusal);
        self.reasoning.extend(
            delta.reasoning_content.as_deref().or(delta.reasoning.as_ref().and_then(Value::as_str)),
        );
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
