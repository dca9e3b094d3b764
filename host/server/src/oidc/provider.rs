//! Finds the provider's endpoints and keys, and keeps them up to date.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header,
    jwk::{Jwk, PublicKeyUse},
};
use parking_lot::RwLock;
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::client::{Client, parse_secure_url};

/// Keys are fetched again at this age, so that one that the provider has withdrawn stops working.
const REFRESH_AGE: Duration = Duration::from_secs(600);
/// While the provider cannot be reached, its keys are trusted up to this age.
const AGE_LIMIT: Duration = Duration::from_secs(24 * 3600);
/// Anyone can send a token that names an unknown key, so requests cause at most one fetch in this time.
const REFRESH_PAUSE: Duration = Duration::from_secs(10);

pub(super) struct Provider {
    issuer: String,
    pub(super) client: Client,
    on_warning: fn(&str),
    latest: RwLock<Option<Arc<Discovery>>>,
    /// When the last fetch that a request caused ended. It is locked during such a fetch.
    last_refresh: Arc<Mutex<Option<Instant>>>,
}

/// What the provider has published about itself.
pub(super) struct Discovery {
    pub(super) authorization_endpoint: Url,
    pub(super) token_endpoint: Url,
    pub(super) userinfo_endpoint: Option<Url>,
    /// Whether the client's secret goes in an `Authorization` header, and not in the body.
    pub(super) takes_basic_auth: bool,
    keys: Vec<Key>,
    fetched: Instant,
}

struct Key {
    id: Option<String>,
    key: DecodingKey,
}

#[derive(Deserialize)]
struct Configuration {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    userinfo_endpoint: Option<String>,
    jwks_uri: String,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct KeySet {
    /// Each is read by itself, so that a key of an unknown kind does not spoil the others.
    keys: Vec<Value>,
}

impl Provider {
    /// Makes a first fetch. If that fails, it warns, and a later request tries again.
    pub(super) async fn connect(issuer: &str, on_warning: fn(&str)) -> Result<Arc<Self>, String> {
        let provider = Self {
            issuer: issuer.into(),
            client: Client::new(&parse_secure_url(issuer)?)?,
            on_warning,
            latest: RwLock::default(),
            last_refresh: Arc::default(),
        };
        provider.update().await;
        Ok(Arc::new(provider))
    }

    /// Returns what is known. That is fetched again first if it is old, or `is_enough` says no.
    pub(super) async fn discovery(
        self: &Arc<Self>,
        is_enough: impl Fn(&Discovery) -> bool,
    ) -> Option<Arc<Discovery>> {
        let current = self.younger_than(REFRESH_AGE).filter(|known| is_enough(known));
        if current.is_some() {
            return current;
        }
        let mut last_refresh = Arc::clone(&self.last_refresh).lock_owned().await;
        if last_refresh.is_none_or(|last| last.elapsed() >= REFRESH_PAUSE) {
            let provider = Arc::clone(self);
            // As a task, it finishes and counts even if the caller hangs up.
            let refresh = tokio::spawn(async move {
                provider.update().await;
                *last_refresh = Some(Instant::now());
            });
            _ = refresh.await;
        }
        self.younger_than(AGE_LIMIT)
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<Discovery>> {
        self.latest.read().clone().filter(|known| known.fetched.elapsed() < age)
    }

    async fn update(&self) {
        match self.fetch().await {
            Ok(discovery) => *self.latest.write() = Some(Arc::new(discovery)),
            Err(cause) => (self.on_warning)(&format!("cannot use the OIDC provider: {cause}")),
        }
    }

    async fn fetch(&self) -> Result<Discovery, String> {
        let url = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let found: Configuration = self.client.get(parse_secure_url(&url)?, None).await?;
        if found.issuer != self.issuer {
            return Err(format!("it calls itself {}, and not {}", found.issuer, self.issuer));
        }
        let KeySet { keys } = self.client.get(parse_secure_url(&found.jwks_uri)?, None).await?;
        let methods = found.token_endpoint_auth_methods_supported;
        Ok(Discovery {
            authorization_endpoint: parse_secure_url(&found.authorization_endpoint)?,
            token_endpoint: parse_secure_url(&found.token_endpoint)?,
            userinfo_endpoint: found
                .userinfo_endpoint
                .as_deref()
                .map(parse_secure_url)
                .transpose()?,
            takes_basic_auth: methods
                .is_none_or(|methods| methods.iter().any(|name| name == "client_secret_basic")),
            keys: keys.into_iter().filter_map(signing_key).collect(),
            fetched: Instant::now(),
        })
    }
}

impl Discovery {
    /// Returns the keys that may have signed a token with this header.
    pub(super) fn keys_for(&self, header: &Header) -> Vec<&DecodingKey> {
        let fits = |key: &&Key| {
            key.key.family() == header.alg.family()
                && (header.kid.is_none() || key.id == header.kid)
        };
        self.keys.iter().filter(fits).map(|key| &key.key).collect()
    }
}

fn signing_key(published: Value) -> Option<Key> {
    let jwk: Jwk = serde_json::from_value(published).ok()?;
    let key = DecodingKey::from_jwk(&jwk).ok()?;
    let is_for_signing =
        jwk.common.public_key_use.is_none_or(|purpose| purpose == PublicKeyUse::Signature);
    // Anyone who can read a symmetric key can also sign with it.
    if !is_for_signing || key.family() == AlgorithmFamily::Hmac {
        return None;
    }
    Some(Key { id: jwk.common.key_id, key })
}
