//! HTTP on a guest's behalf, to the hosts that it was granted.

use std::{str::FromStr, sync::OnceLock};

use reqwest::{Client, Request, Response, Url, header};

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
    /// The table of the team file that a denial names.
    table: String,
    client: OnceLock<Result<Client, String>>,
}

impl Network {
    pub(crate) fn new(hosts: Vec<HostPattern>, table: String) -> Self {
        Self { hosts, table, client: OnceLock::new() }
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

    pub(crate) async fn send(&self, mut request: Request) -> Result<Response, String> {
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
        let build =
            || Client::builder().redirect(reqwest::redirect::Policy::none()).build().map_err(cause);
        self.client.get_or_init(build).as_ref()?.execute(request).await.map_err(cause)
    }
}

/// What happened, without the URL, which may hold a secret.
pub(crate) fn cause(error: reqwest::Error) -> String {
    wasmtime::Error::new(error.without_url()).root_cause().to_string()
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
