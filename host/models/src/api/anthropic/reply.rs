//! Builds a reply from the events of a message.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage};
use serde_json::{Map, Value, json};

use crate::{
    attempt_error::AttemptError,
    json::{append, count, items, text},
    reply::{
        ReplyParser, check_call_count, check_part_count, parse_frame, reported_usage, tool_call,
        unfinished,
    },
    request::object_arguments,
};

#[derive(Default)]
pub(crate) struct Parser {
    blocks: Vec<IndexedBlock>,
    usage: Map<String, Value>,
    stop_reason: Option<String>,
    is_closed: bool,
    new_text: String,
}

struct IndexedBlock {
    /// The number by which later events refer to the block.
    index: Value,
    block: Value,
}

impl ReplyParser for Parser {
    fn feed(&mut self, data: &[u8]) -> Result<&str, AttemptError> {
        let frame = parse_frame(data)?;
        self.new_text.clear();
        match text(&frame["type"]) {
            "message" => {
                for block in items(&frame["content"]) {
                    self.start_block(&Value::Null, block)?;
                }
                self.update(&frame, &frame["usage"]);
            }
            "message_start" => self.update(&frame["message"], &frame["message"]["usage"]),
            "content_block_start" => self.start_block(&frame["index"], &frame["content_block"])?,
            "content_block_delta" => self.add_delta(&frame["index"], &frame["delta"])?,
            "message_delta" => self.update(&frame["delta"], &frame["usage"]),
            "message_stop" => self.is_closed = true,
            _ => {}
        }
        Ok(&self.new_text)
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn is_complete(&self) -> bool {
        self.stop_reason.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        let tokens = |field| self.usage.get(field).map_or(0, count);
        let read = tokens("cache_read_input_tokens");
        let written = tokens("cache_creation_input_tokens");
        let input = tokens("input_tokens").saturating_add(read).saturating_add(written);
        let mut usage = reported_usage(input, tokens("output_tokens"), read)?;
        usage.cache_write_tokens = written;
        Some(usage)
    }

    fn finish(self) -> Result<ModelReply, AttemptError> {
        let usage = self.usage();
        let cut_off = match self.stop_reason.as_deref().ok_or_else(unfinished)? {
            "refusal" => return Err(AttemptError::new(Kind::Refused, "it stopped with `refusal`")),
            "model_context_window_exceeded" => {
                return Err(AttemptError::new(
                    Kind::ContextOverflow,
                    "the reply filled the context",
                ));
            }
            "schema_enforcement_failed" => {
                return Err(AttemptError::new(Kind::Broken, "it does not fit its schema"));
            }
            stop_reason => ["max_tokens", "pause_turn"].contains(&stop_reason),
        };
        let mut blocks: Vec<_> = self.blocks.into_iter().map(|indexed| indexed.block).collect();
        let mut reply =
            ModelReply::new(blocks.iter().map(|block| text(&block["text"])).collect::<String>());
        for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
            let call = tool_call(text(&block["id"]), text(&block["name"]), &block["input"]);
            block["input"] = object_arguments(&call);
            reply.calls.push(call);
        }
        check_call_count(reply.calls.len())?;

        reply.opaque = blocks_to_send_back(blocks);

        reply.usage = usage;
        reply.cut_off = cut_off;
        Ok(reply)
    }
}

/// Returns the blocks of a reply that has both signed thinking and an answer. Any other reply can
/// be rebuilt from its text and its calls.
fn blocks_to_send_back(mut blocks: Vec<Value>) -> Option<Value> {
    let is_signed = |block: &Value| {
        !text(&block["signature"]).is_empty() || block["type"] == "redacted_thinking"
    };
    // The API rejects blank text and unsigned thinking, even if it sent them itself.
    blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    blocks.retain(|block| block["type"] != "thinking" || is_signed(block));
    if blocks.iter().any(is_signed) && !blocks.iter().all(is_signed) {
        Some(json!({ "blocks": blocks }))
    } else {
        None
    }
}

