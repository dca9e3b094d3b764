//! Writes a reply in the Responses wire format, as one object or as a stream of events.

use async_stream::stream;
use axum::response::sse;
use futures_util::Stream;
use serde_json::{Value, json};

use crate::openai::reply::{FinalAnswer, Reply, ReplyChunk};

/// An item's id is one of these prefixes, followed by the id of its run.
pub(super) const MESSAGE_PREFIX: &str = "msg_";
pub(super) const REASONING_PREFIX: &str = "rs_";

/// Builds one response. A streamed one has the chat as a reasoning item, and then the answer.
pub(super) struct ResponseWriter {
    id: String,
    created: u64,
    model: String,
    /// The items that are finished.
    items: Vec<Value>,
    /// The text of the reasoning item, while that item is open.
    reasoning: Option<String>,
    /// Whether the answer's item has been opened.
    is_answering: bool,
    /// The events that are yet to be sent.
    pending: Vec<sse::Event>,
    sequence_number: u64,
}

impl ResponseWriter {
    pub(super) fn new(reply: &Reply, model: String) -> Self {
        Self {
            id: reply.id.clone(),
            created: reply.created,
            model,
            items: Vec::new(),
            reasoning: None,
            is_answering: false,
            pending: Vec::new(),
            sequence_number: 0,
        }
    }

    pub(super) fn into_response(mut self, answer: &FinalAnswer) -> Value {
        self.items.push(self.message(answer));
        self.finished(answer)
    }

    pub(super) fn into_events(mut self, reply: Reply) -> impl Stream<Item = sse::Event> {
        stream! {
            self.write_start();
            for event in std::mem::take(&mut self.pending) {
                yield event;
            }
            for await chunk in reply.chunks {
                match chunk {
                    Ok(ReplyChunk::Reasoning(text)) => self.write_reasoning(&text),
                    Ok(ReplyChunk::Words(text)) => self.write_words(&text),
                    Ok(ReplyChunk::Answer(answer)) => self.write_answer(&answer),
                    Err(error) => self.write_error(&error.message),
                }
                for event in std::mem::take(&mut self.pending) {
                    yield event;
                }
            }
        }
    }

    fn write_start(&mut self) {
        for kind in ["response.created", "response.in_progress"] {
            self.send(kind, json!({ "response": self.snapshot("in_progress") }));
        }
    }

    fn write_reasoning(&mut self, text: &str) {
        if self.reasoning.is_none() {
            self.open_item(
                json!({ "id": self.reasoning_id(), "type": "reasoning", "summary": [] }),
            );
            let part = json!({ "type": "summary_text", "text": "" });
            self.send_summary("response.reasoning_summary_part.added", json!({ "part": part }));
        }
        self.reasoning.get_or_insert_default().push_str(text);
        self.send_summary("response.reasoning_summary_text.delta", json!({ "delta": text }));
    }

    fn close_reasoning(&mut self) {
        let Some(text) = self.reasoning.take() else { return };
        let part = json!({ "type": "summary_text", "text": text });
        self.send_summary("response.reasoning_summary_text.done", json!({ "text": text }));
        self.send_summary("response.reasoning_summary_part.done", json!({ "part": part }));
        self.close_item(
            json!({ "id": self.reasoning_id(), "type": "reasoning", "summary": [part] }),
        );
    }

    fn write_words(&mut self, text: &str) {
        if !self.is_answering {
            self.is_answering = true;
            self.close_reasoning();
            let mut empty = self.message(&FinalAnswer::default());
            empty["status"] = "in_progress".into();
            empty["content"] = json!([]);
            self.open_item(empty);
            self.send_content("response.content_part.added", json!({ "part": text_part("") }));
        }
        if !text.is_empty() {
            let event = json!({ "delta": text, "logprobs": [] });
            self.send_content("response.output_text.delta", event);
        }
    }

    fn write_answer(&mut self, answer: &FinalAnswer) {
        self.write_words(&answer.unsent);
        let text = &answer.text;
        self.send_content("response.output_text.done", json!({ "text": text, "logprobs": [] }));
        self.send_content("response.content_part.done", json!({ "part": text_part(text) }));
        self.close_item(self.message(answer));
        let kind = format!("response.{}", status(answer));
        self.send(&kind, json!({ "response": self.finished(answer) }));
    }

    fn write_error(&mut self, message: &str) {
        self.close_reasoning();
        let error = json!({ "code": "server_error", "message": message, "param": null });
        // OpenAI's schema puts these fields at the top of the event, but its clients raise an
        // exception only if the event has an `error` object. So the event has both.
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
        self.pending.push(sse::Event::default().event(kind).data(event.to_string()));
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

    fn finished(&self, answer: &FinalAnswer) -> Value {
        let mut response = self.snapshot(status(answer));
        if answer.is_incomplete {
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
            // Clients require this field, but a run does not count reasoning tokens separately.
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": usage.total(),
        });
        response
    }

    fn message(&self, answer: &FinalAnswer) -> Value {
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

fn status(answer: &FinalAnswer) -> &'static str {
    if answer.is_incomplete { "incomplete" } else { "completed" }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] })
}
