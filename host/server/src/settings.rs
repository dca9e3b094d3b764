//! The server's settings.

use std::{fmt, time::Duration};

use axum::http::{HeaderMap, header};

use crate::{extract::header_text, oidc::OidcSettings, origins::Origin, tls::Tls};

/// The settings of a [`Server`](crate::Server).
pub struct Settings {
    /// A bearer token that makes its caller an admin.
    pub token: Option<String>,
    /// Whether other machines can reach the server. If so, every caller needs a key or a token.
    pub is_public: bool,
    /// The server's public URL, if it is behind a proxy.
    pub url: Option<String>,
    /// The certificate to serve HTTPS with. Without one, the server speaks plain HTTP.
    pub tls: Option<Tls>,
    /// The other sites whose pages may call the server.
    pub allowed_origins: Vec<Origin>,
    /// The provider whose people may call the server.
    pub oidc: Option<OidcSettings>,
    /// How many runs may be active at once.
    pub max_runs: usize,
    /// How many more runs may wait in the queue.
    pub max_queued: usize,
    /// How long active runs may continue after the server is told to stop.
    pub drain: Duration,
    /// Whether admins may read and save team files, and so run any command on this machine.
    pub edits_teams: bool,
    /// Receives the errors that happen outside any request.
    pub on_warning: fn(&str),
}

impl Settings {
    /// Whether callers reach the server over TLS, be it the server's own or a proxy's.
    pub(crate) fn is_https(&self) -> bool {
        self.url.as_ref().map_or(self.tls.is_some(), |url| url.starts_with("https://"))
    }

    /// Returns the URL by which a request's sender reaches the server, with no slash at its end.
    pub(crate) fn base_url(&self, headers: &HeaderMap) -> String {
        if let Some(url) = &self.url {
            return url.trim_end_matches('/').into();
        }
        let scheme = if self.is_https() { "https" } else { "http" };
        format!("{scheme}://{}", header_text(headers, header::HOST).unwrap_or_default())
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Settings")
            .field("has_token", &self.token.is_some())
            .field("url", &self.url)
            .field("max_runs", &self.max_runs)
            .field("max_queued", &self.max_queued)
            .field("drain", &self.drain)
            .field("edits_teams", &self.edits_teams)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_leaves_out_the_token() {
        let settings = Settings {
            token: Some("a-secret".into()),
            is_public: false,
            url: None,
            tls: None,
            allowed_origins: Vec::new(),
            oidc: None,
            max_runs: 1,
            max_queued: 0,
            drain: Duration::ZERO,
            edits_teams: false,
            on_warning: |_| {},
        };
        let text = format!("{settings:?}");
        assert!(text.contains("has_token: true"), "{text}");
        assert!(!text.contains("a-secret"), "{text}");
    }
}
