//! Builds a reply from its lines of JSON.

use folkmoot_core::types::{ModelReply, ToolCall};
use serde_json::{Value, json};

use crate::{
    attempt_error::AttemptError,
    json::{count, items, text},
    reply::{
        ReplyParser, SplitText, ThinkTagSplitter, check_call_count, parse_frame, reported_usage,
        tool_call, unfinished,
    },
};

#[derive(Default)]
pub(crate) struct Parser {
    text: ThinkTagSplitter,
    thinking: String,
    calls: Vec<ToolCall>,
    /// The frame that is marked `done`, which has the usage.
    last: Option<Value>,
}

impl ReplyParser for Parser {
    fn feed(&mut self, data: &[u8]) -> Result<&str, AttemptError> {
        let frame = parse_frame(data)?;
        let message = &frame["message"];
        self.text.push(text(&message["content"]));
        self.thinking += text(&message["thinking"]);
        self.calls.extend(items(&message["tool_calls"]).iter().map(|call| {
            let function = &call["function"];
            tool_call(text(&call["id"]), text(&function["name"]), &function["arguments"])
        }));
        check_call_count(self.calls.len())?;
        if frame["done"] == true {
            self.last = Some(frame);
        }
        Ok(self.text.take_new_text())
    }

    fn is_closed(&self) -> bool {
        self.last.is_some()
    }

    fn finish(self) -> Result<ModelReply, AttemptError> {
        let last = self.last.ok_or_else(unfinished)?;
        let SplitText { thought, answer } = self.text.finish(!self.thinking.is_empty());
        let mut reply = ModelReply::new(answer);
        if !self.thinking.is_empty() {
            reply.opaque = Some(json!({ "thinking": self.thinking }));
        } else if !thought.is_empty() {
            reply.opaque = Some(json!({ "think": thought }));
        }
        reply.usage =
            reported_usage(count(&last["prompt_eval_count"]), count(&last["eval_count"]), 0);
        reply.calls = self.calls;
        reply.cut_off = last["done_reason"] == "length";
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use folkmoot_core::types::ModelErrorKind as Kind;

    use super::*;
    use crate::transport::{Framing, testing::parse_stream};

    #[test]
    fn a_reply_is_complete_only_when_it_is_marked_done() {
        let parse = |last| {
            let first = json!({ "message": { "content": "你好", "tool_calls": [{ "function": { "name": "now" } }] }, "done": false });
            parse_stream::<Parser>(Framing::JsonLines, &format!("{first}\r\n\n{last}"))
        };
        assert_eq!(parse(r#"{"done":true}"#), Ok(ModelReply::new("你好").call("now", json!({}))));
        assert_eq!(parse(r#"{"error":"runner stopped"}"#), Err(Kind::Unavailable));
        assert_eq!(parse(r#"{"done":tr"#), Err(Kind::Broken));
        assert_eq!(parse(""), Err(Kind::Broken));
    }
}
