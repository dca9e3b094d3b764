//! Folkmoot's own HTTP API, under `/v1`.

mod events;
mod files;
pub(crate) mod runs;
pub(crate) mod teams;

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};

use crate::app::App;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/teams", get(teams::list))
        .route("/v1/runs", get(runs::list).post(runs::start))
        .route("/v1/runs/{id}", get(runs::read))
        .route("/v1/runs/{id}/events", get(events::stream))
        .route("/v1/runs/{id}/messages", post(runs::send_message))
        .route("/v1/runs/{id}/cancel", post(runs::cancel))
        .route("/v1/runs/{id}/resume", post(runs::resume))
        .route("/v1/runs/{id}/questions/{question}", post(runs::answer))
        .route("/v1/runs/{id}/request", get(runs::model_request))
        .route("/v1/runs/{id}/files/{*path}", get(files::download))
}
