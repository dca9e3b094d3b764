//! A credential that the host adds to a guest's requests, so that the guest never holds it.

use std::fmt;

use reqwest::{
    Request, Url,
    header::{self, HeaderName, HeaderValue},
};

use super::{HostPattern, address, echo::Echoes};

/// A header or a query parameter for one host.
#[derive(Clone)]
pub struct Secret {
    pub(super) host: HostPattern,
    place: Place,
    value: String,
    echoes: Echoes,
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
        let host: HostPattern = host.parse()?;
        let value = value.trim();
        if !host.is_one_host() {
            return Err("a secret is for one host, with no * or range".into());
        }
        if value.is_empty() {
            return Err("the secret is empty".into());
        }
        let echoes = Echoes::of(value).map_err(|_| "the secret is too long")?;
        Ok(Self { host, place, value: value.into(), echoes })
    }

    /// Takes it out of a part of the response from `url`.
    pub(super) fn mask(&self, bytes: Vec<u8>, url: &Url) -> Vec<u8> {
        let bytes = self.echoes.mask_long(bytes);
        // From any other host, a few equal letters are a coincidence.
        if self.host.matches(url) { self.echoes.mask_short(bytes) } else { bytes }
    }

    /// A guest must not be able to send it in the clear, or to another service on the same machine,
    /// unless the user has named that port.
    pub(super) fn is_for(&self, url: &Url) -> bool {
        self.host.matches(url)
            && (self.host.port.is_some()
                || address::is_this_machine(url)
                || (url.scheme() == "https" && url.port().is_none()))
    }

    pub(super) fn add_to(&self, request: &mut Request) {
        // An echo could not be masked in a compressed or partial response.
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        request.headers_mut().remove(header::RANGE);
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
        assert!(Secret::query("10.0.0.0/8", "key", "value").is_err());
        assert!(Secret::query("*.example.com", "key", "value").is_err());
        Ok(())
    }
}
