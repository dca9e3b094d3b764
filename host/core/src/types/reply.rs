//! A model's reply, and the tool calls in it.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{Content, Usage, storable};

/// What a model answered.
///
/// ```
/// # use folkmoot_core::types::ModelReply;
/// let reply = ModelReply::new("Let me check.").call("weather", serde_json::json!({ "city": "Oslo" }));
/// assert_eq!(reply.calls[0].name, "weather");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelReply {
    /// Its text.
    pub content: Content,
    /// The tools that it calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Its tokens. If this is `None`, the run estimates them.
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

    /// Whether it has no text, no image and no call.
    pub(crate) fn is_empty(&self) -> bool {
        self.content.is_blank() && self.content.images().is_empty() && self.calls.is_empty()
    }

    /// Serialises only what goes back to the model, for hashing a request.
    pub(crate) fn serialize_for_hash<S: Serializer>(
        &self,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        (&self.content, &self.calls).serialize(serializer)
    }
}

/// A model's request to call a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The run assigns this, since providers repeat or omit their own ids.
    pub id: String,
    /// The tool, by its [`wire_name`](super::ToolSpec::wire_name).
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

    /// Text that is not JSON is kept as a string, which validation then refuses.
    pub(crate) fn set_arguments(&mut self, text: String) {
        self.arguments = serde_json::from_str(&text).map_or_else(|_| text.into(), storable);
    }
}
