//! Sends a guest's HTTP requests, but only to the hosts that it was granted.

mod address;
mod incoming;
mod pattern;
mod policy;
mod redact;
mod secret;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, fmt, sync::Arc};

use folkmoot_core::types::text::root_cause;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use parking_lot::Mutex;
use reqwest::{Client, Method, Proxy, Request, Url, header, redirect};
use serde::{Deserialize, Serialize};

pub use incoming::Incoming;
pub use pattern::HostPattern;
pub use secret::Secret;

use policy::{CheckedResolver, NetworkPolicy, SystemResolver};

/// The most bytes of a response that are held at once.
pub const RESPONSE_LIMIT: usize = 64 << 20;
/// The most clients that are kept. There is one for each port, and a guest may ask for any number.
const CLIENT_LIMIT: usize = 16;

/// A complete response.
pub type Response = http::Response<Vec<u8>>;

/// Why there is no response. Journals store this, so its serialized form must not change.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum FetchError {
    /// The host or its address is not granted. The message gives the line that would allow it.
    #[error("{0}")]
    Denied(String),
    /// The request failed, or its response was refused.
    #[error("{0}")]
    Failed(String),
}

impl From<reqwest::Error> for FetchError {
    /// Leaves out the URL, which may hold a secret.
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause = root_cause(&error);
        cause.downcast_ref().cloned().unwrap_or_else(|| Self::Failed(cause.to_string()))
    }
}

/// Why a request got no response.
#[derive(Debug)]
pub struct SendError {
    /// What went wrong.
    pub error: FetchError,
    /// Whether the server may have received the request, so that sending it again is not safe.
    pub was_connected: bool,
}

/// Sends a guest's requests. A redirect is returned to the guest, so that each hop is checked.
pub struct Network {
    policy: Arc<NetworkPolicy>,
    secrets: Arc<[Secret]>,
    proxies: Matcher,
    clients: Mutex<HashMap<Route, Client>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Route {
    /// Directly to this port. The port decides which addresses are allowed, but reqwest does not
    /// pass it to a resolver, so each port needs its own client.
    Direct(u16),
    /// Through the proxy for this scheme.
    Proxied(String),
}

impl Network {
    /// Allows these hosts and those of the secrets. `table` is the table of the team file that a
    /// denial names.
    pub fn new(hosts: &[HostPattern], secrets: &[Secret], table: String) -> Self {
        let hosts = hosts.iter().chain(secrets.iter().map(|secret| &secret.host));
        Self {
            policy: Arc::new(NetworkPolicy {
                hosts: hosts.cloned().collect(),
                table,
                resolver: Box::new(SystemResolver),
            }),
            secrets: secrets.into(),
            proxies: Matcher::from_system(),
            clients: Mutex::default(),
        }
    }

    /// Returns the whole response. Any secret that it echoes is redacted.
    pub async fn fetch(&self, request: Request) -> Result<Response, FetchError> {
        self.send(request).await.map_err(|failure| failure.error)?.into_whole().await
    }

    /// Returns as soon as the response's headers have come.
    pub async fn send(&self, mut request: Request) -> Result<Incoming, SendError> {
        let client = self.client_for(request.url()).await;
        let client = client.map_err(|error| SendError { error, was_connected: false })?;
        // A guest's own `Host` could reach another site behind the same address.
        for name in [
            header::HOST,
            header::CONTENT_LENGTH,
            header::TRANSFER_ENCODING,
            header::CONNECTION,
            header::UPGRADE,
        ] {
            request.headers_mut().remove(name);
        }
        // Many servers refuse such a request unless it states its length, and reqwest leaves out a
        // length of zero.
        let is_empty = request.body().is_none_or(|body| body.as_bytes() == Some(&[]));
        if is_empty && matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH) {
            request.headers_mut().insert(header::CONTENT_LENGTH, 0.into());
        }
        let url = request.url().clone();
        let sent: Vec<_> = self.secrets.iter().filter(|secret| secret.is_for(&url)).collect();
        for secret in &sent {
            secret.add_to(&mut request);
        }

        let response = client.execute(request).await.map_err(|error| SendError {
            was_connected: !error.is_connect(),
            error: error.into(),
        })?;
        let mut encodings = response.headers().get_all(header::CONTENT_ENCODING).iter();
        if !sent.is_empty() && encodings.any(|encoding| is_compression(encoding.as_bytes())) {
            let reason = "the response is compressed, so a secret in it could not be masked";
            return Err(SendError {
                error: FetchError::Failed(reason.into()),
                was_connected: true,
            });
        }
        Ok(Incoming::new(response, url, Arc::clone(&self.secrets)))
    }

    /// Returns a client that reaches this URL only at an address that the grants allow.
    async fn client_for(&self, url: &Url) -> Result<Client, FetchError> {
        self.policy.check_url(url)?;
        let port = url.port_or_known_default().unwrap_or_default();
        let proxy = self.proxy_for(url);
        let route = if proxy.is_some() {
            self.policy.check_for_proxy(url).await?;
            Route::Proxied(url.scheme().into())
        } else {
            Route::Direct(port)
        };

        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let builder = Client::builder().redirect(redirect::Policy::none()).no_proxy();
        let client = match proxy {
            Some(intercept) => {
                let proxy = Proxy::all(intercept.uri().to_string())?;
                builder.proxy(match intercept.basic_auth() {
                    Some(credentials) => proxy.custom_http_auth(credentials.clone()),
                    None => proxy,
                })
            }
            None => {
                builder.dns_resolver(CheckedResolver { policy: Arc::clone(&self.policy), port })
            }
        }
        .build()?;
        if clients.len() == CLIENT_LIMIT {
            clients.clear();
        }
        clients.insert(route, client.clone());
        Ok(client)
    }

    fn proxy_for(&self, url: &Url) -> Option<Intercept> {
        // To a proxy, `localhost` is its own machine, which was not granted.
        if address::is_this_machine(url) {
            return None;
        }
        self.proxies.intercept(&url.origin().ascii_serialization().parse().ok()?)
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Network").field("hosts", &self.policy.hosts).finish_non_exhaustive()
    }
}

/// Some servers give a character set as the `Content-Encoding`, so not every value means
/// compression.
fn is_compression(encoding: &[u8]) -> bool {
    let encoding = String::from_utf8_lossy(encoding).to_ascii_lowercase();
    ["gzip", "deflate", "br", "zstd", "compress"].iter().any(|name| encoding.contains(name))
}
