//! The server's Prometheus metrics. Users' dashboards depend on these names and labels.

use std::{fmt, sync::atomic::AtomicU64};

use folkmoot_host::Event;
use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::{Metric, Registry},
};

/// A set of one label, as its name and its value.
type Label<Value = &'static str> = [(&'static str, Value); 1];

/// The counters start at zero when the server starts.
pub(crate) struct Metrics {
    registry: Registry,
    teams: Gauge,
    runs: Family<Label, Gauge>,
    runs_finished: Family<Label<String>, Counter>,
    runs_refused: Counter,
    model_calls: Counter,
    model_seconds: Counter<f64, AtomicU64>,
    model_retries: Counter,
    input_tokens: Counter,
    output_tokens: Counter,
    successful_tool_calls: Counter,
    failed_tool_calls: Counter,
}

/// The current values of the gauges.
pub(crate) struct Load {
    pub(crate) teams: usize,
    pub(crate) running: usize,
    pub(crate) queued: usize,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        // The encoder adds `_total` to the name of each counter, and a full stop to each help text.
        let mut registry = Registry::with_prefix("folkmoot");
        let tokens: Family<Label, Counter> = register(&mut registry, "tokens", "Tokens of models");
        let tool_calls: Family<Label, Counter> =
            register(&mut registry, "tool_calls", "Results of tools");
        Self {
            teams: register(&mut registry, "teams", "Teams that are served"),
            runs: register(&mut registry, "runs", "Runs that this server has"),
            runs_finished: register(
                &mut registry,
                "runs_finished",
                "Runs that ended or were parked",
            ),
            runs_refused: register(
                &mut registry,
                "runs_refused",
                "Runs turned away from a full queue",
            ),
            model_calls: register(&mut registry, "model_calls", "Replies of models"),
            model_seconds: register(&mut registry, "model_seconds", "Time waited for models"),
            model_retries: register(
                &mut registry,
                "model_retries",
                "Attempts that were made again",
            ),
            input_tokens: tokens.get_or_create_owned(&[("direction", "input")]),
            output_tokens: tokens.get_or_create_owned(&[("direction", "output")]),
            successful_tool_calls: tool_calls.get_or_create_owned(&[("outcome", "ok")]),
            failed_tool_calls: tool_calls.get_or_create_owned(&[("outcome", "error")]),
            registry,
        }
    }

    pub(crate) fn count_event(&self, event: &Event) {
        match event {
            Event::RunFinished { stop, .. } => {
                self.runs_finished.get_or_create(&[("stop", stop.kind.to_string())]).inc();
            }
            Event::ModelReply { usage, duration_ms, .. } => {
                self.model_calls.inc();
                self.model_seconds.inc_by(*duration_ms as f64 / 1000.0);
                self.input_tokens.inc_by(usage.input_tokens);
                self.output_tokens.inc_by(usage.output_tokens);
            }
            Event::ModelRetry { .. } => _ = self.model_retries.inc(),
            Event::ToolResult { is_error: false, .. } => _ = self.successful_tool_calls.inc(),
            Event::ToolResult { is_error: true, .. } => _ = self.failed_tool_calls.inc(),
            _ => {}
        }
    }

    pub(crate) fn count_refused_run(&self) {
        self.runs_refused.inc();
    }

    /// Returns all the metrics in the OpenMetrics text format.
    pub(crate) fn encode(&self, load: &Load) -> Result<String, fmt::Error> {
        self.teams.set(load.teams as i64);
        self.runs.get_or_create(&[("state", "running")]).set(load.running as i64);
        self.runs.get_or_create(&[("state", "queued")]).set(load.queued as i64);
        let mut body = String::new();
        text::encode(&mut body, &self.registry)?;
        Ok(body)
    }
}

/// Registers a new metric, and returns a handle that shares its value.
fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
