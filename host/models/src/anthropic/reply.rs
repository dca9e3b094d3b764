//! Puts a message together from its events.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage};
use serde_json::{Map, Value, json};

use crate::{
    ask::arguments,
    assembly::{self, Assembler, append, check_calls, check_parts, count, items, text, unfinished},
    transport::Failure,
};

#[derive(Default)]
pub(crate) struct Assembly {
    /// Each with its index.
    blocks: Vec<(Value, Value)>,
    usage: Map<String, Value>,
    ending: Option<String>,
    is_closed: bool,
    fresh: String,
}

impl Assembler for Assembly {
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure> {
        let frame = assembly::frame(data)?;
        self.fresh.clear();
        match text(&frame["type"]) {
            "message" => {
                items(&frame["content"])
                    .iter()
                    .try_for_each(|block| self.start(&Value::Null, block))?;
                self.update(&frame, &frame["usage"]);
            }
            "message_start" => self.update(&frame["message"], &frame["message"]["usage"]),
            "content_block_start" => self.start(&frame["index"], &frame["content_block"])?,
            "content_block_delta" => self.add(&frame["index"], &frame["delta"])?,
            "message_delta" => self.update(&frame["delta"], &frame["usage"]),
            "message_stop" => self.is_closed = true,
            _ => {}
        }
        Ok(&self.fresh)
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn is_whole(&self) -> bool {
        self.ending.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        let tokens = |field| self.usage.get(field).map_or(0, count);
        let read = tokens("cache_read_input_tokens");
        let written = tokens("cache_creation_input_tokens");
        let input = tokens("input_tokens").saturating_add(read).saturating_add(written);
        let mut usage = assembly::usage(input, tokens("output_tokens"), read)?;
        usage.cache_write_tokens = written;
        Some(usage)
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let usage = self.usage();
        let cut_off = match self.ending.as_deref().ok_or_else(unfinished)? {
            "refusal" => return Err(Failure::new(Kind::Refused, "it stopped with `refusal`")),
            "model_context_window_exceeded" => {
                return Err(Failure::new(Kind::ContextOverflow, "the reply filled the context"));
            }
            "schema_enforcement_failed" => {
                return Err(Failure::new(Kind::Broken, "it does not fit its schema"));
            }
            ending => ["max_tokens", "pause_turn"].contains(&ending),
        };
        let mut blocks: Vec<_> = self.blocks.into_iter().map(|(_, block)| block).collect();
        let mut reply =
            ModelReply::new(blocks.iter().map(|block| text(&block["text"])).collect::<String>());
        for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
            let call = assembly::call(text(&block["id"]), text(&block["name"]), &block["input"]);
            block["input"] = arguments(&call);
            reply.calls.push(call);
        }
        check_calls(reply.calls.len())?;

        // It refuses a blank text that it has sent itself, and thinking that has no signature.
        blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
        let is_signed = |block: &Value| {
            !text(&block["signature"]).is_empty() || block["type"] == "redacted_thinking"
        };
        blocks.retain(|block| block["type"] != "thinking" || is_signed(block));
        let is_worth_keeping = blocks.iter().any(is_signed) && !blocks.iter().all(is_signed);
        reply.opaque = is_worth_keeping.then(|| json!({ "blocks": blocks }));

        reply.usage = usage;
        reply.cut_off = cut_off;
        Ok(reply)
    }
}

impl Assembly {
    fn start(&mut self, index: &Value, block: &Value) -> Result<(), Failure> {
        if !block.is_object() {
            return Err(Failure::new(Kind::Broken, "one of its blocks is no object"));
        }
        self.fresh += text(&block["text"]);
        self.blocks.push((index.clone(), block.clone()));
        check_parts(self.blocks.len())
    }

    fn add(&mut self, index: &Value, delta: &Value) -> Result<(), Failure> {
        let block = self.blocks.iter_mut().rev().find(|(known, _)| known == index);
        let (_, block) = block.ok_or_else(|| {
            Failure::new(Kind::Broken, "it adds to a block that it has not begun")
        })?;
        for (from, to) in [
            ("text", "text"),
            ("thinking", "thinking"),
            ("signature", "signature"),
            ("partial_json", "input"),
        ] {
            delta[from]
                .as_str()
                .filter(|fragment| !fragment.is_empty())
                .inspect(|fragment| append(&mut block[to], fragment));
        }
        self.fresh += text(&delta["text"]);
        Ok(())
    }

    /// The counts are totals so far, and a frame may leave some out.
    fn update(&mut self, message: &Value, usage: &Value) {
        self.ending = message["stop_reason"].as_str().map(Into::into).or(self.ending.take());
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64());
        self.usage.extend(counts.map(|(field, count)| (field.clone(), count.clone())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assemble(frames: &[Value]) -> Result<ModelReply, Kind> {
        assembly::assemble_events::<Assembly>(frames)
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
        let reply = assemble(&[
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
    fn no_bad_ending_is_taken_for_an_answer() {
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
                assemble(&[start(0, json!({ "type": "text", "text": "你好" })), last.clone()]),
                Err(kind),
                "{last}"
            );
        }
    }
}
