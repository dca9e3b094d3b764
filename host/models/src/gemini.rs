//! Gemini's own API.

mod continuation;
mod reply;
mod request;

pub(crate) use continuation::call;
pub(crate) use request::body;

/// Stands for the signature of a call that this model did not make.
pub(crate) const UNSIGNED: &str = "skip_thought_signature_validator";
