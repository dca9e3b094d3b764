//! Why a model gave no reply.

/// Why a model gave no reply.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{kind}: {detail}")]
pub struct ModelError {
    kind: ModelErrorKind,
    detail: String,
}

impl ModelError {
    /// An error of this kind, with the provider's own words or ours.
    pub fn new(kind: ModelErrorKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into() }
    }

    /// Its class.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// What is known beyond its class.
    pub fn detail(&self) -> &str {
        &self.detail
    }
}

/// The class of a [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The key is missing, wrong or not allowed this.
    #[error("the key was refused")]
    Unauthorized,
    /// The model's name or the address is wrong.
    #[error("no such model or endpoint")]
    NotFound,
    /// The account has no credit.
    #[error("the account has no credit")]
    NoCredit,
    /// The request is too large for the model or the account.
    #[error("the chat is too long for the model")]
    ContextOverflow,
    /// A content filter stopped the request or the reply.
    #[error("a content filter stopped it")]
    Filtered,
    /// The model declined to answer.
    #[error("the model refused")]
    Refused,
    /// The provider will never accept this request.
    #[error("the request was rejected")]
    Rejected,
    /// Too many calls for now.
    #[error("the rate limit was reached")]
    RateLimited,
    /// The server failed or cannot be reached.
    #[error("the server is unavailable")]
    Unavailable,
    /// The reply took too long.
    #[error("the reply took too long")]
    TimedOut,
    /// The reply was cut short or cannot be read.
    #[error("the reply is broken")]
    Broken,
}

impl ModelErrorKind {
    /// Whether something in the request is at fault, so that sending it again cannot help.
    pub(crate) fn is_rejection(self) -> bool {
        matches!(self, Self::Rejected | Self::Filtered | Self::Refused | Self::ContextOverflow)
    }

    /// Whether a fallback model should be asked. A fallback must not hide a wrong setting or a refusal.
    pub(crate) fn is_outage(self) -> bool {
        matches!(
            self,
            Self::NoCredit | Self::RateLimited | Self::Unavailable | Self::TimedOut | Self::Broken
        )
    }
}
