//! A user's tokens, and their renewal.

use std::time::Duration;

use folkmoot_core::types::secrets::Secrets;
use rmcp::transport::auth::{
    AuthError, ClientCredentialsConfig, CredentialStore as _, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{Item, OAuthClient, discovery::Authority, now};
use crate::client::McpError;

/// A token is renewed this many seconds before it expires, or after half its life if that is later.
const EXPIRY_MARGIN: u64 = 30;
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(30);
/// How many seconds other processes leave a renewal to the one that began it.
const LEASE: u64 = RENEWAL_TIMEOUT.as_secs() + 5;
const LEASE_POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Grant {
    /// The tokens are removed when they stop working. Their issuer and their scopes stay.
    pub(super) credentials: StoredCredentials,
    /// The secret that dynamic registration gave the client.
    registered_secret: Option<String>,
    /// Until this time, some process is renewing the tokens. A refresh token may work only once, and
    /// a second use may even revoke its successor.
    leased_until: u64,
}

impl Grant {
    pub(super) fn new(credentials: StoredCredentials, registered_secret: Option<String>) -> Self {
        Self { credentials, registered_secret, leased_until: 0 }
    }

    /// Returns `access_token` or `refresh_token`.
    fn token(&self, name: &str) -> Option<String> {
        json!(self.credentials.token_response)[name].as_str().map(Into::into)
    }

    fn expires_soon(&self) -> bool {
        let lifetime = json!(self.credentials.token_response)["expires_in"].as_u64();
        let Some((lifetime, received)) = lifetime.zip(self.credentials.token_received_at) else {
            return false;
        };
        now().saturating_sub(received) >= lifetime - EXPIRY_MARGIN.min(lifetime / 2)
    }
}

impl OAuthClient {
    /// Returns the user's access token, which is renewed first if it expires soon or is `rejected`.
    pub(super) async fn access_token(
        &self,
        user: Option<&str>,
        rejected: Option<&str>,
    ) -> Result<Option<String>, McpError> {
        loop {
            let Some(stored) = self.read_text(user, Item::Grant).await? else { return Ok(None) };
            let Ok(grant) = serde_json::from_str::<Grant>(&stored) else { return Ok(None) };
            let token = grant.token("access_token").filter(|token| Some(&**token) != rejected);
            let can_renew =
                self.settings.uses_client_credentials || grant.token("refresh_token").is_some();
            if !can_renew || (token.is_some() && !grant.expires_soon()) {
                return Ok(token);
            }
            if grant.leased_until > now() {
                sleep(LEASE_POLL_INTERVAL).await;
                continue;
            }
            // It has its own task, since a call that is cancelled halfway would lose the new tokens.
            let renewal = self.clone().renew(user.map(Into::into), stored, grant);
            let renewed = tokio::spawn(renewal).await.map_err(|error| self.failure(error))?;
            if let Some(grant) = renewed? {
                return Ok(grant.token("access_token"));
            }
        }
    }

    /// Gets a token in the client's own name.
    pub(super) async fn request_own_token(&self) -> Result<Grant, McpError> {
        let mut authority = self.discover(None).await?;
        authority.scopes.retain(|scope| scope != "offline_access");
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: self.settings.client_id.clone().unwrap_or_default(),
            client_secret: self.settings.client_secret.clone().unwrap_or_default(),
            scopes: authority.scopes.clone(),
            resource: Some(self.url.to_string()),
        };
        let exchange = async {
            authority.manager.validate_client_credentials_metadata(&config)?;
            authority.manager.configure_client_credentials(&config)?;
            authority.manager.exchange_client_credentials(&config).await?;
            authority.new_credentials().await
        };
        let credentials = exchange.await.map_err(|error| self.auth_failure(&error))?;
        Ok(Grant::new(credentials, None))
    }

    /// Returns `None` if the grant is no longer the one that is `stored`.
    async fn renew(
        self,
        user: Option<String>,
        stored: String,
        grant: Grant,
    ) -> Result<Option<Grant>, McpError> {
        let user = user.as_deref();
        let leased = json!(Grant { leased_until: now() + LEASE, ..grant.clone() }).to_string();
        if !self.swap(user, Item::Grant, Some(&stored), Some(&leased)).await? {
            return Ok(None);
        }
        let renewed = timeout(RENEWAL_TIMEOUT, self.successor(user, grant)).await;
        let renewed = renewed.unwrap_or_else(|_| {
            Err(self.failure("its authorization server did not answer in time"))
        });
        let new = renewed.as_ref().map_or(stored, |grant| json!(grant).to_string());
        // A sign-in or a sign-out in the meantime takes priority.
        let is_kept = self.swap(user, Item::Grant, Some(&leased), Some(&new)).await?;
        if is_kept { renewed.map(Some) } else { Ok(None) }
    }

    /// Returns the grant with new tokens, or with none if the user must sign in again.
    async fn successor(&self, user: Option<&str>, mut grant: Grant) -> Result<Grant, McpError> {
        if self.settings.uses_client_credentials {
            return self.request_own_token().await;
        }
        match self.refresh(self.discover(user).await?, &grant).await {
            Ok(credentials) => grant.credentials = credentials,
            Err(error) if is_final(&error) => grant.credentials.token_response = None,
            Err(error) => {
                let secrets = [grant.token("refresh_token"), grant.registered_secret];
                let secrets = Secrets::exactly(secrets.into_iter().flatten());
                return Err(self.failure(secrets.redact(error.to_string())));
            }
        }
        Ok(Grant::new(grant.credentials, grant.registered_secret))
    }

    /// rmcp sends a refresh token only to the authorization server that issued it.
    async fn refresh(
        &self,
        mut authority: Authority,
        grant: &Grant,
    ) -> Result<StoredCredentials, AuthError> {
        let mut client = OAuthClientConfig::new(&grant.credentials.client_id, self.url.as_str());
        client.client_secret =
            grant.registered_secret.clone().or(self.settings.client_secret.clone());
        authority.manager.configure_client(client)?;
        authority.credentials.save(grant.credentials.clone()).await?;
        authority.manager.refresh_token().await?;
        authority.new_credentials().await
    }
}

/// Whether a refresh can never succeed, as opposed to having failed this time.
fn is_final(error: &AuthError) -> bool {
    match error {
        AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => true,
        // A client that was registered dynamically may have been removed since.
        AuthError::TokenRefreshFailed(reason) => {
            reason.contains("invalid_client") || reason.contains("unauthorized_client")
        }
        _ => false,
    }
}
