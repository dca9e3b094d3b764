//! Replaces `a2a.rs` in a build without the feature `a2a`. Each route says which feature it needs.

use std::sync::Arc;

use axum::{
    Router,
    http::StatusCode,
    routing::{get, post},
};

use crate::{app::App, error::ApiError};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new().route("/a2a", get(missing_feature)).route("/a2a/{team}", post(missing_feature))
}

pub(crate) fn public_routes() -> Router<Arc<App>> {
    Router::new().route("/a2a/{team}/.well-known/agent-card.json", get(missing_feature))
}

async fn missing_feature() -> ApiError {
    ApiError::new(StatusCode::NOT_IMPLEMENTED, "this server was built without the feature `a2a`")
}
