//! Middleware that rejects unknown query parameters, so that a misspelt filter is not ignored.

use axum::{
    extract::{Query, Request},
    http::Method,
    middleware::Next,
    response::Response,
};
use folkmoot_core::types::text::{quoted, shorten};

use crate::{api::mcp_sign_in, error::ApiError};

pub(crate) async fn reject_unknown(request: Request, next: Next) -> Result<Response, ApiError> {
    // Identity providers add parameters of their own to the callback.
    if ["/auth/callback", mcp_sign_in::CALLBACK_PATH].contains(&request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let Query(given) = Query::<Vec<(String, String)>>::try_from_uri(request.uri())?;
    let known = known_parameters(request.method(), request.uri().path());
    let Some((name, _)) = given.iter().find(|(name, _)| !known.contains(&name.as_str())) else {
        return Ok(next.run(request).await);
    };
    let choices = if known.is_empty() { "none".into() } else { quoted(known) };
    Err(ApiError::bad_request(format!(
        "the query parameter `{}` is unknown; this route takes {choices}",
        shorten(name, 100)
    )))
}

/// A route that is not listed here takes no parameters.
fn known_parameters(method: &Method, path: &str) -> &'static [&'static str] {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    match segments[..] {
        ["v1", "runs"] if method != Method::POST => {
            &["q", "team", "user", "session", "status", "shared", "evaluations", "limit", "before"]
        }
        ["v1", "runs", _] if method == Method::DELETE => &["session"],
        ["v1", "usage"] => &["by", "since", "until", "team", "user"],
        ["v1", "audit"] => &["limit", "before"],
        ["v1", "runs", _, "events"] => &["html", "drafts"],
        ["v1", "runs", _, "request"] => &["step"],
        ["a2a"] => &["skill"],
        ["a2a", _] => &["A2A-Version", "a2a-version"],
        _ => &[],
    }
}
