//! A credential that the host adds to a guest's requests, so that the guest never holds it.

use std::fmt;

use reqwest::{
    Request, Url,
    header::{self, HeaderName, HeaderValue},
};

use super::HostPattern;

/// A header or a query parameter for one host.
#[derive(Clone)]
pub struct Secret {
    pub(super) host: HostPattern,
    place: Place,
    value: String,
}

#[derive(Clone)]
enum Place {
    Header(HeaderName, HeaderValue),
    Query(String),
}

impl Secret {
    /// Sends `value` to `host` as the header `name`.
    ///
    /// # Errors
    ///
    /// If the host is not one host, or these cannot be in a header.
    pub fn header(host: &str, name: &str, value: &str) -> Result<Self, String> {
        let name = name.parse().map_err(|_| format!("`{name}` cannot be the name of a header"))?;
        let mut header =
            HeaderValue::try_from(value.trim()).map_err(|_| "the value cannot be in a header")?;
        header.set_sensitive(true);
        Self::new(host, Place::Header(name, header), value)
    }

    /// Sends `value` to `host` as the query parameter `name`.
    ///
    /// # Errors
    ///
    /// If the host is not one host.
    pub fn query(host: &str, name: &str, value: &str) -> Result<Self, String> {
        Self::new(host, Place::Query(name.into()), value)
    }

    fn new(host: &str, place: Place, value: &str) -> Result<Self, String> {
        match host.parse::<HostPattern>()? {
            host if host.is_parent => Err("a secret is for one host, with no *".into()),
            _ if value.trim().is_empty() => Err("the secret is empty".into()),
            host => Ok(Self { host, place, value: value.trim().into() }),
        }
    }

    /// The ways in which a server might echo it: whole, without a scheme such as `Bearer`, and as
    /// in PHP's JSON or in a URL.
    pub(super) fn forms(&self) -> Vec<String> {
        let token = self.value.rsplit(' ').next().unwrap_or_default();
        let mut forms = vec![
            self.value.clone(),
            token.into(),
            token.replace('/', "\\/"),
            url::form_urlencoded::byte_serialize(token.as_bytes()).collect(),
        ];
        forms.dedup();
        forms
    }

    /// A guest must not be able to send it in the clear, or to another service on the same machine,
    /// unless the user has named that port.
    fn is_for(&self, url: &Url) -> bool {
        let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        self.host.matches(url)
            && (self.host.port.is_some()
                || is_local
                || (url.scheme() == "https" && url.port().is_none()))
    }

    pub(super) fn add_to(&self, request: &mut Request) {
        if !self.is_for(request.url()) {
            return;
        }
        // An echo could not be masked in a compressed or partial response.
        for hiding in [header::ACCEPT_ENCODING, header::RANGE] {
            request.headers_mut().remove(hiding);
        }
        match &self.place {
            Place::Header(name, value) => _ = request.headers_mut().insert(name, value.clone()),
            Place::Query(name) => {
                let own: Vec<_> = request
                    .url()
                    .query_pairs()
                    .into_owned()
                    .filter(|(key, _)| key != name)
                    .collect();
                request
                    .url_mut()
                    .query_pairs_mut()
                    .clear()
                    .extend_pairs(own)
                    .append_pair(name, &self.value);
            }
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Secret").field("host", &self.host).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_goes_to_its_host_alone_and_not_in_the_clear()
    -> Result<(), Box<dyn std::error::Error>> {
        for (host, url, expected) in [
            ("example.com", "https://example.com/a", true),
            ("example.com", "http://example.com/a", false),
            ("example.com", "https://example.com:8443/a", false),
            ("example.com", "https://api.example.com/a", false),
            ("metrics.test:9090", "http://metrics.test:9090/a", true),
        ] {
            assert_eq!(
                Secret::query(host, "key", "value")?.is_for(&url.parse()?),
                expected,
                "{host} {url}"
            );
        }
        assert_eq!(
            Secret::query("example.com", "key", "Basic a/b")?.forms(),
            ["Basic a/b", "a/b", r"a\/b", "a%2Fb"]
        );
        assert!(Secret::query("*.example.com", "key", "value").is_err());
        Ok(())
    }
}
