//! Middleware that decides who may call the server.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use folkmoot_host::{Team, accounts::Budget};

use crate::{
    app::{App, AppState},
    error::ApiError,
    extract::header_text,
    oidc::is_jwt,
};

/// A response may run only the server's own scripts, and may not be shown in a frame.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";

const SECURITY_HEADERS: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Who is calling.
#[derive(Clone)]
pub(crate) enum Identity {
    /// Sees and may do everything. The server's own token has no name, and nor has the caller of a
    /// server that asks for no key.
    Admin(Option<String>),
    User {
        name: String,
        budget: Budget,
    },
}

impl Identity {
    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Admin(name) => name.as_deref(),
            Self::User { name, .. } => Some(name),
        }
    }

    pub(crate) fn is_admin(&self) -> bool {
        matches!(self, Self::Admin(_))
    }

    /// Whether the team's `users` allow this caller.
    pub(crate) fn may_use(&self, team: &Team) -> bool {
        match self {
            Self::Admin(_) => true,
            Self::User { name, .. } => {
                team.source().users.as_ref().is_none_or(|all| all.contains(name))
            }
        }
    }

    pub(crate) fn budget(&self) -> Budget {
        match self {
            Self::Admin(_) => Budget::default(),
            Self::User { budget, .. } => *budget,
        }
    }
}

/// Rejects a request from an unknown caller. Otherwise it adds the [`Identity`] to the request.
pub(crate) async fn require_identity(
    app: AppState,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let identity = authenticate(&app, request.headers()).await?;
    request.extensions_mut().insert(identity);
    Ok(next.run(request).await)
}

/// The store is asked each time, so that adding or revoking a key takes effect at once.
pub(crate) async fn authenticate(app: &App, headers: &HeaderMap) -> Result<Identity, ApiError> {
    let given = bearer_token(headers).unwrap_or_default();
    // Unlike strings, these hashes are compared in constant time.
    let is_given =
        |token: &String| blake3::hash(token.as_bytes()) == blake3::hash(given.as_bytes());
    if app.settings.token.as_ref().is_some_and(is_given) {
        return Ok(Identity::Admin(None));
    }
    if let Some(oidc) = &app.oidc {
        if is_jwt(given) {
            return oidc.bearer(given).await;
        }
        if given.is_empty()
            && let Some(identity) = oidc.session(headers)
        {
            return Ok(identity);
        }
    }
    match app.host.accounts()?.find_key(given).await? {
        Some(key) if key.is_admin => Ok(Identity::Admin(Some(key.user))),
        Some(key) => Ok(Identity::User { name: key.user, budget: key.budget }),
        None if is_open(app).await? => Ok(Identity::Admin(None)),
        None => {
            Err(ApiError::new(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong"))
        }
    }
}

/// Whether the server asks for no key, which only one that no other machine can reach may do.
pub(crate) async fn is_open(app: &App) -> Result<bool, ApiError> {
    if app.settings.token.is_some() || app.oidc.is_some() || app.settings.is_public {
        return Ok(false);
    }
    Ok(!app.host.accounts()?.has_keys().await?)
}

/// Rejects a request that may come from DNS rebinding, and adds the security headers to every response.
pub(crate) async fn require_safe_host(
    app: AppState,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let host = header_text(request.headers(), header::HOST).unwrap_or_default();
    // A site can point its own name at loopback (DNS rebinding), and would then pass the check of
    // `Origin`. It cannot know a key, so this matters only when there is none.
    if !is_loopback(host) && is_open(&app).await? {
        let message = "with no token, the Host must be localhost or a loopback address";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }

    let mut response = next.run(request).await;
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(token.trim()) } else { None }
}

/// `host` may have a port.
pub(crate) fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
