//! Puts a response together. Only finished items count; fragments are merely shown.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, Usage};
use serde_json::{Value, json};

use crate::{
    assembly::{self, Assembler, check_calls, check_parts, count, items, text, unfinished},
    transport::Failure,
};

/// Between two messages of one response.
const GAP: &str = "\n\n";

#[derive(Default)]
pub(crate) struct Assembly {
    items: Vec<Value>,
    /// As it ended.
    response: Option<Value>,
    /// What goes before the next fragment.
    gap: &'static str,
    fresh: String,
}

impl Assembler for Assembly {
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure> {
        let mut frame = assembly::frame(data)?;
        self.fresh.clear();
        match text(&frame["type"]) {
            "response.output_text.delta" => {
                self.fresh.extend([std::mem::take(&mut self.gap), text(&frame["delta"])])
            }
            "response.output_item.done" => {
                if frame["item"]["type"] == "message" {
                    self.gap = GAP;
                }
                self.items.push(frame["item"].take());
                check_parts(self.items.len())?;
            }
            "response.completed" | "response.incomplete" => {
                self.response = Some(frame["response"].take())
            }
            "response.failed" => return Err(Failure::from_body(&frame["response"])),
            "" if frame["output"].is_array() => self.response = Some(frame),
            _ => {}
        }
        Ok(&self.fresh)
    }

    fn is_closed(&self) -> bool {
        self.response.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        let usage = &self.response.as_ref()?["usage"];
        assembly::openai_usage(
            count(&usage["input_tokens"]),
            count(&usage["output_tokens"]),
            &usage["input_tokens_details"],
        )
    }

    fn finish(self) -> Result<ModelReply, Failure> {
        let usage = self.usage();
        let response = self.response.ok_or_else(unfinished)?;
        let output = if self.items.is_empty() { items(&response["output"]) } else { &self.items };
        let of_kind = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
        let words = |field| {
            let each = of_kind("message").map(|message| {
                items(&message["content"]).iter().map(|part| text(&part[field])).collect::<String>()
            });
            each.filter(|words| !words.is_empty()).collect::<Vec<_>>().join(GAP)
        };
        let reason = text(&response["incomplete_details"]["reason"]);
        match (reason, words("refusal"), text(&response["status"])) {
            ("content_filter", ..) => {
                return Err(Failure::new(Kind::Filtered, "the reply was withheld"));
            }
            (_, refusal, _) if !refusal.is_empty() => {
                return Err(Failure::new(Kind::Refused, refusal));
            }
            (.., "failed" | "cancelled" | "queued" | "in_progress") => return Err(unfinished()),
            _ => {}
        }
        let mut reply = ModelReply::new(words("text"));
        reply.calls = of_kind("function_call")
            .map(|call| {
                assembly::call(text(&call["call_id"]), text(&call["name"]), &call["arguments"])
            })
            .collect();
        check_calls(reply.calls.len())?;

        // With nothing stored at the provider, reasoning can go back only with its encrypted content.
        let is_worth_keeping = (of_kind("reasoning").next().is_some()
            || output.iter().any(|item| item["phase"].is_string()))
            && of_kind("reasoning").all(|item| !text(&item["encrypted_content"]).is_empty())
            && output.last().is_some_and(|item| item["type"] != "reasoning");
        reply.opaque = is_worth_keeping.then(|| json!({ "items": output }));
        reply.usage = usage;
        reply.cut_off = !reason.is_empty() || response["status"] == "incomplete";
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assemble(items: &[Value], last: Value) -> Result<ModelReply, Kind> {
        let done =
            items.iter().map(|item| json!({ "type": "response.output_item.done", "item": item }));
        assembly::assemble_events::<Assembly>(&done.chain([last]).collect::<Vec<_>>())
    }

    fn message(part: Value) -> Value {
        json!({ "type": "message", "content": [part] })
    }

    #[test]
    fn reasoning_is_kept_only_if_it_can_go_back() -> Result<(), Kind> {
        let (words, completed) = (
            message(json!({ "text": "你好" })),
            json!({ "type": "response.completed", "response": {} }),
        );
        let reasoning =
            |content| json!({ "type": "reasoning", "id": "r", "encrypted_content": content });
        for (items, is_kept) in [
            (vec![reasoning("e"), words.clone()], true),
            (vec![reasoning(""), words.clone()], false),
            (vec![words.clone(), reasoning("e")], false),
        ] {
            let reply = assemble(&items, completed.clone())?;
            assert_eq!(
                (reply.content.text(), reply.opaque),
                ("你好", is_kept.then(|| json!({ "items": items })))
            );
        }
        Ok(())
    }

    #[test]
    fn no_bad_ending_is_taken_for_an_answer() {
        let incomplete = |reason| json!({ "type": "response.incomplete", "response": { "incomplete_details": { "reason": reason } } });
        let words = [message(json!({ "text": "so far" }))];
        assert_eq!(
            assemble(&words, incomplete("max_output_tokens")).map(|reply| reply.cut_off),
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
            assert_eq!(assemble(&words, last.clone()), Err(kind), "{last}");
        }
    }
}
