//! Sends spans over OTLP, if OpenTelemetry's variables say where.

use std::env;

use opentelemetry::trace::TracerProvider as _;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig as _};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::Level;
use tracing_subscriber::{Layer as _, filter::filter_fn, layer::SubscriberExt as _};

use crate::terminal;

/// Sends the last spans when it is dropped.
pub(crate) struct Telemetry(SdkTracerProvider);

/// A run is worth more than its spans, so a fault here is only a warning.
pub(crate) fn start() -> Option<Telemetry> {
    let is_wanted = otlp("ENDPOINT").is_some() || is("OTEL_TRACES_EXPORTER", "otlp");
    if !is_wanted || is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
        return None;
    }
    install().inspect_err(|error| terminal::warning(&format!("no spans are sent: {error}"))).ok()
}

fn install() -> anyhow::Result<Telemetry> {
    let protocol = match otlp("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(_) => anyhow::bail!(
            "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json, whose usual port is 4318"
        ),
    };
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES")
            .is_some_and(|attributes| attributes.contains("service.name="));
    let resource = if is_named {
        Resource::builder()
    } else {
        Resource::builder().with_service_name("folkmoot")
    };
    let exporter = SpanExporter::builder().with_http().with_protocol(protocol).build()?;
    let provider = SdkTracerProvider::builder()
        .with_resource(resource.build())
        .with_batch_exporter(exporter)
        .build();

    let has_content = is("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true");
    let ours = filter_fn(move |metadata| match metadata.target() {
        "folkmoot" => *metadata.level() <= Level::INFO,
        "folkmoot::content" => has_content,
        _ => false,
    });
    let layer = tracing_opentelemetry::layer()
        .with_tracer(provider.tracer("folkmoot"))
        .with_location(false)
        .with_threads(false)
        .with_target(false)
        .with_tracked_inactivity(false);
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(layer.with_filter(ours)),
    )?;
    Ok(Telemetry(provider))
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Err(error) = self.0.force_flush() {
            terminal::warning(&format!("some spans were not sent: {error}"));
        }
    }
}

/// The exporter's setting for traces, or else for every signal.
fn otlp(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

fn is(name: &str, value: &str) -> bool {
    variable(name).is_some_and(|given| given.eq_ignore_ascii_case(value))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
