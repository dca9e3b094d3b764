//! Sends spans over OTLP, if OpenTelemetry's environment variables ask for that.

#[cfg_attr(not(feature = "telemetry"), path = "telemetry/disabled.rs")]
mod exporter;

use std::env;

use exporter::Exporter;

/// Starts the exporter if it is wanted. Keep the result until the command has finished.
pub(crate) fn start() -> anyhow::Result<Option<Exporter>> {
    let is_wanted = otlp_setting("ENDPOINT").is_some() || is_set_to("OTEL_TRACES_EXPORTER", "otlp");
    let is_disabled =
        is_set_to("OTEL_SDK_DISABLED", "true") || is_set_to("OTEL_TRACES_EXPORTER", "none");
    if is_wanted && !is_disabled { exporter::start() } else { Ok(None) }
}

/// Returns the exporter's setting for traces, or else its setting for every signal.
fn otlp_setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn is_set_to(name: &str, value: &str) -> bool {
    variable(name).is_some_and(|given| given.eq_ignore_ascii_case(value))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
