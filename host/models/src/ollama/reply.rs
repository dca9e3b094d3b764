//! Puts a reply together from its lines.

use folkmoot_core::types::{ModelReply, ToolCall};
use serde_json::{Value, json};

use crate::{
    assembly::{self, Assembler, check_calls, count, items, text, unfinished},
    thinking::Thinking,
    transport::Failure,
};

#[derive(Default)]
pub(crate) struct Assembly {
    text: Thinking,
    thinking: String,
    calls: Vec<ToolCall>,
    last: Option<Value>,
}

impl Assembler for Assembly {
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure> {
        let frame = assembly::frame(data)?;
        let message = &frame["message"];
        self.text.push(text(&message["content"]));
        self.thinking += text(&message["thinking"]);
        self.calls.extend(items(&message["tool_calls"]).iter().map(|call| {
            let function = &call["function"];
            assembly::call(text(&call["id"]), text(&function["name"]), &function["arguments"])
        }));
        check_calls(self.calls.len())?;
        self.last = (frame["done"] == true).then_some(frame);
        Ok(self.text.fresh())
    }

    fn is_closed(&self) -> bool {
        self.last.is_some()
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let last = self.last.ok_or_else(unfinished)?;
        let (thought, words) = self.text.finish(!self.thinking.is_empty());
        let mut reply = ModelReply::new(words);
        reply.opaque = match (self.thinking.as_str(), thought) {
            ("", "") => None,
            ("", thought) => Some(json!({ "think": thought })),
            (thinking, _) => Some(json!({ "thinking": thinking })),
        };
        reply.usage =
            assembly::usage(count(&last["prompt_eval_count"]), count(&last["eval_count"]), 0);
        (reply.calls, reply.cut_off) = (self.calls, last["done_reason"] == "length");
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use folkmoot_core::types::ModelErrorKind as Kind;

    use super::*;
    use crate::transport::Framing;

    #[test]
    fn a_reply_is_whole_only_when_it_says_so() {
        let assemble = |last| {
            let first = json!({ "message": { "content": "你好", "tool_calls": [{ "function": { "name": "now" } }] }, "done": false });
            assembly::assemble::<Assembly>(Framing::Lines, &format!("{first}\r\n\n{last}"))
        };
        assert_eq!(
            assemble(r#"{"done":true}"#),
            Ok(ModelReply::new("你好").call("now", json!({})))
        );
        assert_eq!(assemble(r#"{"error":"runner stopped"}"#), Err(Kind::Unavailable));
        assert_eq!(assemble(r#"{"done":tr"#), Err(Kind::Broken));
        assert_eq!(assemble(""), Err(Kind::Broken));
    }
}
