//! Sends requests to the provider, with bounds on their time and size.

use std::{error::Error, iter, time::Duration};

use folkmoot_core::types::text::shorten;
use reqwest::{RequestBuilder, Url, header, redirect::Policy};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::auth::is_loopback;

const TIMEOUT: Duration = Duration::from_secs(10);
const BODY_LIMIT: usize = 1 << 20;

pub(super) struct Client(reqwest::Client);

impl Client {
    pub(super) fn new(issuer: &Url) -> Result<Self, String> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("folkmoot/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .timeout(TIMEOUT);
        // A proxy could read and change what is sent without TLS.
        if issuer.scheme() == "http" {
            builder = builder.no_proxy();
        }
        builder.build().map(Self).map_err(root_cause)
    }

    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        url: Url,
        access_token: Option<&str>,
    ) -> Result<T, String> {
        let mut request = self.0.get(url.clone());
        if let Some(token) = access_token {
            request = request.bearer_auth(token);
        }
        send(request).await.map_err(|cause| format!("{url}: {cause}"))
    }

    /// Posts a form. `credentials` has a client's id and secret, for basic authentication.
    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        url: &Url,
        form: &[(&str, &str)],
        credentials: Option<(&str, &str)>,
    ) -> Result<T, String> {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let mut request = self
            .0
            .post(url.clone())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(body);
        if let Some((id, secret)) = credentials {
            // OAuth has both encoded as in a form, before basic authentication encodes them again.
            let encode =
                |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            request = request.basic_auth(encode(id), Some(encode(secret)));
        }
        send(request).await.map_err(|cause| format!("{url}: {cause}"))
    }
}

/// Refuses a URL at which someone on the network could pose as the provider.
///
/// # Errors
///
/// If it has neither TLS nor a host on loopback.
pub fn parse_secure_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if url.scheme() == "https" => Ok(url),
        Ok(url) if url.scheme() == "http" && url.host_str().is_some_and(is_loopback) => Ok(url),
        _ => Err(format!("`{text}` must start with https://, or with http:// on loopback")),
    }
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, String> {
    let request = request.header(header::ACCEPT, "application/json");
    let mut response = request.send().await.map_err(root_cause)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
        body.extend(chunk);
        if body.len() > BODY_LIMIT {
            return Err("its answer is larger than 1 MiB".into());
        }
    }
    if !response.status().is_success() {
        let refusal: Value = serde_json::from_slice(&body).unwrap_or_default();
        let code = refusal["error"].as_str().unwrap_or("no reason given");
        return Err(format!("it answered {} ({})", response.status(), shorten(code, 100)));
    }
    serde_json::from_slice(&body).map_err(|error| format!("its answer cannot be read: {error}"))
}

fn root_cause(error: reqwest::Error) -> String {
    let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
