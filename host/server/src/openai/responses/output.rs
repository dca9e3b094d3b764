//! Responses: the reply, whole or as events.

use async_stream::stream;
use axum::response::sse;
use futures_util::Stream;
use serde_json::{Value, json};

use crate::{
    Fault,
    openai::reply::{Answer, Piece, Reply},
};

/// An item's id is one of these, and then the id of its run.
pub(super) const MESSAGE_PREFIX: &str = "msg_";
pub(super) const REASONING_PREFIX: &str = "rs_";

/// One response as it is written. A stream gives the chat as a reasoning item before the message.
pub(super) struct Output {
    id: String,
    created: u64,
    model: String,
    /// The items that are finished.
    items: Vec<Value>,
    /// The chat so far, while its item is open.
    discussion: Option<String>,
    /// The events that are yet to be sent.
    events: Vec<sse::Event>,
    sequence_number: u64,
}

impl Output {
    pub(super) fn new(reply: &Reply, model: String) -> Self {
        Self {
            id: reply.id.clone(),
            created: reply.created,
            model,
            items: Vec::new(),
            discussion: None,
            events: Vec::new(),
            sequence_number: 0,
        }
    }

    pub(super) fn response(mut self, answer: &Answer) -> Value {
        self.items.push(self.message(answer));
        self.finished(answer)
    }

    pub(super) fn events(mut self, reply: Reply) -> impl Stream<Item = sse::Event> {
        stream! {
            self.begin();
            for event in std::mem::take(&mut self.events) {
                yield event;
            }
            for await piece in reply.pieces {
                match piece {
                    Ok(Piece::Discussion(text)) => self.discuss(&text),
                    Ok(Piece::Answer(answer)) => self.answer(&answer),
                    Err(fault) => self.fail(&fault),
                }
                for event in std::mem::take(&mut self.events) {
                    yield event;
                }
            }
        }
    }

    fn begin(&mut self) {
        for kind in ["response.created", "response.in_progress"] {
            self.send(kind, json!({ "response": self.snapshot("in_progress") }));
        }
    }

    fn discuss(&mut self, text: &str) {
        if self.discussion.is_none() {
            self.open_item(
                json!({ "id": self.reasoning_id(), "type": "reasoning", "summary": [] }),
            );
            let part = json!({ "type": "summary_text", "text": "" });
            self.send_summary("response.reasoning_summary_part.added", json!({ "part": part }));
        }
        self.discussion.get_or_insert_default().push_str(text);
        self.send_summary("response.reasoning_summary_text.delta", json!({ "delta": text }));
    }

    fn end_discussion(&mut self) {
        let Some(text) = self.discussion.take() else { return };
        let part = json!({ "type": "summary_text", "text": text });
        self.send_summary("response.reasoning_summary_text.done", json!({ "text": text }));
        self.send_summary("response.reasoning_summary_part.done", json!({ "part": part }));
        self.close_item(
            json!({ "id": self.reasoning_id(), "type": "reasoning", "summary": [part] }),
        );
    }

    fn answer(&mut self, answer: &Answer) {
        self.end_discussion();
        let text = &answer.text;
        let mut empty = self.message(answer);
        empty["status"] = "in_progress".into();
        empty["content"] = json!([]);
        self.open_item(empty);
        self.send_content("response.content_part.added", json!({ "part": text_part("") }));
        self.send_content("response.output_text.delta", json!({ "delta": text, "logprobs": [] }));
        self.send_content("response.output_text.done", json!({ "text": text, "logprobs": [] }));
        self.send_content("response.content_part.done", json!({ "part": text_part(text) }));
        self.close_item(self.message(answer));
        let kind = format!("response.{}", status(answer));
        self.send(&kind, json!({ "response": self.finished(answer) }));
    }

    fn fail(&mut self, fault: &Fault) {
        self.end_discussion();
        let error = json!({ "code": "server_error", "message": fault.message, "param": null });
        // The event's type has these fields at its top, but clients raise only one that has `error`.
        let mut event = error.clone();
        event["error"] = error.clone();
        event["error"]["type"] = "server_error".into();
        self.send("error", event);
        let mut response = self.snapshot("failed");
        response["error"] = error;
        self.send("response.failed", json!({ "response": response }));
    }

    fn open_item(&mut self, item: Value) {
        let event = json!({ "output_index": self.items.len(), "item": item });
        self.send("response.output_item.added", event);
    }

    fn close_item(&mut self, item: Value) {
        let event = json!({ "output_index": self.items.len(), "item": item });
        self.send("response.output_item.done", event);
        self.items.push(item);
    }

    fn send_summary(&mut self, kind: &str, mut event: Value) {
        event["item_id"] = self.reasoning_id().into();
        event["output_index"] = self.items.len().into();
        event["summary_index"] = 0.into();
        self.send(kind, event);
    }

    fn send_content(&mut self, kind: &str, mut event: Value) {
        event["item_id"] = self.message_id().into();
        event["output_index"] = self.items.len().into();
        event["content_index"] = 0.into();
        self.send(kind, event);
    }

    fn send(&mut self, kind: &str, mut event: Value) {
        event["type"] = kind.into();
        event["sequence_number"] = self.sequence_number.into();
        self.sequence_number += 1;
        self.events.push(sse::Event::default().event(kind).data(event.to_string()));
    }

    fn snapshot(&self, status: &str) -> Value {
        json!({
            "id": self.id,
            "object": "response",
            "created_at": self.created,
            "model": self.model,
            "status": status,
            "error": null,
            "incomplete_details": null,
            "output": self.items,
            "parallel_tool_calls": false,
            "tool_choice": "none",
            "tools": [],
        })
    }

    fn finished(&self, answer: &Answer) -> Value {
        let mut response = self.snapshot(status(answer));
        if answer.is_cut_short {
            response["incomplete_details"] = json!({ "reason": "max_output_tokens" });
        }
        let usage = answer.usage;
        response["usage"] = json!({
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
            "output_tokens": usage.output_tokens,
            // Clients demand this field, and a run does not count such tokens apart.
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": usage.total(),
        });
        response
    }

    fn message(&self, answer: &Answer) -> Value {
        json!({
            "id": self.message_id(),
            "type": "message",
            "role": "assistant",
            "status": status(answer),
            "content": [text_part(&answer.text)],
        })
    }

    fn message_id(&self) -> String {
        format!("{MESSAGE_PREFIX}{}", self.id)
    }

    fn reasoning_id(&self) -> String {
        format!("{REASONING_PREFIX}{}", self.id)
    }
}

fn status(answer: &Answer) -> &'static str {
    if answer.is_cut_short { "incomplete" } else { "completed" }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] })
}
