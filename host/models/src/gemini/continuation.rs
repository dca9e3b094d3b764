//! Follows a long reply, which Gemini gives in several pieces, to its end.

use bytes::Bytes;
use folkmoot_core::{model::ModelProgress, types::ModelReply};
use serde_json::{Value, json};

use super::reply::{Assembly, TOKEN};
use crate::{
    assembly::items,
    transport::{CallError, Endpoint},
};

/// A reply that has not ended after so many more pieces counts as cut off.
const PIECE_LIMIT: usize = 16;

pub(crate) async fn call(
    endpoint: &Endpoint,
    body: Bytes,
    progress: &mut ModelProgress,
) -> Result<ModelReply, CallError> {
    let mut reply = endpoint.call::<Assembly>(body.clone(), progress).await?;
    for _ in 0..PIECE_LIMIT {
        let Some(token) = reply.opaque.as_ref().and_then(|kept| kept.get(TOKEN)) else { break };
        let mut request: Value = serde_json::from_slice(&body).unwrap_or_default();
        request[TOKEN] = token.clone();
        progress.spend(reply.usage.unwrap_or_default());
        let next = endpoint.call::<Assembly>(request.to_string().into(), progress).await?;
        reply = joined(reply, next);
    }
    // Parts that have no signature or id say no more than the text and the calls.
    let parts = parts(&reply);
    let is_marked = |part: &Value| {
        part["thoughtSignature"].is_string() || part["functionCall"]["id"].is_string()
    };
    let is_empty = reply.content.is_blank() && reply.calls.is_empty();
    reply.opaque = (parts.iter().any(is_marked) && !is_empty).then(|| json!({ "parts": parts }));
    Ok(reply)
}

/// It has the ending and the usage of the later piece.
fn joined(earlier: ModelReply, mut later: ModelReply) -> ModelReply {
    let parts = [parts(&earlier), parts(&later)].concat();
    later.opaque.get_or_insert(json!({}))["parts"] = parts.into();
    later.content = [earlier.content.text(), later.content.text()].concat().into();
    later.calls.splice(..0, earlier.calls);
    later
}

fn parts(reply: &ModelReply) -> &[Value] {
    reply.opaque.as_ref().map_or(&[], |kept| items(&kept["parts"]))
}
