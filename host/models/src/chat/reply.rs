//! Puts a reply together from its frames. An unstreamed reply is one frame.

#[cfg(test)]
mod tests;

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage, text::shorten};
use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::{CallDelta, Calls};
use crate::{
    ask::filled,
    assembly::{self, Assembler, append, check_parts, parse, unfinished},
    thinking::Thinking,
    transport::Failure,
};

const ORDINARY_ENDINGS: [&str; 3] = ["", "stop", "tool_calls"];
const FAILED_ENDINGS: [&str; 5] =
    ["error", "abort", "cancel", "malformed", "insufficient_system_resource"];

#[derive(Default)]
pub(crate) struct Assembly {
    text: Thinking,
    /// By the field that it came in.
    reasoning: Value,
    /// OpenRouter's signed reasoning.
    details: Vec<Value>,
    refusal: String,
    calls: Calls,
    usage: Option<Usage>,
    ending: Option<String>,
    closed: bool,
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
    reasoning_details: Option<Vec<serde_json::Map<String, Value>>>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    #[serde(default)]
    prompt_tokens_details: Value,
}

impl Assembler for Assembly {
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure> {
        if data.trim_ascii() == b"[DONE]" {
            self.closed = true;
            return Ok("");
        }
        let frame: Frame = parse(data)?;
        if frame.error.is_some() || frame.object.as_deref() == Some("error") {
            return Err(Failure::from_body(&parse(data)?));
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

    fn usage(&self) -> Option<Usage> {
        self.usage
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let is_parsed = !self.reasoning.is_null() || !self.details.is_empty();
        let (thought, text) = self.text.finish(is_parsed);
        let ending = self.ending.as_deref().map(str::to_lowercase);
        let cut_off = match ending.as_deref() {
            None if !self.closed => {
                return Err(unfinished());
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
            Some("model_length") => {
                return Err(Failure::new(Kind::ContextOverflow, "the reply filled the context"));
            }
            Some("length") => true,
            _ => false,
        };
        if !self.refusal.is_empty() {
            return Err(Failure::new(Kind::Refused, self.refusal));
        }
        let mut reply = ModelReply::new(text);
        let unusual =
            self.ending.filter(|ending| !cut_off && !ORDINARY_ENDINGS.contains(&ending.as_str()));
        let mut kept = self.reasoning;
        kept["reasoning_details"] = self.details.into();
        (kept["think"], kept["finish_reason"]) =
            (json!((!thought.is_empty()).then_some(thought)), json!(unusual));
        reply.opaque = Some(filled(kept)).filter(|kept| *kept != json!({}));
        reply.calls = self.calls.finish()?;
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
        match (delta.reasoning_content.as_deref(), delta.reasoning.as_ref().and_then(Value::as_str))
        {
            (Some(thought), _) if !thought.is_empty() => {
                append(&mut self.reasoning["reasoning_content"], thought)
            }
            (_, Some(thought)) if !thought.is_empty() => {
                append(&mut self.reasoning["reasoning"], thought)
            }
            _ => {}
        }
        delta
            .reasoning_details
            .into_iter()
            .flatten()
            .try_for_each(|detail| self.add_detail(detail.into()))?;
        delta.tool_calls.into_iter().flatten().try_for_each(|part| self.calls.add(part, is_whole))
    }

    /// One that is streamed comes in fragments of one type and index, its signature last.
    fn add_detail(&mut self, detail: Value) -> Result<(), Failure> {
        let goes_on = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["data"].is_null()
                && assembly::text(&last["signature"]).is_empty()
        };
        let Some(last) = self.details.last_mut().filter(goes_on) else {
            self.details.push(detail);
            return check_parts(self.details.len());
        };
        for (field, value) in
            detail.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            match field.as_str() {
                "text" | "summary" => append(&mut last[field], assembly::text(value)),
                _ => last[field] = value.clone(),
            }
        }
        Ok(())
    }
}

impl Tokens {
    fn usage(self) -> Option<Usage> {
        let output = self.completion_tokens.unwrap_or(0);
        let input =
            self.prompt_tokens.or(self.total_tokens.map(|total| total.saturating_sub(output)));
        // Gemini counts its thinking in the total alone.
        let output = output.max(self.total_tokens.unwrap_or(0).saturating_sub(input?));
        assembly::openai_usage(input?, output, &self.prompt_tokens_details)
    }
}
