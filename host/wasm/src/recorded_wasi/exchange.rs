//! An HTTP request of an agent or a selector, and its result, as the journal stores them.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::network::{FetchError, Response};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Exchange {
    /// The hash of the request's method, URL and body.
    #[serde(rename = "request")]
    pub(super) request_hash: String,
    #[serde(rename = "outcome")]
    result: Result<StoredResponse, FetchError>,
    /// Whether this was stored just before the request was sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_pending: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredResponse {
    status: u16,
    headers: Vec<(String, String)>,
    /// The body is in base64.
    body: String,
}

impl Exchange {
    pub(super) fn new(request_hash: String, result: &Result<Response, FetchError>) -> Self {
        let result = result.as_ref().map(StoredResponse::new).map_err(FetchError::clone);
        Self { request_hash, result, is_pending: false }
    }

    /// Marks a request that is about to be sent. If the run is interrupted before the response is
    /// stored, the resumed turn gets this error instead of sending the request again.
    pub(super) fn pending(request_hash: String) -> Self {
        let reason = "the run was interrupted during this request, which may have taken effect";
        Self { request_hash, result: Err(FetchError::Failed(reason.into())), is_pending: true }
    }

    /// Whether this is the result of the request that `earlier` marked as pending.
    pub(super) fn completes(&self, earlier: &Self) -> bool {
        earlier.is_pending && !self.is_pending && earlier.request_hash == self.request_hash
    }

    pub(super) fn result(&self) -> Result<Response, FetchError> {
        let stored = self.result.as_ref().map_err(FetchError::clone)?;
        stored.decode().ok_or_else(|| FetchError::Failed("the recorded response is damaged".into()))
    }
}

impl StoredResponse {
    fn new(response: &Response) -> Self {
        let headers = response.headers().iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
        });
        Self {
            status: response.status().into(),
            headers: headers.collect(),
            body: BASE64_STANDARD.encode(response.body()),
        }
    }

    fn decode(&self) -> Option<Response> {
        let mut builder = http::Response::builder().status(self.status);
        for (name, value) in &self.headers {
            builder = builder.header(name, value);
        }
        builder.body(BASE64_STANDARD.decode(&self.body).ok()?).ok()
    }
}
