//! Finds a server's authorization server, and decides whether to trust what it names.
//!
//! The MCP server chooses these addresses. rmcp therefore connects to a private or loopback address
//! only if the server's own URL names one, and never to a link-local one. It checks each redirect and
//! each answer from DNS.

use std::net::IpAddr;

use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore as _,
    InMemoryCredentialStore, StoredCredentials, WWWAuthenticateParams,
};

use super::{Item, OAuthClient, grant::Grant};
use crate::client::{McpError, error::causes};

/// An authorization server, as one user's requests reach it.
pub(super) struct Authority {
    pub(super) manager: AuthorizationManager,
    pub(super) metadata: AuthorizationMetadata,
    /// Where the manager reads and writes tokens.
    pub(super) credentials: InMemoryCredentialStore,
    /// The scopes to ask it for.
    pub(super) scopes: Vec<String>,
}

impl Authority {
    /// Returns the tokens that the manager has just been given.
    pub(super) async fn new_credentials(&self) -> Result<StoredCredentials, AuthError> {
        self.credentials.load().await?.ok_or(AuthError::AuthorizationRequired)
    }
}

impl OAuthClient {
    pub(super) async fn discover(&self, user: Option<&str>) -> Result<Authority, McpError> {
        let challenge: Option<String> = self.read(user, Item::Challenge).await?;
        let challenge = challenge.filter(|header| !header.is_empty());
        let resolved = self.resolve(challenge.as_deref()).await;
        let (mut manager, metadata) = resolved.map_err(|error| self.auth_failure(&error))?;
        self.check_endpoints(&metadata)?;

        let issuer = metadata.issuer.as_ref().unwrap_or(&metadata.token_endpoint);
        let earlier = self.read::<Grant>(user, Item::Grant).await?.map(|grant| grant.credentials);
        let is_same_issuer = earlier.as_ref().is_none_or(|old| old.issuer.as_ref() == Some(issuer));
        // A client's id and secret are for one authorization server. Another must not get them.
        if !is_same_issuer && self.settings.client_id.is_some() && self.settings.issuer.is_none() {
            let hint = format!("if you trust that one, run `folkmoot mcp logout {}`", self.name);
            return Err(self.failure("it names another authorization server now").with_hint(hint));
        }

        let credentials = InMemoryCredentialStore::new();
        manager.set_credential_store(credentials.clone());
        manager.set_metadata(metadata.clone());
        let mut scopes = self.settings.scopes.clone();
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }
        // A token with more scopes must keep those of the token that it replaces.
        let kept =
            earlier.filter(|_| is_same_issuer).into_iter().flat_map(|old| old.granted_scopes);
        for scope in kept.chain(self.missing_scopes(challenge.as_deref())) {
            if !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
        Ok(Authority { manager, metadata, credentials, scopes })
    }

    pub(super) fn auth_failure(&self, error: &AuthError) -> McpError {
        let reason = causes(error);
        if reason.contains("is allowed for OAuth") || reason.contains("address not allowed") {
            let hint = "if it is on your own network, set `private_network = true` under `oauth`";
            return self.failure(reason).with_hint(hint);
        }
        self.failure(reason)
    }

    async fn resolve(
        &self,
        challenge: Option<&str>,
    ) -> Result<(AuthorizationManager, AuthorizationMetadata), AuthError> {
        let url = self.url.clone();
        let mut manager = if self.settings.allows_private_network {
            AuthorizationManager::new_allowing_private_addresses(url).await?
        } else {
            AuthorizationManager::new(url).await?
        };
        if let Some(issuer) = &self.settings.issuer {
            manager.set_expected_issuer(issuer)?;
        }
        let metadata = manager.resolve_metadata_from_challenge(challenge).await?.metadata;
        Ok((manager, metadata))
    }

    /// A browser is sent to one of these, and secrets to the others.
    fn check_endpoints(&self, metadata: &AuthorizationMetadata) -> Result<(), McpError> {
        let required = [&metadata.authorization_endpoint, &metadata.token_endpoint];
        for endpoint in required.into_iter().chain(&metadata.registration_endpoint) {
            if !Url::parse(endpoint).is_ok_and(|url| is_secure(&url, &self.url)) {
                return Err(self.failure(format!("the endpoint `{endpoint}` is not an https URL")));
            }
        }
        Ok(())
    }

    fn missing_scopes(&self, challenge: Option<&str>) -> Vec<String> {
        let challenge = WWWAuthenticateParams::parse(challenge.unwrap_or_default(), &self.url);
        let scopes = challenge.scope.as_deref().filter(|_| challenge.is_insufficient_scope());
        scopes.unwrap_or_default().split_whitespace().map(String::from).collect()
    }
}

/// Plain HTTP is allowed only on this machine, and only for an MCP server that is on it too.
pub(super) fn is_secure(url: &Url, mcp_server: &Url) -> bool {
    url.scheme() == "https"
        || (url.scheme() == "http" && is_loopback(url) && is_loopback(mcp_server))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
