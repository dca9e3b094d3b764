//! Builds a reply from Converse's events.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage};
use serde_json::{Value, json};

use crate::{
    attempt_error::AttemptError,
    json::{append, count, items, text},
    reply::{
        ReplyParser, check_call_count, check_part_count, parse_frame, reported_usage, tool_call,
        unfinished,
    },
};

#[derive(Default)]
pub(crate) struct Parser {
    blocks: Vec<Block>,
    usage: Value,
    stop_reason: Option<String>,
    new_text: String,
}

/// Has the fields of every kind of block, so that no frame can have the wrong shape for it.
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

impl ReplyParser for Parser {
    fn feed(&mut self, data: &[u8]) -> Result<&str, AttemptError> {
        let frame = parse_frame(data)?;
        self.new_text.clear();
        for (index, block) in items(&frame["output"]["message"]["content"]).iter().enumerate() {
            self.add(&index.into(), block)?;
        }
        for (event, field) in [("contentBlockStart", "start"), ("contentBlockDelta", "delta")] {
            if let Some(event) = frame.get(event) {
                self.add(&event["contentBlockIndex"], &event[field])?;
            }
        }
        if let Some(stop_reason) = frame.get("messageStop").unwrap_or(&frame)["stopReason"].as_str()
        {
            self.stop_reason = Some(stop_reason.into());
        }
        if let Some(usage) = frame.get("metadata").unwrap_or(&frame).get("usage") {
            self.usage = usage.clone();
        }
        Ok(&self.new_text)
    }

    fn is_closed(&self) -> bool {
        self.is_complete() && !self.usage.is_null()
    }

    fn is_complete(&self) -> bool {
        self.stop_reason.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        let read = count(&self.usage["cacheReadInputTokens"]);
        let written = count(&self.usage["cacheWriteInputTokens"]);
        let input = count(&self.usage["inputTokens"]).saturating_add(read).saturating_add(written);
        let mut usage = reported_usage(input, count(&self.usage["outputTokens"]), read)?;
        usage.cache_write_tokens = written;
        Some(usage)
    }

    fn finish(self) -> Result<ModelReply, AttemptError> {
        let stop_reason = self.stop_reason.as_deref().ok_or_else(unfinished)?;
        let error_kind = match stop_reason {
            "guardrail_intervened" | "content_filtered" => Some(Kind::Filtered),
            "malformed_model_output" | "malformed_tool_use" => Some(Kind::Broken),
            "model_context_window_exceeded" => Some(Kind::ContextOverflow),
            _ => None,
        };
        if let Some(kind) = error_kind {
            return Err(AttemptError::new(kind, format!("it stopped with `{stop_reason}`")));
        }

        let mut reply =
            ModelReply::new(self.blocks.iter().map(|block| &*block.text).collect::<String>());
        let mut reasoning = Vec::new();
        for block in &self.blocks {
            reasoning.extend(block.signed_reasoning());
            if !block.tool.is_empty() {
                reply.calls.push(tool_call(&block.call_id, &block.tool, &block.input));
            }
        }
        check_call_count(reply.calls.len())?;
        if !reasoning.is_empty() {
            reply.opaque = Some(json!({ "reasoning": reasoning }));
        }

        reply.usage = self.usage();
        reply.cut_off = stop_reason == "max_tokens";
        Ok(reply)
    }
}

impl Parser {
    /// Adds a whole block or a fragment of one. Only a tool call has an event that starts its
    /// block, so any fragment may start one.
    fn add(&mut self, index: &Value, part: &Value) -> Result<(), AttemptError> {
        let position = match self.blocks.iter().rposition(|block| block.index == *index) {
            Some(position) => position,
            None => {
                self.blocks.push(Block { index: index.clone(), ..Block::default() });
                self.blocks.len() - 1
            }
        };
        self.blocks[position].add(part);
        self.new_text += text(&part["text"]);
        check_part_count(self.blocks.len())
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

    /// Returns the reasoning to send back. A model that does not sign its reasoning rejects it in a
    /// request.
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
