//! Puts a message together from Converse's events.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage};
use serde_json::{Value, json};

use crate::{
    assembly::{self, Assembler, append, check_calls, check_parts, count, items, text, unfinished},
    transport::Failure,
};

#[derive(Default)]
pub(crate) struct Assembly {
    blocks: Vec<Block>,
    usage: Value,
    ending: Option<String>,
    fresh: String,
}

/// The fields of every kind of block, so that no frame can be of the wrong shape for one.
#[derive(Default)]
struct Block {
    index: Value,
    text: String,
    reasoning: String,
    signature: String,
    redacted: String,
    call_id: String,
    tool: String,
    input: Value,
}

impl Assembler for Assembly {
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure> {
        let frame = assembly::frame(data)?;
        self.fresh.clear();
        for (index, block) in items(&frame["output"]["message"]["content"]).iter().enumerate() {
            self.add(&index.into(), block)?;
        }
        for (event, field) in [("contentBlockStart", "start"), ("contentBlockDelta", "delta")] {
            if let Some(event) = frame.get(event) {
                self.add(&event["contentBlockIndex"], &event[field])?;
            }
        }
        if let Some(ending) = frame.get("messageStop").unwrap_or(&frame)["stopReason"].as_str() {
            self.ending = Some(ending.into());
        }
        if let Some(usage) = frame.get("metadata").unwrap_or(&frame).get("usage") {
            self.usage = usage.clone();
        }
        Ok(&self.fresh)
    }

    fn is_closed(&self) -> bool {
        self.is_whole() && !self.usage.is_null()
    }

    fn is_whole(&self) -> bool {
        self.ending.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        let read = count(&self.usage["cacheReadInputTokens"]);
        let written = count(&self.usage["cacheWriteInputTokens"]);
        let input = count(&self.usage["inputTokens"]).saturating_add(read).saturating_add(written);
        let mut usage = assembly::usage(input, count(&self.usage["outputTokens"]), read)?;
        usage.cache_write_tokens = written;
        Some(usage)
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let ending = self.ending.as_deref().ok_or_else(unfinished)?;
        let failure = match ending {
            "guardrail_intervened" | "content_filtered" => Some(Kind::Filtered),
            "malformed_model_output" | "malformed_tool_use" => Some(Kind::Broken),
            "model_context_window_exceeded" => Some(Kind::ContextOverflow),
            _ => None,
        };
        if let Some(kind) = failure {
            return Err(Failure::new(kind, format!("it stopped with `{ending}`")));
        }

        let mut reply =
            ModelReply::new(self.blocks.iter().map(|block| &*block.text).collect::<String>());
        let mut reasoning = Vec::new();
        for block in &self.blocks {
            reasoning.extend(block.signed_reasoning());
            if !block.tool.is_empty() {
                reply.calls.push(assembly::call(&block.call_id, &block.tool, &block.input));
            }
        }
        check_calls(reply.calls.len())?;
        reply.opaque = (!reasoning.is_empty()).then(|| json!({ "reasoning": reasoning }));

        reply.usage = self.usage();
        reply.cut_off = ending == "max_tokens";
        Ok(reply)
    }
}

impl Assembly {
    /// Takes a whole block or a fragment of one. Only a call's block is begun by an event of its own.
    fn add(&mut self, index: &Value, part: &Value) -> Result<(), Failure> {
        let position = self.blocks.iter().rposition(|block| block.index == *index);
        let position = position.unwrap_or_else(|| {
            self.blocks.push(Block { index: index.clone(), ..Block::default() });
            self.blocks.len() - 1
        });
        self.blocks[position].add(part);
        self.fresh += text(&part["text"]);
        check_parts(self.blocks.len())
    }
}

impl Block {
    fn add(&mut self, part: &Value) {
        self.text += text(&part["text"]);

        let reasoning = &part["reasoningContent"];
        let readable = reasoning.get("reasoningText").unwrap_or(reasoning);
        self.reasoning += text(&readable["text"]);
        self.signature += text(&readable["signature"]);
        self.redacted += text(&reasoning["redactedContent"]);

        let call = &part["toolUse"];
        self.call_id += text(&call["toolUseId"]);
        self.tool += text(&call["name"]);
        match &call["input"] {
            Value::Null => {}
            Value::String(fragment) => append(&mut self.input, fragment),
            whole => self.input = whole.clone(),
        }
    }

    /// Models that do not sign their reasoning refuse to be sent it.
    fn signed_reasoning(&self) -> Option<Value> {
        let content = if !self.redacted.is_empty() {
            json!({ "redactedContent": self.redacted })
        } else if !self.signature.is_empty() {
            json!({ "reasoningText": { "text": self.reasoning, "signature": self.signature } })
        } else {
            return None;
        };
        Some(json!({ "reasoningContent": content }))
    }
}
