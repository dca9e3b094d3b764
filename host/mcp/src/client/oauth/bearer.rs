//! Supplies one user's token to that user's requests.

use std::sync::Arc;

use folkmoot_core::types::secrets::Secrets;
use parking_lot::Mutex;

use super::{Item, OAuthClient};
use crate::client::{
    McpError,
    error::{Cause, Challenge},
};

/// How many of the latest tokens are redacted. A call may outlast the token that it was sent with.
const REMEMBERED_TOKENS: usize = 8;

pub(in crate::client) struct Bearer {
    client: OAuthClient,
    user: Option<String>,
    sent: Mutex<SentTokens>,
}

#[derive(Default)]
struct SentTokens {
    /// Newest first.
    tokens: Vec<String>,
    secrets: Arc<Secrets>,
}

impl Bearer {
    pub(in crate::client) fn new(client: OAuthClient, user: Option<&str>) -> Self {
        Self { client, user: user.map(Into::into), sent: Mutex::default() }
    }

    /// The store is asked each time, so that a sign-in or a sign-out elsewhere takes effect at once.
    pub(in crate::client) async fn token(&self) -> Result<Option<String>, McpError> {
        let token = self.client.access_token(self.user.as_deref(), None).await?;
        let mut sent = self.sent.lock();
        if let Some(token) = &token
            && sent.tokens.first() != Some(token)
        {
            sent.tokens.insert(0, token.clone());
            sent.tokens.truncate(REMEMBERED_TOKENS);
            sent.secrets = Arc::new(Secrets::new(&sent.tokens));
        }
        Ok(token)
    }

    /// The tokens that the server has been sent, and so may echo.
    pub(in crate::client) fn secrets(&self) -> Arc<Secrets> {
        Arc::clone(&self.sent.lock().secrets)
    }

    /// Tries to get a token that the server accepts, with no person's help. Returns whether there is
    /// a new one. The challenge is kept for a later sign-in.
    pub(in crate::client) async fn renew(&self, challenge: &Challenge) -> Result<bool, McpError> {
        let client = &self.client;
        let user = self.user.as_deref();
        client.write(user, Item::Challenge, &self.secrets().redact(&challenge.0)).await?;
        if client.settings.uses_client_credentials {
            client.write(user, Item::Grant, &client.request_own_token().await?).await?;
            return Ok(true);
        }
        if challenge.is_for_more_scopes() {
            return Ok(false);
        }
        let rejected = self.sent.lock().tokens.first().cloned();
        Ok(client.access_token(user, rejected.as_deref()).await?.is_some())
    }

    /// Says what to do about a refusal that a new token has not mended.
    pub(in crate::client) fn explain_refusal(&self, error: McpError) -> McpError {
        if self.client.settings.uses_client_credentials {
            return McpError { key: "oauth", ..error }.with_hint("check what the client may do");
        }
        let message = if error.challenge().is_some_and(Challenge::is_for_more_scopes) {
            "needs a sign-in that allows more"
        } else {
            "needs a sign-in"
        };
        let hint = format!("run `folkmoot mcp login {}`", self.client.name);
        let hint = match self.user {
            Some(_) => format!("the user can sign in on the web page, or {hint} with `--user`"),
            None => format!("{hint} in the team's folder"),
        };
        McpError { cause: Cause::NeedsSignIn, ..McpError::new("oauth", message).with_hint(hint) }
    }
}
