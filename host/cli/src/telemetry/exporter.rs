//! Exports Folkmoot's `tracing` spans through OpenTelemetry's SDK.

use opentelemetry::trace::TracerProvider as _;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig as _};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::Level;
use tracing_subscriber::{Layer as _, filter::filter_fn, layer::SubscriberExt as _};

use super::{is_set_to, otlp_setting, variable};
use crate::terminal;

/// Sends the remaining spans when it is dropped.
pub(crate) struct Exporter {
    provider: SdkTracerProvider,
}

/// A run matters more than its spans, so a failure to start is only a warning.
pub(super) fn start() -> anyhow::Result<Option<Exporter>> {
    match install() {
        Ok(exporter) => Ok(Some(exporter)),
        Err(error) => {
            terminal::warning(&format!("no spans are sent: {error}"));
            Ok(None)
        }
    }
}

fn install() -> anyhow::Result<Exporter> {
    let exporter = SpanExporter::builder().with_http().with_protocol(protocol()?).build()?;
    let provider = SdkTracerProvider::builder()
        .with_resource(resource())
        .with_batch_exporter(exporter)
        .build();

    let sends_content = is_set_to("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true");
    let filter = filter_fn(move |metadata| match metadata.target() {
        "folkmoot" => *metadata.level() <= Level::INFO,
        "folkmoot::content" => sends_content,
        _ => false,
    });
    let layer = tracing_opentelemetry::layer()
        .with_tracer(provider.tracer("folkmoot"))
        .with_location(false)
        .with_threads(false)
        .with_target(false)
        .with_tracked_inactivity(false)
        .with_filter(filter);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))?;
    Ok(Exporter { provider })
}

fn protocol() -> anyhow::Result<Protocol> {
    match otlp_setting("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Ok(Protocol::HttpBinary),
        Some("http/json") => Ok(Protocol::HttpJson),
        Some(_) => anyhow::bail!(
            "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json, whose usual port is 4318"
        ),
    }
}

/// The service is called `folkmoot`, unless the environment names it.
fn resource() -> Resource {
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    if variable("OTEL_SERVICE_NAME").is_some() || attributes.contains("service.name=") {
        Resource::builder().build()
    } else {
        Resource::builder().with_service_name("folkmoot").build()
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        if let Err(error) = self.provider.force_flush() {
            terminal::warning(&format!("some spans were not sent: {error}"));
        }
    }
}
