//! Serves each team as an agent of A2A 1.0 over JSON-RPC, with a registry of them all.

mod card;
mod handler;
mod task;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    response::Response,
    routing::{get, post},
};
use tower::ServiceExt as _;

use crate::{
    app::{App, AppState},
    caller::Caller,
    error::ApiError,
    extract::Path,
};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new().route("/a2a", get(card::search)).route("/a2a/{team}", post(call))
}

/// An Agent Card tells a client how to authenticate, so reading one needs no token.
pub(crate) fn public_routes() -> Router<Arc<App>> {
    Router::new().route("/a2a/{team}/.well-known/agent-card.json", get(card::read))
}

/// Passes a request to the A2A SDK's router. That router is built for each request, because teams
/// are added and removed while the server runs.
async fn call(
    State(app): AppState,
    caller: Caller,
    Path(team): Path<String>,
    mut request: Request,
) -> Result<Response, ApiError> {
    let handler = handler::Handler { team: caller.team(&team)?, app, caller };
    let root = format!("/?{}", request.uri().query().unwrap_or_default());
    *request.uri_mut() =
        root.parse().map_err(|_| ApiError::bad_request("the query cannot be read"))?;
    let router = a2a_server::jsonrpc::jsonrpc_router(Arc::new(handler));
    let Ok(response) = router.oneshot(request).await;
    Ok(response)
}
