//! One module for each API. Its `request` writes a body, and its `reply` parses the answer.

mod anthropic;
mod chat_completions;
mod converse;
mod gemini;
mod ollama;
mod responses;

use bytes::Bytes;
use folkmoot_core::{model::ModelProgress, types::ModelReply};

use crate::{
    provider::Api,
    request::{PreparedRequest, RequestBody},
    transport::{CallError, Endpoint},
};

pub(crate) fn write_body(request: &PreparedRequest) -> RequestBody {
    match request.api() {
        Api::ChatCompletions => chat_completions::body(request),
        Api::Responses => responses::body(request),
        Api::Anthropic => anthropic::body(request),
        Api::Gemini => gemini::body(request),
        Api::Converse => converse::body(request),
        Api::Ollama => ollama::body(request),
    }
}

/// Sends a body, and parses the reply with that API's parser.
pub(crate) async fn call(
    api: Api,
    endpoint: &Endpoint,
    body: Bytes,
    progress: &mut ModelProgress,
) -> Result<ModelReply, CallError> {
    match api {
        Api::ChatCompletions => endpoint.call::<chat_completions::Parser>(body, progress).await,
        Api::Responses => endpoint.call::<responses::Parser>(body, progress).await,
        Api::Anthropic => endpoint.call::<anthropic::Parser>(body, progress).await,
        Api::Gemini => gemini::call(endpoint, body, progress).await,
        Api::Converse => endpoint.call::<converse::Parser>(body, progress).await,
        Api::Ollama => endpoint.call::<ollama::Parser>(body, progress).await,
    }
}
