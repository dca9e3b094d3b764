//! The authorization code flow, with PKCE.

use std::collections::HashMap;

use folkmoot_core::types::secrets::Secrets;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationMetadata, InMemoryStateStore, OAuthClientConfig, StateStore as _,
    StoredAuthorizationState,
};
use serde::{Deserialize, Serialize};

use super::{
    Item, OAuthClient,
    discovery::{Authority, is_loopback},
    grant::Grant,
    now,
};
use crate::client::McpError;

/// How many seconds a person may take to sign in.
const ATTEMPT_LIFETIME: u64 = 15 * 60;

/// A sign-in that is under way.
#[derive(Deserialize, Serialize)]
struct Attempt {
    /// The code goes to the token endpoint that is named here, whatever the MCP server says by then.
    metadata: AuthorizationMetadata,
    client_id: String,
    registered_secret: Option<String>,
    redirect_uri: String,
    state: StoredAuthorizationState,
}

impl OAuthClient {
    /// Returns the URL at which a user signs in. Their browser is then sent to `redirect_uri`.
    ///
    /// # Errors
    ///
    /// If no acceptable authorization server is found, or it refuses to register a client.
    pub async fn begin_sign_in(
        &self,
        user: Option<&str>,
        redirect_uri: &str,
    ) -> Result<String, McpError> {
        self.begin(user, redirect_uri).await.map_err(|error| self.attribute(error))
    }

    /// Stores a user's tokens, given the query with which their browser has come back.
    ///
    /// # Errors
    ///
    /// If this user did not begin that sign-in, or the authorization server refuses it.
    pub async fn finish_sign_in(&self, user: Option<&str>, query: &str) -> Result<(), McpError> {
        self.finish(user, query).await.map_err(|error| self.attribute(error))
    }

    async fn begin(&self, user: Option<&str>, redirect_uri: &str) -> Result<String, McpError> {
        if self.settings.uses_client_credentials {
            return Err(McpError::new("oauth", "uses client credentials, so nobody signs in"));
        }
        let mut authority = self.discover(user).await?;
        let known_id = self.known_client_id(&authority.metadata);
        if known_id.is_none() && authority.metadata.registration_endpoint.is_none() {
            return Err(self
                .failure("its authorization server does not register clients by itself")
                .with_hint("register one there, and set `client_id` under `oauth`"));
        }
        let started = start_attempt(&mut authority, known_id, redirect_uri).await;
        let (url, attempt) = started.map_err(|error| self.auth_failure(&error))?;
        self.write(user, Item::Attempt, &attempt).await?;
        Ok(url)
    }

    async fn finish(&self, user: Option<&str>, query: &str) -> Result<(), McpError> {
        let mut callback = self.url.clone();
        callback.set_query(Some(query));
        let given: HashMap<_, _> = callback.query_pairs().into_owned().collect();
        let attempt = self.take_attempt(user, given.get("state")).await?;
        let Some(code) = given.get("code") else {
            let reason = given.get("error").map_or("no reason", String::as_str);
            return Err(self.failure(format!("the sign-in was refused: {reason}")));
        };

        let Attempt { metadata, client_id, registered_secret, redirect_uri, state } = attempt;
        let mut client = OAuthClientConfig::new(client_id, redirect_uri);
        client.client_secret = registered_secret.clone().or(self.settings.client_secret.clone());
        let mut authority = self.discover(user).await?;
        let exchange = async {
            let key = state.csrf_token.clone();
            let states = InMemoryStateStore::new();
            states.save(&key, state).await?;
            authority.manager.set_state_store(states);
            authority.manager.set_metadata(metadata);
            authority.manager.configure_client(client)?;
            let issuer = given.get("iss").map(String::as_str);
            authority.manager.exchange_code_for_token_with_issuer(code, &key, issuer).await?;
            authority.new_credentials().await
        };
        let credentials = exchange.await.map_err(|error| {
            self.failure(Secrets::exactly(registered_secret.clone()).redact(error.to_string()))
        })?;
        self.write(user, Item::Grant, &Grant::new(credentials, registered_secret)).await
    }

    /// Removes and returns the user's attempt, if it has this `state`. So each is finished only once.
    async fn take_attempt(
        &self,
        user: Option<&str>,
        state: Option<&String>,
    ) -> Result<Attempt, McpError> {
        if let Some(stored) = self.read_text(user, Item::Attempt).await?
            && let Ok(attempt) = serde_json::from_str::<Attempt>(&stored)
            && state == Some(&attempt.state.csrf_token)
            && self.swap(user, Item::Attempt, Some(&stored), None).await?
            && now().saturating_sub(attempt.state.created_at) <= ATTEMPT_LIFETIME
        {
            return Ok(attempt);
        }
        Err(self.failure("you began no such sign-in, or too long ago").with_hint("begin again"))
    }

    /// Returns the id of a client that needs no registration.
    fn known_client_id(&self, metadata: &AuthorizationMetadata) -> Option<String> {
        let flag = metadata.additional_fields.get("client_id_metadata_document_supported");
        let takes_documents = flag.is_some_and(|flag| *flag == true);
        let document = self.settings.client_metadata_url.clone().filter(|_| takes_documents);
        self.settings.client_id.clone().or(document)
    }
}

/// Registers a client if there is no `known_id`, and returns the URL for the browser.
async fn start_attempt(
    authority: &mut Authority,
    known_id: Option<String>,
    redirect_uri: &str,
) -> Result<(String, Attempt), AuthError> {
    let Authority { manager, metadata, scopes, .. } = authority;
    let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
    let application_type = if is_loopback(&Url::parse(redirect_uri)?) { "native" } else { "web" };
    let mut client = OAuthClientConfig::new(known_id.clone().unwrap_or_default(), redirect_uri)
        .with_application_type(application_type);
    // rmcp also takes the application type for a registration from here.
    manager.configure_client(client.clone())?;
    if known_id.is_none() {
        client = manager.register_client("Folkmoot", redirect_uri, &scopes).await?;
    }

    let states = InMemoryStateStore::new();
    manager.set_state_store(states.clone());
    let url = manager.get_authorization_url(&scopes).await?;
    let parameters: HashMap<_, _> = Url::parse(&url)?.query_pairs().into_owned().collect();
    let state = states.load(parameters.get("state").map_or("", String::as_str)).await?;
    let attempt = Attempt {
        metadata: metadata.clone(),
        client_id: client.client_id,
        registered_secret: client.client_secret,
        redirect_uri: redirect_uri.into(),
        state: state.ok_or_else(|| AuthError::InternalError("the URL has no state".into()))?,
    };
    Ok((url, attempt))
}
