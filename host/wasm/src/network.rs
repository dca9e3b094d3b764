//! Sends a guest's HTTP requests, but only to the hosts that it was granted.

mod address;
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
use reqwest::{
    Client, Proxy, Request, Url,
    header::{self, HeaderValue},
    redirect,
};
use serde::{Deserialize, Serialize};

pub use pattern::HostPattern;
pub use secret::Secret;

use policy::{CheckedResolver, NetworkPolicy, SystemResolver};

/// The most bytes in a response.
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

/// Sends a guest's requests. A redirect is returned to the guest, so that each hop is checked.
pub struct Network {
    policy: Arc<NetworkPolicy>,
    secrets: Vec<Secret>,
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
    pub async fn fetch(&self, mut request: Request) -> Result<Response, FetchError> {
        let client = self.client_for(request.url()).await?;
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
        let url = request.url().clone();
        let sent: Vec<_> = self.secrets.iter().filter(|secret| secret.is_for(&url)).collect();
        for secret in &sent {
            secret.add_to(&mut request);
        }

        let mut incoming = client.execute(request).await?;
        let mut encodings = incoming.headers().get_all(header::CONTENT_ENCODING).iter();
        if !sent.is_empty() && encodings.any(|encoding| is_compression(encoding.as_bytes())) {
            return Err(FetchError::Failed(
                "the response is compressed, so a secret in it could not be masked".into(),
            ));
        }
        let mut body = Vec::new();
        while let Some(chunk) = incoming.chunk().await? {
            body.extend(chunk);
            if body.len() > RESPONSE_LIMIT {
                return Err(FetchError::Failed(
                    "the response is larger than the limit of 64 MiB".into(),
                ));
            }
        }

        let redact =
            |bytes| self.secrets.iter().fold(bytes, |bytes, secret| secret.redact(bytes, &url));
        let mut response = Response::new(redact(body));
        *response.status_mut() = incoming.status();
        for (name, value) in incoming.headers() {
            let value = match *name {
                header::TRANSFER_ENCODING | header::CONNECTION => continue,
                header::CONTENT_LENGTH if !response.body().is_empty() => {
                    Ok(response.body().len().into())
                }
                _ => HeaderValue::try_from(redact(value.as_bytes().into())),
            };
            if let Ok(value) = value {
                response.headers_mut().append(name, value);
            }
        }
        Ok(response)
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
