//! Checks a token that the provider has signed.

use std::sync::Arc;

use jsonwebtoken::{Validation, errors::ErrorKind};
use serde_json::Value;

use super::{provider::Provider, unauthorized, unreachable_provider};
use crate::error::ApiError;

/// How many seconds the provider's clock may differ from ours.
const CLOCK_TOLERANCE: u64 = 10;

/// Returns the claims of a token that is in force, and that `issuer` made for one of `audiences`.
pub(super) async fn verify(
    token: &str,
    provider: &Arc<Provider>,
    issuer: &str,
    audiences: &[&String],
) -> Result<Value, ApiError> {
    let header = jsonwebtoken::decode_header(token)
        .map_err(|_| unauthorized("the token is not a signed JWT"))?;
    let discovery = provider.discovery(|known| !known.keys_for(&header).is_empty()).await;
    let discovery = discovery.ok_or_else(unreachable_provider)?;

    // The header may choose the algorithm, since only public keys of that algorithm's kind are tried.
    let mut validation = Validation::new(header.alg);
    validation.set_required_spec_claims(&["aud", "exp", "iss", "sub"]);
    validation.set_issuer(&[issuer]);
    validation.set_audience(audiences);
    validation.validate_nbf = true;
    validation.leeway = CLOCK_TOLERANCE;
    for key in discovery.keys_for(&header) {
        let fault = match jsonwebtoken::decode(token, key, &validation) {
            Ok(verified) => return Ok(verified.claims),
            Err(error) => error.into_kind(),
        };
        return Err(unauthorized(match fault {
            ErrorKind::InvalidSignature => continue,
            ErrorKind::ExpiredSignature => "the token has expired".into(),
            ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
            ErrorKind::InvalidIssuer => "the token is from another issuer".into(),
            ErrorKind::InvalidAudience => "the token is meant for another audience".into(),
            ErrorKind::MissingRequiredClaim(claim) => format!("the token has no `{claim}`"),
            _ => "the token is malformed".into(),
        }));
    }
    Err(unauthorized("the token is not signed by a key of the provider"))
}
