//! Verifies AWS's Signature Version 4, without the crate that the product signs with.

use axum::http::request::Parts;
use hmac::{Hmac, KeyInit as _, Mac as _};
use sha2::{Digest as _, Sha256};

/// Returns the credential of a correctly signed request, as `KEY/REGION/SERVICE`.
pub(super) fn verify(request: &Parts, body: &[u8], secret: &str) -> Option<String> {
    let header = |name: &str| request.headers.get(name)?.to_str().ok();
    let fields = header("authorization")?.strip_prefix("AWS4-HMAC-SHA256 ")?;
    let field = |name| fields.split(", ").find_map(|field| field.strip_prefix(name));
    let (key, scope) = field("Credential=")?.split_once('/')?;
    let signed = field("SignedHeaders=")?;
    let needed = ["host", "x-amz-date", "x-amz-security-token"];
    if needed.iter().any(|name| header(name).is_some() && !signed.contains(name)) {
        return None;
    }

    let headers = signed.split(';').map(|name| Some(format!("{name}:{}\n", header(name)?)));
    let canonical = [
        request.method.as_str(),
        // The canonical request escapes the path a second time.
        &request.uri.path().replace('%', "%25").replace(':', "%3A"),
        request.uri.query().unwrap_or_default(),
        &headers.collect::<Option<String>>()?,
        signed,
        &hex(&Sha256::digest(body)),
    ]
    .join("\n");
    let date = header("x-amz-date")?;
    let text = format!("AWS4-HMAC-SHA256\n{date}\n{scope}\n{}", hex(&Sha256::digest(canonical)));
    let mut signature = format!("AWS4{secret}").into_bytes();
    for part in scope.split('/').chain([text.as_str()]) {
        let mac = Hmac::<Sha256>::new_from_slice(&signature).ok()?;
        signature = mac.chain_update(part).finalize().into_bytes().to_vec();
    }
    let (_, place) = scope.strip_suffix("/aws4_request")?.split_once('/')?;
    if field("Signature=")? != hex(&signature) {
        return None;
    }
    Some(format!("{key}/{place}"))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
