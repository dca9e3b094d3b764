//! The route `/mcp`, and the metadata by which a client finds where to sign in.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use axum::{
    Extension, Json, Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse as _, Response},
    routing::{get, post},
};
use parking_lot::Mutex;
use rmcp::{
    model::ProtocolVersion,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Client, handler::Handler};
use crate::{
    app::{App, AppState},
    auth,
    caller::Caller,
    error::ApiError,
};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource/mcp";
/// The most sessions that one user may have open. One that is idle ends after five minutes.
const SESSION_LIMIT: usize = 1000;

/// The sessions of each user, by name. They are kept apart so that nobody can find another's.
#[derive(Default)]
struct Sessions(Mutex<HashMap<Option<String>, Weak<LocalSessionManager>>>);

impl Sessions {
    /// A user's manager lasts as long as any of their sessions or requests.
    fn of(&self, caller: &Caller) -> Arc<LocalSessionManager> {
        let user = caller.identity().name().map(String::from);
        let mut managers = self.0.lock();
        if let Some(manager) = managers.get(&user).and_then(Weak::upgrade) {
            return manager;
        }
        managers.retain(|_, manager| manager.strong_count() > 0);
        let manager = Arc::default();
        managers.insert(user, Arc::downgrade(&manager));
        manager
    }
}

pub(crate) fn routes(app: &Arc<App>) -> Router<Arc<App>> {
    Router::new()
        .route("/mcp", post(handle).get(handle).delete(handle))
        .route_layer(Extension(Arc::new(Sessions::default())))
        .route_layer(middleware::from_fn_with_state(Arc::clone(app), auth::require_identity))
        .route_layer(middleware::from_fn_with_state(Arc::clone(app), point_to_metadata))
        .route(METADATA_PATH, get(metadata))
}

async fn handle(
    State(app): AppState,
    Extension(sessions): Extension<Arc<Sessions>>,
    caller: Caller,
    mut request: Request,
) -> Result<Response, ApiError> {
    let manager = sessions.of(&caller);
    if opens_session(request.headers()) && manager.sessions.read().await.len() >= SESSION_LIMIT {
        let message = format!("you have {SESSION_LIMIT} MCP sessions open; close some");
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message));
    }
    let client = Client { caller, page: Some(app.settings.base_url(request.headers())) };
    request.extensions_mut().insert(client.clone());

    // The server checks `Host` and `Origin` for all its routes.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    let new_handler = move || Ok(Handler::new(&app, client.clone(), CancellationToken::new()));
    let service = StreamableHttpService::new(new_handler, manager, config);
    let ends_session = request.method() == Method::DELETE;
    let response = service.handle(request).await;
    // rmcp answers with 202, which the official Python client reports as a failure.
    if ends_session && response.status().is_success() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(response.into_response())
}

/// Only the protocol's versions before 2026-07-28 have sessions.
fn opens_session(headers: &HeaderMap) -> bool {
    let version = headers.get("mcp-protocol-version").and_then(|value| value.to_str().ok());
    let has_sessions = version.unwrap_or_default() < ProtocolVersion::NO_INITIALIZE.as_str();
    has_sessions && !headers.contains_key("mcp-session-id")
}

/// Describes `/mcp` as a protected resource, as in RFC 9728.
async fn metadata(app: AppState, headers: HeaderMap) -> Result<Json<Value>, ApiError> {
    let oidc = app.settings.oidc.as_ref();
    let oidc = oidc.ok_or_else(|| ApiError::not_found("the server has no OIDC provider"))?;
    Ok(Json(json!({
        "resource": format!("{}/mcp", app.settings.base_url(&headers)),
        "resource_name": "Folkmoot",
        "authorization_servers": [oidc.issuer],
        "scopes_supported": Vec::from_iter(oidc.scope.split_whitespace()),
        "bearer_methods_supported": ["header"],
    })))
}

/// Tells a caller with no valid token where the metadata is.
async fn point_to_metadata(app: AppState, request: Request, next: Next) -> Response {
    let url = app.settings.base_url(request.headers()) + METADATA_PATH;
    let mut response = next.run(request).await;
    if response.status() == StatusCode::UNAUTHORIZED
        && app.oidc.is_some()
        && let Ok(challenge) = HeaderValue::try_from(format!("Bearer resource_metadata={url:?}"))
    {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}
