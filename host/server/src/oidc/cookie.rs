//! Cookies whose contents the server signs, so that it need not store them.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::error::ApiError;

/// A header of a response, which sets or removes a cookie.
pub(super) type SetCookie = (HeaderName, String);

pub(super) struct SignedCookie {
    name: String,
    attributes: &'static str,
    lifetime: Duration,
    key: [u8; 32],
}

#[derive(Deserialize, Serialize)]
struct Claims<T> {
    exp: u64,
    value: T,
}

impl SignedCookie {
    /// Each name gets a key of its own from `secret`, so that no cookie can stand in for another.
    pub(super) fn new(name: &str, secret: &[u8; 32], lifetime: Duration, is_https: bool) -> Self {
        let key = blake3::keyed_hash(secret, name.as_bytes()).into();
        if is_https {
            // With this prefix, a browser lets no other host of the domain set the cookie.
            let attributes = "Path=/; HttpOnly; SameSite=Lax; Secure";
            return Self { name: format!("__Host-{name}"), attributes, lifetime, key };
        }
        Self { name: name.into(), attributes: "Path=/; HttpOnly; SameSite=Lax", lifetime, key }
    }

    pub(super) fn set(&self, value: &impl Serialize) -> Result<SetCookie, ApiError> {
        let seconds = self.lifetime.as_secs();
        let exp = jsonwebtoken::get_current_timestamp().saturating_add(seconds);
        let signed = EncodingKey::from_secret(&self.key)
            .and_then(|key| {
                jsonwebtoken::encode(&Header::new(Algorithm::HS256), &Claims { exp, value }, &key)
            })
            .map_err(|error| ApiError::internal(format!("cannot sign a cookie: {error}")))?;
        Ok(self.header(&signed, seconds))
    }

    pub(super) fn remove(&self) -> SetCookie {
        self.header("", 0)
    }

    /// Returns `None` if the cookie is missing, forged or expired.
    pub(super) fn get<T: DeserializeOwned>(&self, headers: &HeaderMap) -> Option<T> {
        let key = DecodingKey::from_secret(&self.key).ok()?;
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = 0;
        // The header is split as bytes, since another program's cookie on this host may not be ASCII.
        let lines = headers.get_all(header::COOKIE).iter();
        let mut pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        pairs.find_map(|pair| {
            let signed =
                pair.trim_ascii().strip_prefix(self.name.as_bytes())?.strip_prefix(b"=")?;
            Some(jsonwebtoken::decode::<Claims<T>>(signed, &key, &validation).ok()?.claims.value)
        })
    }

    fn header(&self, value: &str, seconds: u64) -> SetCookie {
        let Self { name, attributes, .. } = self;
        (header::SET_COOKIE, format!("{name}={value}; Max-Age={seconds}; {attributes}"))
    }
}
