//! HTTP on a guest's behalf, to the hosts that it was granted.

mod address;
mod echo;
mod pattern;
mod policy;
mod secret;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use folkmoot_core::types::text::root_cause;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{
    Client, Proxy, Request, Url,
    header::{self, HeaderValue},
    redirect,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use pattern::HostPattern;
pub use secret::Secret;

use policy::{CheckedResolver, Policy, SystemResolver};

/// The most bytes in a response.
pub(crate) const RESPONSE_LIMIT: usize = 64 << 20;
/// The most clients that are kept. A guest may ask for any number of ports.
const CLIENT_LIMIT: usize = 16;

type Response = http::Response<Vec<u8>>;

/// Why there is no response. Journals hold this.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Refusal {
    /// The host or its address is not granted. This has the line that would allow it.
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    Failed(String),
}

impl From<reqwest::Error> for Refusal {
    /// Leaves out the URL, which may hold a secret.
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause = root_cause(&error);
        cause.downcast_ref().cloned().unwrap_or_else(|| Self::Failed(cause.to_string()))
    }
}

/// Sends a guest's requests. Redirects go back to the guest, so that each hop is checked.
pub(crate) struct Network {
    policy: Arc<Policy>,
    secrets: Vec<Secret>,
    proxies: Matcher,
    clients: Mutex<HashMap<Route, Client>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Route {
    /// To this port. A resolver is not told the port, on which its answer depends.
    Direct(u16),
    /// Through the proxy for this scheme.
    Proxied(String),
}

impl Network {
    /// `table` is the table of the team file that a denial names.
    pub(crate) fn new(hosts: &[HostPattern], secrets: &[Secret], table: String) -> Self {
        let hosts = hosts.iter().chain(secrets.iter().map(|secret| &secret.host));
        Self {
            policy: Arc::new(Policy {
                hosts: hosts.cloned().collect(),
                table,
                resolver: Box::new(SystemResolver),
            }),
            secrets: secrets.into(),
            proxies: Matcher::from_system(),
            clients: Mutex::default(),
        }
    }

    /// Gives the whole response, with any secret that it echoes masked.
    pub(crate) async fn fetch(&self, mut request: Request) -> Result<Response, Refusal> {
        let client = self.client_for(request.url()).await?;
        // A guest's own `Host` could reach another site behind the same address.
        for ours in [
            header::HOST,
            header::CONTENT_LENGTH,
            header::TRANSFER_ENCODING,
            header::CONNECTION,
            header::UPGRADE,
        ] {
            request.headers_mut().remove(ours);
        }
        let url = request.url().clone();
        let sent: Vec<_> = self.secrets.iter().filter(|secret| secret.is_for(&url)).collect();
        sent.iter().for_each(|secret| secret.add_to(&mut request));

        let mut incoming = client.execute(request).await?;
        let mut encodings = incoming.headers().get_all(header::CONTENT_ENCODING).iter();
        if !sent.is_empty() && encodings.any(|encoding| is_compression(encoding.as_bytes())) {
            return Err(Refusal::Failed(
                "the response is compressed, so a secret in it could not be masked".into(),
            ));
        }
        let mut body = Vec::new();
        while let Some(chunk) = incoming.chunk().await? {
            body.extend(chunk);
            if body.len() > RESPONSE_LIMIT {
                return Err(Refusal::Failed(
                    "the response is larger than the limit of 64 MiB".into(),
                ));
            }
        }

        let mask = |bytes| self.secrets.iter().fold(bytes, |bytes, it| it.mask(bytes, &url));
        let mut response = Response::new(mask(body));
        *response.status_mut() = incoming.status();
        for (name, value) in incoming.headers() {
            let value = match *name {
                header::TRANSFER_ENCODING | header::CONNECTION => continue,
                header::CONTENT_LENGTH if !response.body().is_empty() => {
                    Ok(response.body().len().into())
                }
                _ => HeaderValue::try_from(mask(value.as_bytes().into())),
            };
            response.headers_mut().extend(value.ok().map(|value| (name.clone(), value)));
        }
        Ok(response)
    }

    /// A client that reaches this URL only at an address that the grants allow.
    async fn client_for(&self, url: &Url) -> Result<Client, Refusal> {
        self.policy.check_url(url)?;
        let port = url.port_or_known_default().unwrap_or_default();
        let proxy = self.proxy_for(url);
        let route = if proxy.is_some() {
            self.policy.check_for_proxy(url).await?;
            Route::Proxied(url.scheme().into())
        } else {
            Route::Direct(port)
        };

        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let builder = Client::builder().redirect(redirect::Policy::none()).no_proxy();
        let client = match proxy {
            Some(found) => {
                let proxy = Proxy::all(found.uri().to_string())?;
                builder.proxy(match found.basic_auth() {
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

/// Some servers give a character set as the `Content-Encoding`, so not every value is one.
fn is_compression(encoding: &[u8]) -> bool {
    let encoding = String::from_utf8_lossy(encoding).to_ascii_lowercase();
    ["gzip", "deflate", "br", "zstd", "compress"].iter().any(|name| encoding.contains(name))
}

/// A response's status and headers.
pub(crate) fn head(response: &Response) -> Value {
    let headers = response
        .headers()
        .iter()
        .map(|(name, value)| json!([name.as_str(), String::from_utf8_lossy(value.as_bytes())]));
    json!({ "status": response.status().as_u16(), "headers": headers.collect::<Value>() })
}
