//! Puts a candidate together from its chunks. Nothing marks the last, so all are read.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage, text::shorten};
use serde_json::{Value, json};

use crate::{
    ask::filled,
    assembly::{self, Assembler, append, check_calls, check_parts, count, items, text, unfinished},
    transport::Failure,
};

/// The field with which a reply asks to be continued, and a request continues it.
pub(super) const TOKEN: &str = "continuationToken";

const FILTERS: [&str; 7] =
    ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "LANGUAGE"];

#[derive(Default)]
pub(super) struct Assembly {
    parts: Vec<Value>,
    usage: Option<Usage>,
    ending: Option<String>,
    token: Option<String>,
    fresh: String,
}

impl Assembler for Assembly {
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure> {
        let frame = assembly::frame(data)?;
        if let Some(reason) = frame["promptFeedback"]["blockReason"].as_str() {
            return Err(Failure::new(
                Kind::Filtered,
                format!("the prompt was blocked for `{}`", shorten(reason, 80)),
            ));
        }
        let sum = |fields: [&str; 2]| {
            fields
                .iter()
                .map(|field| count(&frame["usageMetadata"][field]))
                .fold(0, u64::saturating_add)
        };
        let (input, output) = (
            sum(["promptTokenCount", "toolUsePromptTokenCount"]),
            sum(["candidatesTokenCount", "thoughtsTokenCount"]),
        );
        self.usage = assembly::usage(
            input,
            output,
            count(&frame["usageMetadata"]["cachedContentTokenCount"]),
        )
        .or(self.usage);

        let candidate = &frame["candidates"][0];
        if let Some(token) = candidate[TOKEN].as_str() {
            self.token = Some(token.into());
        }
        self.fresh.clear();
        items(&candidate["content"]["parts"]).iter().try_for_each(|part| self.add(part))?;
        // A later chunk may take back an ordinary ending, but not a bad one.
        if let Some(reason) = candidate["finishReason"]
            .as_str()
            .filter(|_| self.ending.as_deref().is_none_or(|it| it == "STOP"))
        {
            self.ending = Some(reason.into());
        }
        Ok(&self.fresh)
    }

    fn is_closed(&self) -> bool {
        false
    }

    fn is_whole(&self) -> bool {
        self.ending.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        self.usage
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let ending = self.ending.ok_or_else(unfinished)?;
        if !["STOP", "MAX_TOKENS", "CONTINUATION"].contains(&ending.as_str()) {
            let kind = if FILTERS.iter().any(|filter| ending.ends_with(filter)) {
                Kind::Filtered
            } else {
                Kind::Broken
            };
            return Err(Failure::new(kind, format!("it ended with `{}`", shorten(&ending, 80))));
        }
        let mut reply = ModelReply::new(self.parts.iter().map(words).collect::<String>());
        let calls = self.parts.iter().filter_map(|part| part.get("functionCall"));
        reply.calls =
            calls.map(|call| assembly::call("", text(&call["name"]), &call["args"])).collect();
        check_calls(reply.calls.len())?;
        let token = if ending == "CONTINUATION" { self.token } else { None };
        let kept = filled(json!({ "parts": self.parts, (TOKEN): token }));
        reply.opaque = Some(kept).filter(|kept| *kept != json!({}));
        (reply.usage, reply.cut_off) = (self.usage, ending != "STOP");
        Ok(reply)
    }
}

impl Assembly {
    /// Fragments of text are joined, but never to a part that has a signature.
    fn add(&mut self, part: &Value) -> Result<(), Failure> {
        let is_fragment =
            |part: &Value| part["text"].is_string() && part["thoughtSignature"].is_null();
        self.fresh += words(part);
        match self.parts.last_mut() {
            _ if is_fragment(part) && part["text"] == "" => {}
            Some(last)
                if is_fragment(last) && is_fragment(part) && last["thought"] == part["thought"] =>
            {
                append(&mut last["text"], text(&part["text"]))
            }
            _ => self.parts.push(part.clone()),
        }
        check_parts(self.parts.len())
    }
}

fn words(part: &Value) -> &str {
    if part["thought"] == true { "" } else { text(&part["text"]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assemble(frames: &[Value]) -> Result<ModelReply, Kind> {
        assembly::assemble_events::<Assembly>(frames)
    }

    fn chunk(part: Value, ending: Option<&str>) -> Value {
        json!({ "candidates": [{ "content": { "parts": [part] }, "finishReason": ending }] })
    }

    #[test]
    fn thoughts_stay_apart_and_text_may_follow_a_finish() -> Result<(), Kind> {
        let (thought, signature) = (
            json!({ "text": "DONE?", "thought": true }),
            json!({ "text": "", "thoughtSignature": "c2ln" }),
        );
        let reply = assemble(&[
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
    fn no_bad_ending_is_taken_for_an_answer() {
        let ending = |reason| json!({ "candidates": [{ "content": {}, "finishReason": reason }] });
        assert_eq!(assemble(&[ending("STOP")]), Ok(ModelReply::default()));
        for (frame, kind) in [
            (ending("MALFORMED_FUNCTION_CALL"), Kind::Broken),
            (ending("IMAGE_SAFETY"), Kind::Filtered),
            (json!({ "promptFeedback": { "blockReason": "OTHER" } }), Kind::Filtered),
        ] {
            assert_eq!(assemble(&[frame.clone(), ending("STOP")]), Err(kind), "{frame}");
        }
        assert_eq!(assemble(&[chunk(json!({ "text": "so far" }), None)]), Err(Kind::Broken));
    }
}
