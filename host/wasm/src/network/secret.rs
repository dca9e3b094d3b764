//! A credential that the host adds to a guest's requests, so that the guest never holds it.

use std::fmt;

use reqwest::{
    Request, Url,
    header::{self, HeaderName, HeaderValue},
};

use super::{HostPattern, address, redact::Redactor};
use crate::GrantError;

/// A header or a query parameter for one host.
#[derive(Clone)]
pub struct Secret {
    pub(super) host: HostPattern,
    placement: Placement,
    value: String,
    redactor: Redactor,
}

#[derive(Clone)]
enum Placement {
    Header { name: HeaderName, value: HeaderValue },
    Query { name: String },
}

impl Secret {
    /// Sends `value` to `host` as the header `name`.
    ///
    /// # Errors
    ///
    /// If `host` is not a single host, or the name or the value is not valid in a header.
    pub fn header(host: &str, name: &str, value: &str) -> Result<Self, GrantError> {
        let name = name
            .parse()
            .map_err(|_| GrantError::new(format!("`{name}` cannot be the name of a header")))?;
        let mut header = HeaderValue::try_from(value.trim())
            .map_err(|_| GrantError::new("the value cannot be in a header"))?;
        header.set_sensitive(true);
        Self::new(host, Placement::Header { name, value: header }, value)
    }

    /// Sends `value` to `host` as the query parameter `name`.
    ///
    /// # Errors
    ///
    /// If `host` is not a single host.
    pub fn query(host: &str, name: &str, value: &str) -> Result<Self, GrantError> {
        Self::new(host, Placement::Query { name: name.into() }, value)
    }

    fn new(host: &str, placement: Placement, value: &str) -> Result<Self, GrantError> {
        let host: HostPattern = host.parse()?;
        let value = value.trim();
        if !host.is_one_host() {
            return Err(GrantError::new("a secret is for one host, with no * or range"));
        }
        if value.is_empty() {
            return Err(GrantError::new("the secret is empty"));
        }
        let redactor =
            Redactor::new(value).map_err(|_| GrantError::new("the secret is too long"))?;
        Ok(Self { host, placement, value: value.into(), redactor })
    }

    /// Redacts the secret from a header or the body of the response from `url`.
    pub(super) fn redact(&self, bytes: Vec<u8>, url: &Url) -> Vec<u8> {
        let bytes = self.redactor.redact_long(bytes);
        // In a response from any other host, a short match is a coincidence.
        if self.host.matches(url) { self.redactor.redact_short(bytes) } else { bytes }
    }

    pub(super) fn spans_lines(&self) -> bool {
        self.redactor.spans_lines
    }

    /// Whether the secret is added to a request for this URL.
    ///
    /// A guest must not be able to send it in the clear, or to another service on the same machine,
    /// unless the user has named that port.
    pub(super) fn is_for(&self, url: &Url) -> bool {
        self.host.matches(url)
            && (self.host.port.is_some()
                || address::is_this_machine(url)
                || (url.scheme() == "https" && url.port().is_none()))
    }

    pub(super) fn add_to(&self, request: &mut Request) {
        // An echo could not be redacted in a compressed or partial response.
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        request.headers_mut().remove(header::RANGE);
        match &self.placement {
            Placement::Header { name, value } => {
                _ = request.headers_mut().insert(name, value.clone())
            }
            Placement::Query { name } => {
                let others: Vec<_> = request
                    .url()
                    .query_pairs()
                    .into_owned()
                    .filter(|(key, _)| key != name)
                    .collect();
                request
                    .url_mut()
                    .query_pairs_mut()
                    .clear()
                    .extend_pairs(others)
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
