//! HTTP on a guest's behalf, to the hosts that it was granted.

mod secret;

use std::{str::FromStr, sync::OnceLock};

use reqwest::{
    Client, Request, Url,
    header::{self, HeaderValue},
};
use serde_json::{Value, json};

pub use secret::Secret;

/// The most bytes in a response.
pub(crate) const RESPONSE_LIMIT: usize = 64 << 20;
/// A shorter secret would match ordinary text.
const SHORTEST_MASKED: usize = 6;

type Response = http::Response<Vec<u8>>;

/// A host that a guest may reach: `api.example.com`, `*.example.com`, or either with a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    host: String,
    /// Whether it stands for the names below it, and not for itself.
    is_parent: bool,
    port: Option<u16>,
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (is_parent, name) =
            text.trim().strip_prefix("*.").map_or((false, text.trim()), |name| (true, name));
        let port = name.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        // Parsed as a URL's is, so that both are spelt the same way.
        let url = Url::parse(&format!("http://{name}"))
            .ok()
            .filter(|_| !name.contains(['/', '\\', '@', '*', '?', '#']));
        match url.as_ref().and_then(Url::host_str) {
            Some(host) => Ok(Self { host: host.into(), is_parent, port }),
            None => Err(format!(
                "`{text}` is not a host, such as api.example.com, *.example.com or localhost:9090"
            )),
        }
    }
}

impl std::fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}", if self.is_parent { "*." } else { "" }, self.host)?;
        self.port.iter().try_for_each(|port| write!(formatter, ":{port}"))
    }
}

impl HostPattern {
    pub(crate) fn matches(&self, url: &Url) -> bool {
        let rest = url.host_str().and_then(|host| host.strip_suffix(&self.host));
        rest.is_some_and(|rest| if self.is_parent { rest.ends_with('.') } else { rest.is_empty() })
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
            && matches!(url.scheme(), "http" | "https")
    }
}

/// Sends a guest's requests. Redirects go back to the guest, so that each hop is checked.
pub(crate) struct Network {
    hosts: Vec<HostPattern>,
    secrets: Vec<Secret>,
    /// The table of the team file that a denial names.
    table: String,
    client: OnceLock<Result<Client, String>>,
}

impl Network {
    pub(crate) fn new(hosts: &[HostPattern], secrets: &[Secret], table: String) -> Self {
        let hosts =
            hosts.iter().chain(secrets.iter().map(|secret| &secret.host)).cloned().collect();
        Self { hosts, secrets: secrets.into(), table, client: OnceLock::new() }
    }

    /// Refuses a URL that was not granted, with the line that would allow it.
    pub(crate) fn allow(&self, url: &Url) -> Result<(), String> {
        if self.hosts.iter().any(|host| host.matches(url)) {
            return Ok(());
        }
        let host = url.host_str().unwrap_or_default();
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        Err(format!(
            "{host}{port} is not granted; http = [\"{host}{port}\"] under {} would allow it",
            self.table
        ))
    }

    /// Gives the whole response, with any secret that it echoes masked.
    pub(crate) async fn fetch(&self, mut request: Request) -> Result<Response, String> {
        self.allow(request.url())?;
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
        self.secrets.iter().for_each(|secret| secret.add_to(&mut request));
        let build =
            || Client::builder().redirect(reqwest::redirect::Policy::none()).build().map_err(cause);
        let mut incoming =
            self.client.get_or_init(build).as_ref()?.execute(request).await.map_err(cause)?;
        let mut body = Vec::new();
        while let Some(chunk) = incoming.chunk().await.map_err(cause)? {
            body.extend(chunk);
            if body.len() > RESPONSE_LIMIT {
                return Err("the response is larger than the limit of 64 MiB".into());
            }
        }

        let mut response = Response::new(self.mask(body));
        *response.status_mut() = incoming.status();
        for (name, value) in incoming.headers() {
            let value = match *name {
                header::TRANSFER_ENCODING | header::CONNECTION => continue,
                header::CONTENT_LENGTH if !response.body().is_empty() => {
                    Ok(response.body().len().into())
                }
                _ => HeaderValue::try_from(self.mask(value.as_bytes().into())),
            };
            response.headers_mut().extend(value.ok().map(|value| (name.clone(), value)));
        }
        Ok(response)
    }

    fn mask(&self, bytes: Vec<u8>) -> Vec<u8> {
        let forms = self
            .secrets
            .iter()
            .flat_map(Secret::forms)
            .filter(|form| form.len() >= SHORTEST_MASKED);
        forms.fold(bytes, |bytes, form| bstr::ByteSlice::replace(&bytes[..], form, "[redacted]"))
    }
}

/// A response's status and headers.
pub(crate) fn head(response: &Response) -> Value {
    let headers = response
        .headers()
        .iter()
        .map(|(name, value)| json!([name.as_str(), String::from_utf8_lossy(value.as_bytes())]));
    json!({ "status": response.status().as_u16(), "headers": headers.collect::<Value>() })
}

/// What happened, without the URL, which may hold a secret.
fn cause(error: reqwest::Error) -> String {
    folkmoot_core::text::root_cause(&error.without_url()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_allows_its_host_and_no_lookalike() -> Result<(), Box<dyn std::error::Error>> {
        for (pattern, url, expected) in [
            ("Example.com", "https://EXAMPLE.com:8443/a", true),
            ("example.com", "https://badexample.com", false),
            ("example.com", "https://a.example.com", false),
            ("example.com", "https://example.com@other.test", false),
            ("example.com", "ftp://example.com", false),
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", false),
            ("example.com:80", "http://example.com", true),
            ("example.com:80", "https://example.com", false),
            ("[::1]:9090", "http://[0::1]:9090", true),
        ] {
            assert_eq!(
                pattern.parse::<HostPattern>()?.matches(&url.parse()?),
                expected,
                "{pattern} {url}"
            );
        }
        for pattern in ["", "*", "https://example.com", "example.com/api", "example.com:port"] {
            assert!(pattern.parse::<HostPattern>().is_err(), "{pattern}");
        }
        Ok(())
    }
}
