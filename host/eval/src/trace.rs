//! The parts of a run that are scored.

use folkmoot_host::{Event, Run};
use serde_json::{Value, json};

/// What a run was asked, what it did and what it answered.
pub(crate) struct RunTrace<'a> {
    pub(crate) task: &'a str,
    pub(crate) answer: &'a str,
    /// The tool calls in the order made, each as an object with `name` and `arguments`.
    pub(crate) calls: &'a [Value],
}

struct ToolCall {
    id: String,
    is_refused: bool,
    json: Value,
}

/// Reads a run's events to the end, and returns its tool calls. A refused call is left out, unless a
/// hook gave it a result that is not an error.
pub(crate) async fn collect_calls(run: &mut Run) -> Vec<Value> {
    let mut calls = Vec::new();
    while let Some(event) = run.next_event().await {
        match event {
            Event::ToolCall { id, name, arguments, refused, .. } => {
                let json = json!({ "name": name, "arguments": arguments });
                calls.push(ToolCall { id, is_refused: refused, json });
            }
            Event::ToolResult { id, is_error: true, .. } => {
                calls.retain(|call| !(call.is_refused && call.id == id));
            }
            _ => {}
        }
    }
    calls.into_iter().map(|call| call.json).collect()
}
