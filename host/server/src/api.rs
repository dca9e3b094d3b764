//! Folkmoot's own HTTP API, under `/v1`.

pub(crate) mod accounts;
mod events;
pub(crate) mod files;
pub(crate) mod mcp_sign_in;
pub(crate) mod runs;
pub(crate) mod team_files;
pub(crate) mod teams;
pub(crate) mod usage;

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post, put},
};

use crate::app::App;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/me", get(accounts::me))
        .route("/v1/audit", get(accounts::audit_log))
        .route("/v1/usage", get(usage::report))
        .route("/v1/teams", get(teams::list))
        .route("/v1/team-files", get(team_files::list))
        .route(
            "/v1/team-files/{*path}",
            get(team_files::read).post(team_files::check).put(team_files::save),
        )
        .route(
            "/v1/mcp-servers/{server}/sign-in",
            get(mcp_sign_in::read)
                .post(mcp_sign_in::begin)
                .put(mcp_sign_in::finish)
                .delete(mcp_sign_in::sign_out),
        )
        .route("/v1/runs", get(runs::list).post(runs::start))
        .route("/v1/runs/{id}", get(runs::read).delete(runs::delete))
        .route("/v1/runs/{id}/events", get(events::stream))
        .route("/v1/runs/{id}/messages", post(runs::send_message))
        .route("/v1/runs/{id}/cancel", post(runs::cancel))
        .route("/v1/runs/{id}/fork", post(runs::fork))
        .route("/v1/runs/{id}/readers", put(runs::share))
        .route("/v1/runs/{id}/resume", post(runs::resume))
        .route("/v1/runs/{id}/questions/{question}", post(runs::answer))
        .route("/v1/runs/{id}/request", get(runs::model_request))
        .route("/v1/runs/{id}/files", get(files::list))
        .route("/v1/runs/{id}/files/{*path}", get(files::download))
}
