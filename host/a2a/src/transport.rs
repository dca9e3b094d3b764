//! HTTP and JSON-RPC. The client of the A2A crates is not used, since it reads a reply of any size.

use std::time::Duration;

use a2a::{JsonRpcId, JsonRpcRequest, JsonRpcResponse};
use a2a_pb::protojson_conv::{self, ProtoJsonPayload};
use bytesize::ByteSize;
use folkmoot_core::types::text::{repair_json, root_cause};
use reqwest::{
    Client, Response, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde::de::DeserializeOwned;

/// The most bytes in a card, or in a registry's list of them.
const MAX_CARDS_BYTES: u64 = 4 << 20;

/// Why a call to a remote agent failed. Its text goes to the model.
pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// How a remote agent or a registry is reached.
#[derive(Clone)]
pub(crate) struct PeerSettings {
    pub(crate) url: Url,
    pub(crate) token: Option<String>,
    pub(crate) timeout: Duration,
    pub(crate) max_reply: u64,
}

/// The URL at which an agent accepts JSON-RPC, with the client that posts to it.
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    max_reply: u64,
}

impl Endpoint {
    pub(crate) fn new(peer: &PeerSettings, url: &str) -> Result<Self, BoxError> {
        let url = url.parse()?;
        Ok(Self { client: peer.client(&url)?, url, max_reply: peer.max_reply })
    }

    pub(crate) async fn call<T: ProtoJsonPayload>(
        &self,
        method: &str,
        parameters: &(impl ProtoJsonPayload + Sync),
    ) -> Result<T, BoxError> {
        let parameters = protojson_conv::to_value(parameters)?;
        let request = JsonRpcRequest::new(JsonRpcId::Number(1), method, Some(parameters));
        let post = self.client.post(self.url.clone()).body(serde_json::to_vec(&request)?);
        let post = post.header(CONTENT_TYPE, "application/json");
        let response = post
            .header(a2a::SVC_PARAM_VERSION, a2a::VERSION)
            .send()
            .await
            .map_err(cause_without_url)?;
        let status = response.status();
        let body = read_body(response, self.max_reply).await?.ok_or_else(|| {
            format!(
                "its reply is larger than the limit of {} (`max_reply`)",
                ByteSize(self.max_reply)
            )
        })?;
        match serde_json::from_str(&body) {
            Ok(JsonRpcResponse { error: Some(error), .. }) => Err(error.message.into()),
            Ok(JsonRpcResponse { result: Some(result), .. }) => {
                Ok(protojson_conv::from_value(result)?)
            }
            _ if !status.is_success() => Err(format!("it answered {status}").into()),
            Ok(_) => Err("its reply has no result".into()),
            Err(error) => Err(format!("its reply is not JSON-RPC: {error}").into()),
        }
    }
}

impl PeerSettings {
    /// Fetches a card, or a registry's list of them.
    pub(crate) async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, BoxError> {
        let response = self.client(&url)?.get(url).send().await;
        let response = response.and_then(Response::error_for_status).map_err(cause_without_url)?;
        let body =
            read_body(response, MAX_CARDS_BYTES).await?.ok_or("its card is larger than 4 MiB")?;
        Ok(serde_json::from_str(&body)
            .map_err(|error| format!("it gave no card of A2A 1.0: {error}"))?)
    }

    /// Returns a client for a URL. A card may name any server, so only the peer's origin gets the
    /// token.
    fn client(&self, url: &Url) -> Result<Client, BoxError> {
        let mut headers = HeaderMap::new();
        if let Some(token) = &self.token
            && url.origin() == self.url.origin()
        {
            headers
                .insert(AUTHORIZATION, HeaderValue::try_from(format!("Bearer {}", token.trim()))?);
        }
        let mut client =
            Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
        if url.scheme() == "http" {
            // Loading the system's certificates takes longer than most calls on a local network.
            client = client.tls_certs_only([]);
        }
        Ok(client.build()?)
    }
}

/// Returns the body's JSON, or `None` as soon as it is known to exceed the limit.
async fn read_body(mut response: Response, limit: u64) -> Result<Option<String>, BoxError> {
    if response.content_length().is_some_and(|length| length > limit) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause_without_url)? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > limit {
            return Ok(None);
        }
    }
    Ok(Some(repair_json(&body)))
}

/// Returns an error's root cause. The URL is left out, since it may hold a key.
fn cause_without_url(error: reqwest::Error) -> BoxError {
    root_cause(&error.without_url()).to_string().into()
}
