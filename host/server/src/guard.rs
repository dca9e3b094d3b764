//! Who may call.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};

use crate::{Fault, Settings, State};

/// Nothing that the server sends may run a script but its own, or be framed.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) async fn token(app: State, request: Request, next: Next) -> Result<Response, Fault> {
    let given =
        text(request.headers(), header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let given = given
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());
    // Hashes are compared in constant time.
    match &app.settings.token {
        Some(token) if blake3::hash(token.as_bytes()) != blake3::hash(given.as_bytes()) => {
            Err(Fault::new(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong"))
        }
        _ => Ok(next.run(request).await),
    }
}

/// Keeps other sites out: by their `Origin`, and by `Host` if they point a name of theirs at loopback.
pub(crate) async fn origin(app: State, request: Request, next: Next) -> Result<Response, Fault> {
    let (headers, settings) = (request.headers(), &app.settings);
    let host = text(headers, header::HOST).unwrap_or_default();
    let public = settings.url.as_deref().and_then(|url| url.split('/').nth(2));
    if settings.token.is_none() && !is_loopback(host) {
        return Err(Fault::new(
            StatusCode::FORBIDDEN,
            "with no token, the Host must be localhost or a loopback address",
        ));
    }
    let is_own = |origin: &HeaderValue| {
        origin
            .to_str()
            .ok()
            .and_then(|origin| origin.split_once("://"))
            .is_some_and(|(_, site)| site == host || Some(site) == public)
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_own) {
        return Err(Fault::new(StatusCode::FORBIDDEN, "requests from other sites are refused"));
    }
    let mut response = next.run(request).await;
    let fixed = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

/// The server's URL as this caller knows it.
pub(crate) fn base_url(settings: &Settings, headers: &HeaderMap) -> String {
    settings.url.as_ref().map_or_else(
        || format!("http://{}", text(headers, header::HOST).unwrap_or_default()),
        |url| url.trim_end_matches('/').into(),
    )
}

pub(crate) fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
