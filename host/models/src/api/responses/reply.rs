//! Builds a reply from a response's finished items. Its fragments are used only for streaming.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage};
use serde_json::{Value, json};

use crate::{
    attempt_error::AttemptError,
    json::{count, items, text},
    reply::{
        ReplyParser, check_call_count, check_part_count, openai_usage, parse_frame, tool_call,
        unfinished,
    },
};

/// Separates two messages of one response.
const SEPARATOR: &str = "\n\n";

#[derive(Default)]
pub(crate) struct Parser {
    items: Vec<Value>,
    /// The final response, once it has arrived.
    response: Option<Value>,
    /// The separator to stream before the next fragment.
    separator: &'static str,
    new_text: String,
}

impl ReplyParser for Parser {
    fn feed(&mut self, data: &[u8]) -> Result<&str, AttemptError> {
        let mut frame = parse_frame(data)?;
        self.new_text.clear();
        match text(&frame["type"]) {
            "response.output_text.delta" => {
                self.new_text.extend([std::mem::take(&mut self.separator), text(&frame["delta"])])
            }
            "response.output_item.done" => {
                if frame["item"]["type"] == "message" {
                    self.separator = SEPARATOR;
                }
                self.items.push(frame["item"].take());
                check_part_count(self.items.len())?;
            }
            "response.completed" | "response.incomplete" => {
                self.response = Some(frame["response"].take())
            }
            "response.failed" => return Err(AttemptError::from_body(&frame["response"])),
            "" if frame["output"].is_array() => self.response = Some(frame),
            _ => {}
        }
        Ok(&self.new_text)
    }

    fn is_closed(&self) -> bool {
        self.response.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        let usage = &self.response.as_ref()?["usage"];
        openai_usage(
            count(&usage["input_tokens"]),
            count(&usage["output_tokens"]),
            &usage["input_tokens_details"],
        )
    }

    fn finish(self) -> Result<ModelReply, AttemptError> {
        let usage = self.usage();
        let response = self.response.ok_or_else(unfinished)?;
        let output = if self.items.is_empty() { items(&response["output"]) } else { &self.items };
        let of_kind = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
        let join_messages = |field| {
            let texts = of_kind("message").map(|message| {
                items(&message["content"]).iter().map(|part| text(&part[field])).collect::<String>()
            });
            texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(SEPARATOR)
        };
        let reason = text(&response["incomplete_details"]["reason"]);
        if reason == "content_filter" {
            return Err(AttemptError::new(Kind::Filtered, "the reply was withheld"));
        }
        let refusal = join_messages("refusal");
        if !refusal.is_empty() {
            return Err(AttemptError::new(Kind::Refused, refusal));
        }
        if matches!(text(&response["status"]), "failed" | "cancelled" | "queued" | "in_progress") {
            return Err(unfinished());
        }
        let mut reply = ModelReply::new(join_messages("text"));
        reply.calls = of_kind("function_call")
            .map(|call| tool_call(text(&call["call_id"]), text(&call["name"]), &call["arguments"]))
            .collect();
        check_call_count(reply.calls.len())?;

        // The provider stores nothing, so reasoning can be sent back only with its encrypted
        // content.
        let is_worth_keeping = (of_kind("reasoning").next().is_some()
            || output.iter().any(|item| item["phase"].is_string()))
            && of_kind("reasoning").all(|item| !text(&item["encrypted_content"]).is_empty())
            && output.last().is_some_and(|item| item["type"] != "reasoning");
        if is_worth_keeping {
            reply.opaque = Some(json!({ "items": output }));
        }
        reply.usage = usage;
        reply.cut_off = !reason.is_empty() || response["status"] == "incomplete";
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::testing::parse_events;

    fn parse(items: &[Value], last: Value) -> Result<ModelReply, Kind> {
        let done =
            items.iter().map(|item| json!({ "type": "response.output_item.done", "item": item }));
        parse_events::<Parser>(&done.chain([last]).collect::<Vec<_>>())
    }

    fn message(part: Value) -> Value {
        json!({ "type": "message", "content": [part] })
    }

    #[test]
    fn reasoning_is_kept_only_if_it_can_be_sent_back() -> Result<(), Kind> {
        let answer = message(json!({ "text": "你好" }));
        let completed = json!({ "type": "response.completed", "response": {} });
        let reasoning =
            |content| json!({ "type": "reasoning", "id": "r", "encrypted_content": content });
        for (items, is_kept) in [
            (vec![reasoning("e"), answer.clone()], true),
            (vec![reasoning(""), answer.clone()], false),
            (vec![answer.clone(), reasoning("e")], false),
        ] {
            let reply = parse(&items, completed.clone())?;
            assert_eq!(
                (reply.content.text(), reply.opaque),
                ("你好", is_kept.then(|| json!({ "items": items })))
            );
        }
        Ok(())
    }

    #[test]
    fn a_stream_that_ends_badly_is_an_error() {
        let incomplete = |reason| json!({ "type": "response.incomplete", "response": { "incomplete_details": { "reason": reason } } });
        let answer = [message(json!({ "text": "so far" }))];
        assert_eq!(
            parse(&answer, incomplete("max_output_tokens")).map(|reply| reply.cut_off),
            Ok(true)
        );
        for (last, kind) in [
            (incomplete("content_filter"), Kind::Filtered),
            (
                json!({ "type": "response.failed", "response": { "error": { "code": "rate_limit_exceeded", "message": "wait" } } }),
                Kind::RateLimited,
            ),
            (json!({ "type": "error", "code": null, "message": "failed" }), Kind::Unavailable),
            (json!({ "type": "response.in_progress" }), Kind::Broken),
        ] {
            assert_eq!(parse(&answer, last.clone()), Err(kind), "{last}");
        }
    }
}
