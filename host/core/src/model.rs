//! The model role.

mod call;
mod item;
mod profile;
mod progress;
mod request;

use std::sync::LazyLock;

use async_trait::async_trait;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

pub(crate) use item::{Item, Reader};
pub use profile::Profile;
pub(crate) use profile::chain;
pub use progress::Progress;
pub(crate) use request::RequestPart;
pub use request::{ModelMessage, ModelRequest};

use crate::{Content, Usage};

/// Stands for the model's name where a hook answered in its place.
pub(crate) const HOOK: &str = "hook";

/// A language model. Many runs may call one at once, so it keeps nothing between calls.
#[async_trait]
pub trait Model: Send + Sync {
    /// Its name in events, as `PROVIDER/NAME`.
    fn name(&self) -> &str;

    /// What a run remembers its [adjustments](Progress::adjust) under. Two models that have one name
    /// and different servers must differ here. It is stored, so it may hold no secret.
    fn identity(&self) -> &str {
        self.name()
    }

    /// Answers a request, retrying if that can help. An error ends the run.
    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError>;

    /// What it can do, and what it costs.
    fn profile(&self) -> &Profile {
        static UNKNOWN: LazyLock<Profile> = LazyLock::new(Profile::default);
        &UNKNOWN
    }

    /// The bytes that it would send for a request, for whoever looks into a stored run.
    fn body(&self, _request: &ModelRequest) -> Option<Vec<u8>> {
        None
    }

    /// The keys that it holds, which a run masks wherever they turn up.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

#[async_trait]
impl<M: Model + ?Sized> Model for std::sync::Arc<M> {
    fn name(&self) -> &str {
        M::name(self)
    }

    fn identity(&self) -> &str {
        M::identity(self)
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError> {
        M::complete(self, request, progress).await
    }

    fn profile(&self) -> &Profile {
        M::profile(self)
    }

    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        M::body(self, request)
    }

    fn secrets(&self) -> Vec<String> {
        M::secrets(self)
    }
}

/// How a model changed a request to suit its server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adjusted {
    /// Its [`identity`](Model::identity).
    pub(crate) model: String,
    /// What it gave [`Progress::adjust`].
    pub(crate) adjustments: Value,
}

/// What a model answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelReply {
    /// Its text.
    pub content: Content,
    /// The tools that it calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Its tokens. Left out, they are estimated.
    pub usage: Option<Usage>,
    /// Whether it was cut off at the output limit. Its calls are then not run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
    /// What only its provider understands, such as its reasoning. It comes back with the
    /// reply in that member's later requests, whichever model gets them, and is shown to nobody.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

impl ModelReply {
    /// A reply of text alone.
    pub fn new(content: impl Into<Content>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    /// Adds a tool call.
    #[must_use]
    pub fn call(mut self, name: impl Into<String>, arguments: Value) -> Self {
        self.calls.push(ToolCall::new(name, arguments));
        self
    }

    /// Whether it has no words, no image and no call.
    pub(crate) fn is_empty(&self) -> bool {
        self.content.is_blank() && self.content.images().is_empty() && self.calls.is_empty()
    }

    pub(crate) fn as_message(&self) -> ModelMessage<'_> {
        ModelMessage::Assistant {
            text: self.content.text(),
            calls: &self.calls,
            opaque: self.opaque.as_ref(),
        }
    }

    /// Serialises only what goes back to the model, for hashing a request.
    pub(crate) fn serialize_words<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.content, &self.calls).serialize(serializer)
    }
}

/// A model's wish to call a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Given by the run, since providers repeat or omit theirs.
    pub id: String,
    /// The tool, by its [`wire_name`](crate::ToolSpec::wire_name).
    pub name: String,
    /// An object, or the model's own text if that was not JSON.
    pub arguments: Value,
    /// What the provider wants back with the call, such as a signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

impl ToolCall {
    /// A call that has no id yet.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self { id: String::new(), name: name.into(), arguments, opaque: None }
    }

    /// Text that is not JSON is kept, for the check of arguments to refuse.
    pub(crate) fn set_arguments(&mut self, text: String) {
        self.arguments =
            serde_json::from_str(&text).map_or_else(|_| text.into(), crate::journal::storable);
    }
}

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

    /// Whether a fallback is asked. A wrong setting or a refusal is for the user to see.
    pub(crate) fn is_outage(self) -> bool {
        matches!(
            self,
            Self::NoCredit | Self::RateLimited | Self::Unavailable | Self::TimedOut | Self::Broken
        )
    }
}
