//! Middleware that decides who may call the server.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};

use crate::{app::AppState, error::ApiError, extract::header_text};

/// A response may run only the server's own scripts, and may not be shown in a frame.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";

const SECURITY_HEADERS: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Rejects a request without the bearer token, if the server has one.
pub(crate) async fn require_token(
    app: AppState,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if let Some(expected) = &app.settings.token {
        let given = bearer_token(request.headers()).unwrap_or_default();
        // Unlike strings, these hashes are compared in constant time.
        if blake3::hash(expected.as_bytes()) != blake3::hash(given.as_bytes()) {
            let message = "the bearer token is missing or wrong";
            return Err(ApiError::new(StatusCode::UNAUTHORIZED, message));
        }
    }
    Ok(next.run(request).await)
}

/// Rejects requests from other sites' pages, and adds the security headers to every response.
pub(crate) async fn require_same_origin(
    app: AppState,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let headers = request.headers();
    let host = header_text(headers, header::HOST).unwrap_or_default();
    // A site can point its own name at loopback (DNS rebinding), and would then pass the check of
    // `Origin`. It cannot know the token, so this matters only when there is none.
    if app.settings.token.is_none() && !is_loopback(host) {
        let message = "with no token, the Host must be localhost or a loopback address";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }

    let public_host = app.settings.url.as_deref().and_then(|url| url.split('/').nth(2));
    let is_own = |origin: &HeaderValue| {
        origin_host(origin).is_some_and(|origin| origin == host || Some(origin) == public_host)
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_own) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "requests from other sites are refused"));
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

/// Returns the host and port of an `Origin` header.
fn origin_host(origin: &HeaderValue) -> Option<&str> {
    let (_scheme, host) = origin.to_str().ok()?.split_once("://")?;
    Some(host)
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
