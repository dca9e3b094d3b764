//! HTTP and JSON-RPC. The A2A crates' own client reads a reply of any size, so it is not used.

use a2a::{JsonRpcId, JsonRpcRequest, JsonRpcResponse};
use a2a_pb::protojson_conv::{self, ProtoJsonPayload};
use bytesize::ByteSize;
use folkmoot_core::types::text::{repair_json, root_cause};
use reqwest::{
    Client, Response, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde::de::DeserializeOwned;

use crate::{Peer, exchange::Failure};

/// The most bytes in a card, or in a registry's list of them.
const CARDS_LIMIT: u64 = 4 << 20;

/// Where an agent takes JSON-RPC.
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    max_reply: u64,
}

impl Endpoint {
    pub(crate) fn new(peer: &Peer, url: &str) -> Result<Self, Failure> {
        let url = url.parse()?;
        Ok(Self { client: peer.client(&url)?, url, max_reply: peer.max_reply })
    }

    pub(crate) async fn call<T: ProtoJsonPayload>(
        &self,
        method: &str,
        parameters: &(impl ProtoJsonPayload + Sync),
    ) -> Result<T, Failure> {
        let parameters = protojson_conv::to_value(parameters)?;
        let request = JsonRpcRequest::new(JsonRpcId::Number(1), method, Some(parameters));
        let post = self.client.post(self.url.clone()).body(serde_json::to_vec(&request)?);
        let post = post.header(CONTENT_TYPE, "application/json");
        let response =
            post.header(a2a::SVC_PARAM_VERSION, a2a::VERSION).send().await.map_err(cause)?;
        let status = response.status();
        let body = read(response, self.max_reply).await?.ok_or_else(|| {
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

impl Peer {
    /// A card, or a list of them.
    pub(crate) async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, Failure> {
        let response = self.client(&url)?.get(url).send().await;
        let response = response.and_then(Response::error_for_status).map_err(cause)?;
        let body = read(response, CARDS_LIMIT).await?.ok_or("its card is larger than 4 MiB")?;
        Ok(serde_json::from_str(&body)
            .map_err(|error| format!("it gave no card of A2A 1.0: {error}"))?)
    }

    fn client(&self, to: &Url) -> Result<Client, Failure> {
        let mut headers = HeaderMap::new();
        if let Some(token) = self.token.as_ref().filter(|_| to.origin() == self.url.origin()) {
            headers
                .insert(AUTHORIZATION, HeaderValue::try_from(format!("Bearer {}", token.trim()))?);
        }
        let client =
            Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
        // Reading the system's certificates takes longer than most calls on one's own network.
        Ok(if to.scheme() == "http" { client.tls_certs_only([]) } else { client }.build()?)
    }
}

/// The body's JSON, or `None` as soon as it is known to pass the limit.
async fn read(mut response: Response, limit: u64) -> Result<Option<String>, Failure> {
    if response.content_length().is_some_and(|length| length > limit) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > limit {
            return Ok(None);
        }
    }
    Ok(Some(repair_json(&body)))
}

/// What happened, without the URL, which may hold a key.
fn cause(error: reqwest::Error) -> Failure {
    root_cause(&error.without_url()).to_string().into()
}
