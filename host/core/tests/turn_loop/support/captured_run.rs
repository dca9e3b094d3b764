//! Reads a run's events, so that a test can assert on them.

use folkmoot_core::{run::Run, types::Event};
use serde_json::{Value, json};

use super::Request;

/// The events of a run that has ended, and the requests that its models received.
#[derive(Debug)]
pub(crate) struct CapturedRun {
    /// In their JSON form, which is the documented one.
    pub(crate) events: Vec<Value>,
    /// Only [`TestHost::run`](super::TestHost::run) fills this in.
    pub(crate) requests: Vec<Request>,
}

impl CapturedRun {
    /// Reads the run's remaining events.
    pub(crate) async fn of(mut run: Run) -> Self {
        let mut events = Vec::new();
        while let Some(event) = run.next_event().await {
            events.push(json!(event));
        }
        Self { events, requests: Vec::new() }
    }

    pub(crate) fn id(&self) -> &str {
        text(&self.events[0]["run"])
    }

    /// The events of one type.
    pub(crate) fn all(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// One text field of each event of a type.
    pub(crate) fn texts(&self, kind: &str, field: &str) -> Vec<&str> {
        self.all(kind).iter().map(|event| text(&event[field])).collect()
    }

    /// The source of each message after the task.
    pub(crate) fn speakers(&self) -> Vec<&str> {
        self.texts("message", "source").split_off(1)
    }

    /// The text of each message after the task.
    pub(crate) fn said(&self) -> Vec<&str> {
        self.texts("message", "content").split_off(1)
    }

    /// The text of each tool result.
    pub(crate) fn results(&self) -> Vec<&str> {
        self.texts("tool_result", "content")
    }

    pub(crate) fn log(&self) -> String {
        self.texts("log", "text").join("\n")
    }

    /// Returns the last event, after asserting that it is the run's only `run_finished`.
    pub(crate) fn end(&self) -> &Value {
        assert_eq!(self.events[0]["type"], "run_started");
        let last = self.events.last().expect("an event");
        assert_eq!(self.all("run_finished"), [last]);
        last
    }

    /// The kind of the run's stop.
    pub(crate) fn stop(&self) -> &str {
        text(&self.end()["stop"]["kind"])
    }

    /// The detail of the run's stop.
    pub(crate) fn detail(&self) -> &str {
        text(&self.end()["stop"]["detail"])
    }
}

fn text(field: &Value) -> &str {
    field.as_str().expect("a text field")
}

/// Reads events up to the run's first tool call.
pub(crate) async fn read_until_tool_call(run: &mut Run) {
    while !matches!(run.next_event().await.expect("a tool call"), Event::ToolCall { .. }) {}
}
