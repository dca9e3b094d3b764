//! The settings of OAuth for one server.

use std::fmt;

use reqwest::{
    Url,
    header::{AUTHORIZATION, HeaderMap},
};

use super::discovery;
use crate::client::McpError;

/// How to get tokens for a server. The default registers a client, and has each user sign in.
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct OAuth {
    /// A client that is registered already.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// The URL of a client ID metadata document, for authorization servers that take one.
    pub client_metadata_url: Option<String>,
    /// The scopes to ask for at first. If there are none, the server chooses.
    pub scopes: Vec<String>,
    /// The only authorization server to accept.
    pub issuer: Option<String>,
    /// Whether the client gets one token in its own name, and nobody signs in.
    pub uses_client_credentials: bool,
    /// Whether the servers' names may resolve to private addresses.
    pub allows_private_network: bool,
}

impl OAuth {
    pub(in crate::client) fn check(&self, url: &Url, headers: &HeaderMap) -> Result<(), McpError> {
        let message = if !discovery::is_secure(url, url) {
            "`oauth` needs an https `url`, unless the server is on this machine"
        } else if headers.contains_key(AUTHORIZATION) {
            "`oauth` does not go with an `Authorization` header"
        } else if self.client_secret.is_some() && self.client_id.is_none() {
            "`client_secret` needs a `client_id`"
        } else if self.uses_client_credentials && self.client_secret.is_none() {
            "client credentials need a `client_id` and a `client_secret`"
        } else if self.client_metadata_url.as_ref().is_some_and(|url| !url.starts_with("https://"))
        {
            "`client_metadata_url` is not an https URL"
        } else {
            return Ok(());
        };
        Err(McpError::new("oauth", message))
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("OAuth").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}
