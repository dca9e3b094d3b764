//! Hashes of values. Journals hold them, so the JSON of whatever is hashed must never change.

use serde::Serialize;

/// Hashes a value's JSON.
pub(crate) fn digest(value: &impl Serialize) -> blake3::Hash {
    blake3::hash(&serde_json::to_vec(value).expect("our types have string keys only"))
}

/// The start of a [`digest`] in hexadecimal, short enough to store with every call.
pub(crate) fn short_digest(value: &impl Serialize) -> String {
    digest(value).to_hex()[..16].to_owned()
}
