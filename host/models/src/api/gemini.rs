//! Gemini's own API.

mod continuation;
mod reply;
mod request;

pub(crate) use continuation::call;
pub(crate) use request::body;

/// Google's documented placeholder for the signature of a call that this model did not make.
pub(crate) const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";
