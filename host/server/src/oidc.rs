//! Accepts the people of an OpenID Connect provider, by its tokens or by signing them in to the page.

mod client;
mod cookie;
mod people;
mod provider;
mod routes;
mod token;

use std::{sync::Arc, time::Duration};

use axum::http::{HeaderMap, StatusCode};
use folkmoot_host::accounts::Budget;

pub use client::parse_secure_url;
pub use people::People;
pub(crate) use routes::{SignInMethods, routes};

use crate::{auth::Identity, error::ApiError, settings::Settings};
use cookie::SignedCookie;
use provider::Provider;

/// How long a person may take to sign in at the provider.
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// An OpenID Connect provider, and what its people may do here.
#[derive(Clone)]
pub struct OidcSettings {
    /// The provider's URL, exactly as its tokens have it.
    pub issuer: String,
    /// The id under which this server is registered there.
    pub client_id: String,
    /// Its secret, unless it is a public client.
    pub client_secret: Option<String>,
    /// The audiences for which a bearer token may be meant, besides `client_id`.
    pub audiences: Vec<String>,
    /// The scopes that a sign-in asks for, with spaces between them.
    pub scope: String,
    /// How long a person stays signed in to the page.
    pub session_lifetime: Duration,
    /// Signs the cookies. Without it, they are good only for this process.
    pub cookie_secret: Option<String>,
    /// Who is let in, under what name, and with what rights.
    pub people: People,
}

pub(crate) struct Oidc {
    settings: OidcSettings,
    provider: Arc<Provider>,
    session_cookie: SignedCookie,
    attempt_cookie: SignedCookie,
}

impl Oidc {
    /// Returns `None` if the server has no provider.
    pub(crate) async fn connect(server: &Settings) -> Result<Option<Self>, String> {
        let Some(settings) = server.oidc.clone() else { return Ok(None) };
        let secret = cookie_secret(&settings)?;
        let cookie = |name, lifetime| SignedCookie::new(name, &secret, lifetime, server.is_https());
        Ok(Some(Self {
            provider: Provider::connect(&settings.issuer, server.on_warning).await?,
            session_cookie: cookie("folkmoot-session", settings.session_lifetime),
            attempt_cookie: cookie("folkmoot-sign-in", ATTEMPT_LIFETIME),
            settings,
        }))
    }

    /// Identifies the holder of a token from the provider.
    pub(crate) async fn bearer(&self, token: &str) -> Result<Identity, ApiError> {
        let OidcSettings { issuer, client_id, audiences, people, .. } = &self.settings;
        let audiences = Vec::from_iter(audiences.iter().chain([client_id]));
        let claims = token::verify(token, &self.provider, issuer, &audiences).await?;
        people.identity(&people.person(&claims)?)
    }

    /// Returns the budget of the provider's person who has this name, if it is such a name.
    pub(crate) fn budget_of(&self, user: &str) -> Option<Budget> {
        self.settings.people.budget_of(user)
    }

    /// Identifies whoever is signed in to the page, if anyone is.
    pub(crate) fn session(&self, headers: &HeaderMap) -> Option<Identity> {
        self.settings.people.identity(&self.session_cookie.get(headers)?).ok()
    }
}

/// Whether a bearer token has the three parts of a JWT, which no key has.
pub(crate) fn is_jwt(token: &str) -> bool {
    token.split('.').count() == 3
}

/// A name means someone else under another provider or claim, so a change of those ends all sessions.
fn cookie_secret(settings: &OidcSettings) -> Result<[u8; 32], String> {
    let Some(secret) = &settings.cookie_secret else { return random_bytes() };
    let parts = [secret, &settings.issuer, &settings.client_id, &settings.people.name_claim];
    let material = parts.map(String::as_str).join("\0");
    Ok(blake3::derive_key("folkmoot sign-in cookies", material.as_bytes()))
}

fn random_bytes() -> Result<[u8; 32], String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| format!("there are no random numbers: {error}"))?;
    Ok(bytes)
}

fn unauthorized(message: impl Into<String>) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, message)
}

fn unreachable_provider() -> ApiError {
    let message = "the OIDC provider cannot be used now; the server's warnings say why";
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message)
}
