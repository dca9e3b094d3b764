//! The parts of a run that are scored.

use folkmoot_host::Event;
use serde::Serialize;
use serde_json::{Value, json};

/// What a team was asked, what it did and what it answered.
pub(crate) struct RunTrace<'a> {
    /// The turns of the case before `task`.
    pub(crate) earlier: &'a [Exchange],
    pub(crate) task: &'a str,
    pub(crate) answer: &'a str,
    pub(crate) activity: &'a Activity,
}

/// A task and the team's answer.
#[derive(Serialize)]
pub(crate) struct Exchange {
    pub(crate) task: String,
    pub(crate) answer: String,
}

/// What the agents said and called, in the order in which they did.
#[derive(Default)]
pub(crate) struct Activity {
    pub(crate) utterances: Vec<Utterance>,
    calls: Vec<ToolCall>,
}

/// An agent's message, or its remark beside a tool call.
pub(crate) struct Utterance {
    pub(crate) speaker: String,
    pub(crate) text: String,
}

struct ToolCall {
    id: String,
    is_refused: bool,
    has_failed: bool,
    json: Value,
}

impl Activity {
    pub(crate) fn add(&mut self, event: Event) {
        match event {
            Event::Message { source: speaker, content, turn: 1.., .. }
            | Event::ModelReply { source: Some(speaker), remark: Some(content), .. } => {
                self.utterances.push(Utterance { speaker, text: content.text().into() });
            }
            // A later attempt only repeats a call that a crash had cut short.
            Event::ToolCall { id, name, arguments, refused, attempt: ..=1, .. } => {
                let json = json!({ "name": name, "arguments": arguments });
                self.calls.push(ToolCall { id, is_refused: refused, has_failed: false, json });
            }
            Event::ToolResult { id, is_error: true, .. } => {
                for call in self.calls.iter_mut().filter(|call| call.id == id) {
                    call.has_failed = true;
                }
            }
            _ => {}
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.utterances.extend(later.utterances);
        self.calls.extend(later.calls);
    }

    /// Returns the tool calls, each as an object with `name` and `arguments`. A refused call is left
    /// out, unless a hook gave it a result that is not an error.
    pub(crate) fn calls(&self) -> Vec<Value> {
        let made = self.calls.iter().filter(|call| !(call.is_refused && call.has_failed));
        made.map(|call| call.json.clone()).collect()
    }

    /// Returns every call that an agent asked for, even if it was refused.
    pub(crate) fn attempted_calls(&self) -> impl Iterator<Item = &Value> {
        self.calls.iter().map(|call| &call.json)
    }
}
