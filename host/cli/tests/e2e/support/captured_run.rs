//! Reads a run's events, so that a test can assert on them.

use folkmoot_host::Run;
use serde_json::{Value, json};

/// The events of a run that has ended, and the requests that its models received, all as JSON.
#[derive(Debug, Default)]
pub(crate) struct CapturedRun {
    pub(crate) events: Vec<Value>,
    /// Only [`run_on`](super::run_on) and its shorthands fill this in.
    pub(crate) requests: Vec<Value>,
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

    /// The run's id.
    pub(crate) fn run(&self) -> &str {
        self.events[0]["run"].as_str().unwrap()
    }

    /// The events of one type.
    pub(crate) fn all(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// One text field of each event of a type.
    pub(crate) fn texts(&self, kind: &str, field: &str) -> Vec<&str> {
        self.all(kind).iter().map(|event| event[field].as_str().unwrap()).collect()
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
        assert_eq!(self.all("run_finished"), [self.events.last().unwrap()]);
        self.events.last().unwrap()
    }

    /// The kind of the run's stop.
    pub(crate) fn stop(&self) -> &str {
        self.end()["stop"]["kind"].as_str().unwrap()
    }

    /// The detail of the run's stop.
    pub(crate) fn detail(&self) -> &str {
        self.end()["stop"]["detail"].as_str().unwrap()
    }
}
