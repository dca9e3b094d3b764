//! A2A 1.0 over JSON-RPC: each team as an agent, and a registry of them.

mod card;
mod handler;
mod task;

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    response::Response,
    routing::{get, post},
};
use tower::ServiceExt as _;

use crate::{App, Fault, State, fault::Path};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new().route("/a2a", get(card::registry)).route("/a2a/{team}", post(call))
}

/// A card says how to authenticate, so it needs no token itself.
pub(crate) fn public_routes() -> Router<Arc<App>> {
    Router::new().route("/a2a/{team}/.well-known/agent-card.json", get(card::card))
}

/// Teams come and go, so each call gets the official router afresh.
async fn call(
    axum::extract::State(app): State,
    Path(team): Path<String>,
    mut request: Request,
) -> Result<Response, Fault> {
    let handler = handler::Handler { team: app.teams.get(&team)?, app };
    let root = format!("/?{}", request.uri().query().unwrap_or_default());
    *request.uri_mut() = root.parse().map_err(|_| Fault::invalid("the query cannot be read"))?;
    let Ok(response) =
        a2a_server::jsonrpc::jsonrpc_router(Arc::new(handler)).oneshot(request).await;
    Ok(response)
}
