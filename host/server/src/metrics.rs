//! Health, and metrics in Prometheus's text format.

use std::{collections::BTreeMap, fmt::Write as _};

use axum::{Json, http::StatusCode};
use folkmoot_host::{Event, Usage};
use serde_json::{Value, json};

use crate::{Fault, State, desk::lock};

/// Since the server started.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) refused: u64,
    /// By the kind of stop.
    finished: BTreeMap<String, u64>,
    model_calls: u64,
    model_ms: u64,
    model_retries: u64,
    /// Those that succeeded, and those that failed.
    tool_calls: [u64; 2],
    usage: Usage,
}

impl Totals {
    pub(crate) fn count(&mut self, event: &Event) {
        match event {
            Event::RunFinished { stop, .. } => {
                *self.finished.entry(stop.kind.to_string()).or_default() += 1
            }
            Event::ModelReply { usage, duration_ms, .. } => {
                self.model_calls += 1;
                self.model_ms += duration_ms;
                self.usage += *usage;
            }
            Event::ModelRetry { .. } => self.model_retries += 1,
            Event::ToolResult { is_error, .. } => self.tool_calls[usize::from(*is_error)] += 1,
            _ => {}
        }
    }
}

pub(crate) async fn health(app: State) -> Result<Json<Value>, Fault> {
    if app.desk.is_draining() {
        return Err(Fault::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"));
    }
    Ok(Json(json!({ "status": "ok" })))
}

pub(crate) async fn metrics(app: State) -> String {
    let ((running, queued), totals, mut text) =
        (app.desk.load(), lock(&app.desk.totals), String::new());
    let mut family = |name: &str, help: &str, samples: &[(&str, f64)]| {
        let (name, label) = name.split_once(' ').unwrap_or((name, ""));
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(text, "# HELP folkmoot_{name} {help}\n# TYPE folkmoot_{name} {kind}");
        for (of, value) in samples {
            let labels =
                if label.is_empty() { String::new() } else { format!("{{{label}=\"{of}\"}}") };
            _ = writeln!(text, "folkmoot_{name}{labels} {value}");
        }
    };
    let finished: Vec<_> =
        totals.finished.iter().map(|(stop, count)| (&**stop, *count as f64)).collect();
    let ([succeeded, failed], usage) = (totals.tool_calls.map(|count| count as f64), totals.usage);
    family("teams", "Teams that are served.", &[("", app.teams.all().len() as f64)]);
    family(
        "runs state",
        "Runs that this server has.",
        &[("running", running as f64), ("queued", queued as f64)],
    );
    family("runs_finished_total stop", "Runs that ended or were parked.", &finished);
    family(
        "runs_refused_total",
        "Runs turned away from a full queue.",
        &[("", totals.refused as f64)],
    );
    family("model_calls_total", "Replies of models.", &[("", totals.model_calls as f64)]);
    family(
        "model_seconds_total",
        "Time waited for them.",
        &[("", totals.model_ms as f64 / 1000.0)],
    );
    family(
        "model_retries_total",
        "Attempts that were made again.",
        &[("", totals.model_retries as f64)],
    );
    family(
        "tokens_total direction",
        "Tokens of models.",
        &[("input", usage.input_tokens as f64), ("output", usage.output_tokens as f64)],
    );
    family(
        "tool_calls_total outcome",
        "Results of tools.",
        &[("ok", succeeded), ("error", failed)],
    );
    text
}
