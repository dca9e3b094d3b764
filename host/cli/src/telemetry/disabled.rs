//! Replaces `exporter.rs` in a build without the feature `telemetry`.

use crate::exit::UsageError;

pub(crate) enum Exporter {}

pub(super) fn start() -> anyhow::Result<Option<Exporter>> {
    let error = UsageError::missing_feature("sending spans, as OTEL_* asks,", "telemetry");
    Err(UsageError(format!("{error}, or set OTEL_SDK_DISABLED=true")).into())
}
