//! The routes under `/auth`, by which the page signs in: the authorization code flow, with PKCE.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{AppendHeaders, IntoResponse, Redirect},
    routing::{get, post},
};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use folkmoot_core::types::text::shorten;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::{Oidc, random_bytes, token, unauthorized, unreachable_provider};
use crate::{
    app::{App, AppState},
    error::ApiError,
    extract::Query,
};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/auth/methods", get(methods))
        .route("/auth/login", get(login))
        .route("/auth/callback", get(callback))
        .route("/auth/logout", post(logout))
}

/// The ways to sign in, besides a key.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SignInMethods {
    /// Whether `/auth/login` leads to an OpenID Connect provider.
    oidc: bool,
}

/// A sign-in that is under way. The browser that began it keeps this, and no other can finish it.
#[derive(Deserialize, Serialize)]
struct Attempt {
    state: String,
    nonce: String,
    code_verifier: String,
    redirect_uri: String,
}

#[derive(Deserialize)]
struct CallbackQuery {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

async fn methods(app: AppState) -> Json<SignInMethods> {
    Json(SignInMethods { oidc: app.oidc.is_some() })
}

async fn login(app: AppState, headers: HeaderMap) -> Result<impl IntoResponse, ApiError> {
    let oidc = require_oidc(&app)?;
    let discovery = oidc.provider.discovery(|_| true).await.ok_or_else(unreachable_provider)?;
    let attempt = Attempt {
        state: random_text()?,
        nonce: random_text()?,
        code_verifier: random_text()?,
        redirect_uri: format!("{}/auth/callback", app.settings.base_url(&headers)),
    };
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.code_verifier));
    let mut url = discovery.authorization_endpoint.clone();
    url.query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("client_id", &oidc.settings.client_id)
        .append_pair("redirect_uri", &attempt.redirect_uri)
        .append_pair("scope", &oidc.settings.scope)
        .append_pair("state", &attempt.state)
        .append_pair("nonce", &attempt.nonce)
        .append_pair("code_challenge", &challenge)
        .append_pair("code_challenge_method", "S256");
    Ok(([oidc.attempt_cookie.set(&attempt)?], Redirect::to(url.as_str())))
}

async fn callback(
    app: AppState,
    Query(query): Query<CallbackQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let oidc = require_oidc(&app)?;
    let attempt: Option<Attempt> = oidc.attempt_cookie.get(&headers);
    let Some(attempt) = attempt.filter(|attempt| query.state.as_ref() == Some(&attempt.state))
    else {
        return Err(unauthorized("this browser began no such sign-in, or too long ago; try again"));
    };
    let Some(code) = query.code else {
        let reason = query.error.unwrap_or_default();
        return Err(unauthorized(format!("the provider refused: {}", shorten(&reason, 100))));
    };
    let person = oidc.settings.people.person(&redeem(oidc, &code, &attempt).await?)?;
    oidc.settings.people.identity(&person)?;

    let cookies = [oidc.session_cookie.set(&person)?, oidc.attempt_cookie.remove()];
    Ok((AppendHeaders(cookies), Redirect::to(&format!("{}/", app.settings.base_url(&headers)))))
}

async fn logout(app: AppState) -> impl IntoResponse {
    let cookie = app.oidc.as_ref().map(|oidc| oidc.session_cookie.remove());
    (StatusCode::NO_CONTENT, AppendHeaders(cookie))
}

/// Exchanges an authorization code for the claims about the person who signed in.
async fn redeem(oidc: &Oidc, code: &str, attempt: &Attempt) -> Result<Value, ApiError> {
    let Oidc { settings, provider, .. } = oidc;
    let discovery = provider.discovery(|_| true).await.ok_or_else(unreachable_provider)?;
    let failed = |cause: String| unauthorized(format!("the sign-in failed at {cause}"));

    let mut form = vec![
        ("grant_type", "authorization_code"),
        ("code", code),
        ("code_verifier", &attempt.code_verifier),
        ("redirect_uri", &attempt.redirect_uri),
    ];
    let mut credentials = None;
    match settings.client_secret.as_deref() {
        Some(secret) if discovery.takes_basic_auth => {
            credentials = Some((&*settings.client_id, secret));
        }
        Some(secret) => {
            form.extend([("client_id", &*settings.client_id), ("client_secret", secret)])
        }
        None => form.push(("client_id", &settings.client_id)),
    }
    let tokens: Tokens = provider
        .client
        .post(&discovery.token_endpoint, &form, credentials)
        .await
        .map_err(failed)?;

    let audience = [&settings.client_id];
    let mut claims = token::verify(&tokens.id_token, provider, &settings.issuer, &audience).await?;
    if claims["nonce"] != attempt.nonce {
        return Err(unauthorized("the provider's token is for another sign-in"));
    }
    // Some providers keep the email address and the groups out of the ID token.
    if let Some(url) = &discovery.userinfo_endpoint
        && settings.people.lacks_claims(&claims)
    {
        let more: Value =
            provider.client.get(url.clone(), Some(&tokens.access_token)).await.map_err(failed)?;
        if more["sub"] != claims["sub"] {
            return Err(unauthorized("the provider described another person"));
        }
        settings.people.complete(&mut claims, &more);
    }
    Ok(claims)
}

fn require_oidc(app: &App) -> Result<&Oidc, ApiError> {
    app.oidc.as_ref().ok_or_else(|| ApiError::not_found("this server has no OIDC provider"))
}

fn random_text() -> Result<String, ApiError> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random_bytes().map_err(ApiError::internal)?))
}
