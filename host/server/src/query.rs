//! Refuses a query parameter that its route would not read, such as a misspelt filter.

use axum::{
    extract::{Query, Request},
    http::Method,
    middleware::Next,
    response::Response,
};
use folkmoot_core::types::text::{quoted, shorten};

use crate::Fault;

pub(crate) async fn refuse_unknown(request: Request, next: Next) -> Result<Response, Fault> {
    let Query(given) = Query::<Vec<(String, String)>>::try_from_uri(request.uri())?;
    let known = parameters(request.method(), request.uri().path());
    let Some((name, _)) = given.iter().find(|(name, _)| !known.contains(&name.as_str())) else {
        return Ok(next.run(request).await);
    };
    let choices = if known.is_empty() { "none".into() } else { quoted(known) };
    Err(Fault::invalid(format!(
        "the query parameter `{}` is unknown; this route takes {choices}",
        shorten(name, 100)
    )))
}

/// A route that is not listed here takes none.
fn parameters(method: &Method, path: &str) -> &'static [&'static str] {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    match segments[..] {
        ["v1", "runs"] if method != Method::POST => &["limit", "before", "team", "user"],
        ["v1", "runs", _, "events"] => &["html"],
        ["v1", "runs", _, "request"] => &["step"],
        ["a2a"] => &["skill"],
        ["a2a", _] => &["A2A-Version", "a2a-version"],
        _ => &[],
    }
}
