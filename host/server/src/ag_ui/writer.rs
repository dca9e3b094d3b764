//! Turns a run's events into AG-UI's events for text and tool calls.
//!
//! AG-UI has no event that takes streamed text back, as a retry needs. So this keeps the list of
//! messages that the client has, and then sends that list again without the text.

use std::{collections::HashMap, mem};

use folkmoot_core::types::USER;
use folkmoot_host::Event;
use serde_json::{Value, json};

use crate::{run_manager::NumberedEvent, streamed_text::StreamedText};

pub(super) struct EventWriter {
    /// The client's messages, as the events so far have left them.
    messages: Vec<Value>,
    /// The replies that are arriving, by their speakers' paths.
    replies: HashMap<String, Reply>,
    /// What each speaker last said beside its tool calls.
    remarks: HashMap<String, String>,
    /// The start of the ids of messages that begin with the current event.
    id_prefix: String,
    /// The events that are yet to be sent.
    pending: Vec<Value>,
}

#[derive(Default)]
struct Reply {
    text: StreamedText,
    /// Its message's id, once some of it has been sent.
    id: Option<String>,
}

impl EventWriter {
    pub(super) fn new(messages: Vec<Value>) -> Self {
        Self {
            messages,
            replies: HashMap::new(),
            remarks: HashMap::new(),
            id_prefix: String::new(),
            pending: Vec::new(),
        }
    }

    pub(super) fn write(&mut self, run: &str, numbered: &NumberedEvent) -> Vec<Value> {
        self.id_prefix = format!("{run}-{}", numbered.number);
        match &*numbered.event {
            Event::TextDelta { source, text, offset, within, .. } => {
                self.add_fragment(path(within, source), *offset, text);
            }
            Event::ModelRetry { source: Some(source), within, .. } => {
                self.discard(&path(within, source));
            }
            Event::ModelReply { source: Some(source), remark: Some(remark), within, .. } => {
                let speaker = path(within, source);
                self.finish_message(&speaker, remark.text());
                self.remarks.insert(speaker, remark.to_string());
            }
            Event::Message { source, content, turn: 1.., handoff, within, .. } => {
                let speaker = path(within, source);
                let remark = self.remarks.remove(&speaker);
                // The message of a handoff is often the remark that came with it.
                if handoff.is_none() || remark.as_deref() != Some(content.text()) {
                    self.finish_message(&speaker, content.text());
                }
            }
            // A call that is made again keeps its id, and the client has it already.
            Event::ToolCall { source, id, name, arguments, attempt: 1, within, .. } => {
                self.add_call(&path(within, source), id, name, arguments);
            }
            Event::ToolResult { id, content, .. } => self.add_result(id, content.text()),
            Event::RunFinished { .. } => {
                for speaker in Vec::from_iter(self.replies.keys().cloned()) {
                    self.discard(&speaker);
                }
            }
            _ => {}
        }
        mem::take(&mut self.pending)
    }

    fn add_fragment(&mut self, speaker: String, offset: usize, fragment: &str) {
        // A second reply has begun, so the first was not the speaker's message.
        if offset == 0 {
            self.discard(&speaker);
        }
        let mut reply = self.replies.remove(&speaker).unwrap_or_default();
        reply.text.add(offset, fragment);
        if let Some(unsent) = reply.text.take_unsent() {
            let id = reply.id.get_or_insert_with(|| self.start_message(&speaker));
            self.add_text(id, &unsent);
        }
        self.replies.insert(speaker, reply);
    }

    fn finish_message(&mut self, speaker: &str, text: &str) {
        let rest = self.replies.get(speaker).and_then(|reply| reply.text.rest_of(text));
        if rest.is_none() {
            self.discard(speaker);
        }
        let id = match self.replies.remove(speaker).and_then(|reply| reply.id) {
            Some(id) => id,
            None if text.is_empty() => return,
            None => self.start_message(speaker),
        };
        self.add_text(&id, rest.unwrap_or(text));
        self.pending.push(json!({ "type": "TEXT_MESSAGE_END", "messageId": id }));
    }

    /// Takes back what has been sent of a speaker's reply.
    fn discard(&mut self, speaker: &str) {
        let Some(id) = self.replies.remove(speaker).and_then(|reply| reply.id) else { return };
        self.messages.retain(|message| message["id"] != id);
        self.pending.push(json!({ "type": "TEXT_MESSAGE_END", "messageId": id }));
        self.pending.push(json!({ "type": "MESSAGES_SNAPSHOT", "messages": self.messages }));
    }

    /// Returns the message's id.
    fn start_message(&mut self, speaker: &str) -> String {
        let id = self.new_id();
        let role = if speaker == USER { "user" } else { "assistant" };
        self.messages.push(json!({ "id": id, "role": role, "name": speaker, "content": "" }));
        self.pending.push(
            json!({ "type": "TEXT_MESSAGE_START", "messageId": id, "role": role, "name": speaker }),
        );
        id
    }

    fn add_text(&mut self, id: &str, text: &str) {
        let message = self.messages.iter_mut().rfind(|message| message["id"] == id);
        if let Some(Value::String(content)) = message.and_then(|it| it.get_mut("content"))
            && !text.is_empty()
        {
            *content += text;
            self.pending
                .push(json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": text }));
        }
    }

    fn add_call(&mut self, speaker: &str, id: &str, name: &str, arguments: &Value) {
        let parent = self.new_id();
        let arguments = arguments.to_string();
        let function = json!({ "name": name, "arguments": arguments });
        let calls = json!([{ "id": id, "type": "function", "function": function }]);
        self.messages.push(
            json!({ "id": parent, "role": "assistant", "name": speaker, "toolCalls": calls }),
        );
        self.pending.extend([
            json!({
                "type": "TOOL_CALL_START",
                "toolCallId": id,
                "toolCallName": name,
                "parentMessageId": parent,
            }),
            json!({ "type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": arguments }),
            json!({ "type": "TOOL_CALL_END", "toolCallId": id }),
        ]);
    }

    fn add_result(&mut self, call: &str, content: &str) {
        let id = self.new_id();
        self.messages
            .push(json!({ "id": id, "role": "tool", "toolCallId": call, "content": content }));
        self.pending.push(
            json!({ "type": "TOOL_CALL_RESULT", "messageId": id, "toolCallId": call, "content": content }),
        );
    }

    /// Fragments share the number of the event before them, so the number alone is not unique.
    fn new_id(&self) -> String {
        format!("{}-{}", self.id_prefix, self.messages.len())
    }
}

/// A speaker's name, after those of the inner teams that it is in.
fn path(within: &[String], source: &str) -> String {
    [within, &[source.to_owned()]].concat().join("/")
}
