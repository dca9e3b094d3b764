//! Decides which sites' pages may call the server from a browser.

use std::{str::FromStr, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::Request,
    http::{HeaderValue, header},
    middleware::{self, Next},
    response::Response,
};
use reqwest::Url;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};

use crate::{
    app::{App, AppState},
    error::ApiError,
    extract::header_text,
};

/// How long a browser may remember the answer to a preflight request.
const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);

/// Another site whose pages may call the server, such as `https://app.example.com`.
#[derive(Clone, Debug)]
pub struct Origin(HeaderValue);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let invalid = "write one site with no path or wildcard, such as https://app.example.com";
        let url = Url::parse(text).map_err(|_| invalid)?;
        // This is the form in which a browser sends it: in lower case, and with no default port.
        let origin = url.origin().ascii_serialization();
        if url.as_str() != format!("{origin}/") || origin.contains('*') {
            return Err(invalid);
        }
        origin.parse().map(Self).map_err(|_| invalid)
    }
}

/// Refuses requests from other sites' pages, and answers those of the allowed sites with CORS.
pub(crate) fn guard(mut routes: Router<Arc<App>>, app: &Arc<App>) -> Router<Arc<App>> {
    let allowed = &app.settings.allowed_origins;
    if !allowed.is_empty() {
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::list(allowed.iter().map(|origin| origin.0.clone())))
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(Any)
            .max_age(PREFLIGHT_LIFETIME);
        routes = routes.layer(cors);
    }
    routes.layer(middleware::from_fn_with_state(Arc::clone(app), check))
}

async fn check(app: AppState, mut request: Request, next: Next) -> Result<Response, ApiError> {
    let headers = request.headers();
    let host = header_text(headers, header::HOST).unwrap_or_default();
    let public_host = app.settings.url.as_deref().and_then(|url| url.split('/').nth(2));
    let mut is_from_other_site = false;
    for origin in headers.get_all(header::ORIGIN) {
        if host_of(origin).is_some_and(|origin| origin == host || Some(origin) == public_host) {
            continue;
        }
        if !app.settings.allowed_origins.iter().any(|allowed| allowed.0 == origin) {
            let message = "requests from other sites are refused, unless --allow-origin names them";
            return Err(ApiError::forbidden(message));
        }
        is_from_other_site = true;
    }
    // Another site must send a token of its own, and cannot act as whoever is signed in here.
    if is_from_other_site {
        request.headers_mut().remove(header::COOKIE);
    }
    Ok(next.run(request).await)
}

/// Returns the host and port of an `Origin` header.
fn host_of(origin: &HeaderValue) -> Option<&str> {
    let (_scheme, host) = origin.to_str().ok()?.split_once("://")?;
    Some(host)
}
