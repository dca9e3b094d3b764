//! The routes `/healthz` and `/metrics`.

use axum::{
    Json,
    http::{HeaderMap, header},
    response::IntoResponse,
};
use serde_json::{Value, json};

use crate::{app::AppState, caller::Caller, error::ApiError, extract::header_text, metrics::Load};

pub(crate) async fn health(app: AppState) -> Result<Json<Value>, ApiError> {
    if app.runs.is_draining() {
        return Err(ApiError::server_stopping());
    }
    Ok(Json(json!({ "status": "ok" })))
}

pub(crate) async fn metrics(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    caller.require_admin()?;
    let runs = app.runs.counts();
    let load = Load { teams: app.teams.all().len(), running: runs.running, queued: runs.queued };
    let body = app.metrics.encode(&load).map_err(|error| ApiError::internal(error.to_string()))?;

    // Prometheus asks for OpenMetrics. The same body is valid in its older text format, and a
    // browser shows it only if it is labelled as plain text.
    let accept = header_text(&headers, header::ACCEPT).unwrap_or_default();
    let content_type = if accept.contains("application/openmetrics-text") {
        "application/openmetrics-text; version=1.0.0; charset=utf-8"
    } else {
        "text/plain; charset=utf-8"
    };
    Ok(([(header::CONTENT_TYPE, content_type)], body))
}
