//! The error for a grant that is written wrongly.

/// Why a host, a secret or a mount cannot be granted.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct GrantError(String);

impl GrantError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}
