//! Builds a reply from a candidate's chunks. Nothing marks the last chunk, so the stream is read to
//! its end.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage, text::shorten};
use serde_json::{Value, json};

use crate::{
    attempt_error::AttemptError,
    json::{append, count, items, non_empty, text, without_empty},
    reply::{
        ReplyParser, check_call_count, check_part_count, parse_frame, reported_usage, tool_call,
        unfinished,
    },
};

/// The field in which a reply asks to be continued, and in which the next request continues it.
pub(super) const CONTINUATION_TOKEN: &str = "continuationToken";

/// The endings of the stop reasons that mean a content filter.
const FILTERS: [&str; 7] =
    ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "LANGUAGE"];

#[derive(Default)]
pub(super) struct Parser {
    parts: Vec<Value>,
    usage: Option<Usage>,
    stop_reason: Option<String>,
    token: Option<String>,
    new_text: String,
}

impl ReplyParser for Parser {
    fn feed(&mut self, data: &[u8]) -> Result<&str, AttemptError> {
        let frame = parse_frame(data)?;
        if let Some(reason) = frame["promptFeedback"]["blockReason"].as_str() {
            return Err(AttemptError::new(
                Kind::Filtered,
                format!("the prompt was blocked for `{}`", shorten(reason, 80)),
            ));
        }
        self.usage = usage_in(&frame["usageMetadata"]).or(self.usage);

        let candidate = &frame["candidates"][0];
        if let Some(token) = candidate[CONTINUATION_TOKEN].as_str() {
            self.token = Some(token.into());
        }
        self.new_text.clear();
        for part in items(&candidate["content"]["parts"]) {
            self.add(part)?;
        }
        // A later chunk may replace an ordinary stop reason, but it may not hide an error.
        if let Some(reason) = candidate["finishReason"].as_str()
            && matches!(self.stop_reason.as_deref(), None | Some("STOP"))
        {
            self.stop_reason = Some(reason.into());
        }
        Ok(&self.new_text)
    }

    fn is_closed(&self) -> bool {
        false
    }

    fn is_complete(&self) -> bool {
        self.stop_reason.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        self.usage
    }

    fn finish(self) -> Result<ModelReply, AttemptError> {
        let stop_reason = self.stop_reason.ok_or_else(unfinished)?;
        if !["STOP", "MAX_TOKENS", "CONTINUATION"].contains(&stop_reason.as_str()) {
            let kind = if FILTERS.iter().any(|filter| stop_reason.ends_with(filter)) {
                Kind::Filtered
            } else {
                Kind::Broken
            };
            return Err(AttemptError::new(
                kind,
                format!("it ended with `{}`", shorten(&stop_reason, 80)),
            ));
        }
        let mut reply = ModelReply::new(self.parts.iter().map(answer_text).collect::<String>());
        let calls = self.parts.iter().filter_map(|part| part.get("functionCall"));
        reply.calls = calls.map(|call| tool_call("", text(&call["name"]), &call["args"])).collect();
        check_call_count(reply.calls.len())?;
        let token = if stop_reason == "CONTINUATION" { self.token } else { None };
        let opaque = json!({ "parts": self.parts, CONTINUATION_TOKEN: token });
        reply.opaque = non_empty(without_empty(opaque));
        reply.usage = self.usage;
        reply.cut_off = stop_reason != "STOP";
        Ok(reply)
    }
}

impl Parser {
    /// Adds a part. Consecutive fragments of text are joined, unless one of them has a signature.
    fn add(&mut self, part: &Value) -> Result<(), AttemptError> {
        let is_fragment =
            |part: &Value| part["text"].is_string() && part["thoughtSignature"].is_null();
        self.new_text += answer_text(part);
        if is_fragment(part) && part["text"] == "" {
            return Ok(());
        }
        match self.parts.last_mut() {
            Some(last)
                if is_fragment(last) && is_fragment(part) && last["thought"] == part["thought"] =>
            {
                append(&mut last["text"], text(&part["text"]))
            }
            _ => self.parts.push(part.clone()),
        }
        check_part_count(self.parts.len())
    }
}

fn usage_in(metadata: &Value) -> Option<Usage> {
    let tokens = |field: &str| count(&metadata[field]);
    let input = tokens("promptTokenCount").saturating_add(tokens("toolUsePromptTokenCount"));
    let output = tokens("candidatesTokenCount").saturating_add(tokens("thoughtsTokenCount"));
    reported_usage(input, output, tokens("cachedContentTokenCount"))
}

fn answer_text(part: &Value) -> &str {
    if part["thought"] == true { "" } else { text(&part["text"]) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::testing::parse_events;

    fn parse(frames: &[Value]) -> Result<ModelReply, Kind> {
        parse_events::<Parser>(frames)
    }

    fn chunk(part: Value, stop_reason: Option<&str>) -> Value {
        json!({ "candidates": [{ "content": { "parts": [part] }, "finishReason": stop_reason }] })
    }

    #[test]
    fn thoughts_stay_apart_and_text_may_follow_a_finish() -> Result<(), Kind> {
        let thought = json!({ "text": "DONE?", "thought": true });
        let signature = json!({ "text": "", "thoughtSignature": "c2ln" });
        let reply = parse(&[
            chunk(thought.clone(), None),
            chunk(json!({ "text": "你" }), Some("STOP")),
            chunk(json!({ "text": "好" }), None),
            chunk(signature.clone(), None),
            json!({ "usageMetadata": { "promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 30 } }),
        ])?;
        assert_eq!((reply.content.text(), reply.usage), ("你好", Some(Usage::new(9, 32))));
        assert_eq!(
            reply.opaque,
            Some(json!({ "parts": [thought, { "text": "你好" }, signature] }))
        );
        Ok(())
    }

    #[test]
    fn a_stream_that_ends_badly_is_an_error() {
        let stop = |reason| json!({ "candidates": [{ "content": {}, "finishReason": reason }] });
        assert_eq!(parse(&[stop("STOP")]), Ok(ModelReply::default()));
        for (frame, kind) in [
            (stop("MALFORMED_FUNCTION_CALL"), Kind::Broken),
            (stop("IMAGE_SAFETY"), Kind::Filtered),
            (json!({ "promptFeedback": { "blockReason": "OTHER" } }), Kind::Filtered),
        ] {
            assert_eq!(parse(&[frame.clone(), stop("STOP")]), Err(kind), "{frame}");
        }
        assert_eq!(parse(&[chunk(json!({ "text": "so far" }), None)]), Err(Kind::Broken));
    }
}
