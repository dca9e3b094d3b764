//! The trait that each cloud implements.

use async_trait::async_trait;
use reqwest::{Request, header::HeaderMap};

/// A cloud's sources of credentials, which are tried in order.
#[async_trait]
pub(super) trait CredentialChain: Send + Sync {
    /// Returns the headers for a request. The error says why there are no credentials, and how to
    /// get some.
    async fn authorize(&self, request: &Request) -> Result<Authorization, String>;
}

/// What authorizes one request.
#[derive(Default)]
pub(super) struct Authorization {
    pub(super) headers: HeaderMap,
    /// The values to redact if a server's error echoes them.
    pub(super) secrets: Vec<String>,
}
