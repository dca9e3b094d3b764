//! Amazon Bedrock's Converse, and the event stream in which all of Bedrock's APIs answer.
//!
//! Claude is not asked through Converse, since Bedrock also takes Anthropic's own messages for it.

#[cfg(feature = "bedrock")]
mod framing;
mod reply;
mod request;

#[cfg(feature = "bedrock")]
pub(crate) use framing::frames;
pub(crate) use reply::Assembly;
pub(crate) use request::body;

use crate::provider::is_claude;

/// The last segment of a request's path.
pub(crate) fn operation(model: &str, stream: bool) -> &'static str {
    match (is_claude(model), stream) {
        (true, true) => "invoke-with-response-stream",
        (true, false) => "invoke",
        (false, true) => "converse-stream",
        (false, false) => "converse",
    }
}

/// Whether a model takes text and tools only in separate messages, and tools only unstreamed.
pub(crate) fn has_limited_tools(model: &str) -> bool {
    model.contains("meta.llama") || model.contains("mistral.")
}