impl Parser {
    fn start_block(&mut self, index: &Value, block: &Value) -> Result<(), AttemptError> {
        if !block.is_object() {
            return Err(AttemptError::new(Kind::Broken, "one of its blocks is no object"));
        }
        self.new_text += text(&block["text"]);
        self.blocks.push(IndexedBlock { index: index.clone(), block: block.clone() });
        check_part_count(self.blocks.len())
    }

    fn add_delta(&mut self, index: &Value, delta: &Value) -> Result<(), AttemptError> {
        let Some(indexed) = self.blocks.iter_mut().rfind(|block| block.index == *index) else {
            return Err(AttemptError::new(
                Kind::Broken,
                "it adds to a block that it has not begun",
            ));
        };
        for (from, to) in [
            ("text", "text"),
            ("thinking", "thinking"),
            ("signature", "signature"),
            ("partial_json", "input"),
        ] {
            let fragment = text(&delta[from]);
            if !fragment.is_empty() {
                append(&mut indexed.block[to], fragment);
            }
        }
        self.new_text += text(&delta["text"]);
        Ok(())
    }

    /// Stores the stop reason and the token counts. Each count is a running total, and a frame may
    /// leave some out.
    fn update(&mut self, message: &Value, usage: &Value) {
        if let Some(reason) = message["stop_reason"].as_str() {
            self.stop_reason = Some(reason.into());
        }
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64());
        self.usage.extend(counts.map(|(field, count)| (field.clone(), count.clone())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::testing::parse_events;

    fn parse(frames: &[Value]) -> Result<ModelReply, Kind> {
        parse_events::<Parser>(frames)
    }

    fn start(index: u32, block: Value) -> Value {
        json!({ "type": "content_block_start", "index": index, "content_block": block })
    }

    fn delta(index: u32, delta: Value) -> Value {
        json!({ "type": "content_block_delta", "index": index, "delta": delta })
    }

    fn stop(reason: &str) -> Value {
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 7, "input_tokens": null } })
    }

    #[test]
    fn empty_thinking_is_kept_blank_text_is_not_and_usage_counts_the_cache() -> Result<(), Kind> {
        let usage = json!({ "input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": 1 });
        let call = json!({ "type": "tool_use", "id": "t", "name": "now", "input": {} });
        let reply = parse(&[
            json!({ "type": "message_start", "message": { "stop_reason": null, "usage": usage } }),
            json!({ "type": "ping" }),
            start(0, json!({ "type": "thinking", "thinking": "" })),
            delta(0, json!({ "type": "signature_delta", "signature": "c2ln" })),
            start(1, json!({ "type": "text", "text": "" })),
            start(2, call.clone()),
            delta(2, json!({ "type": "input_json_delta", "partial_json": "" })),
            stop("tool_use"),
        ])?;
        assert_eq!(
            reply.opaque,
            Some(
                json!({ "blocks": [{ "type": "thinking", "thinking": "", "signature": "c2ln" }, call] })
            )
        );
        assert_eq!(
            json!(reply.usage),
            json!({ "input_tokens": 321, "output_tokens": 7, "cached_tokens": 20, "cache_write_tokens": 300 })
        );
        Ok(())
    }

    #[test]
    fn a_stream_that_ends_badly_is_an_error() {
        for (last, kind) in [
            (json!({ "type": "message_stop" }), Kind::Broken),
            (
                json!({ "type": "error", "error": { "type": "overloaded_error", "message": "busy" } }),
                Kind::Unavailable,
            ),
            (stop("refusal"), Kind::Refused),
            (stop("model_context_window_exceeded"), Kind::ContextOverflow),
            (delta(9, json!({ "text": "x" })), Kind::Broken),
            (start(1, json!(7)), Kind::Broken),
            (json!([]), Kind::Broken),
        ] {
            assert_eq!(
                parse(&[start(0, json!({ "type": "text", "text": "你好" })), last.clone()]),
                Err(kind),
                "{last}"
            );
        }
    }
}
