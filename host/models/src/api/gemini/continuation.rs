//! Gemini may split a long reply across several requests. This module follows it to its end.

use bytes::Bytes;
use folkmoot_core::{model::ModelProgress, types::ModelReply};
use serde_json::{Value, json};

use super::reply::{CONTINUATION_TOKEN, Parser};
use crate::{
    json::items,
    transport::{CallError, Endpoint},
};

/// A reply that has not ended after this many extra requests counts as cut off.
const MAX_CONTINUATIONS: usize = 16;

pub(crate) async fn call(
    endpoint: &Endpoint,
    body: Bytes,
    progress: &mut ModelProgress,
) -> Result<ModelReply, CallError> {
    let mut reply = endpoint.call::<Parser>(body.clone(), progress).await?;
    for _ in 0..MAX_CONTINUATIONS {
        let Some(token) = reply.opaque.as_ref().and_then(|opaque| opaque.get(CONTINUATION_TOKEN))
        else {
            break;
        };
        let mut request: Value = serde_json::from_slice(&body).unwrap_or_default();
        request[CONTINUATION_TOKEN] = token.clone();
        progress.spend(reply.usage.unwrap_or_default());
        let next = endpoint.call::<Parser>(request.to_string().into(), progress).await?;
        reply = join(reply, next);
    }
    // The parts are kept only if one has a signature or an id. Otherwise they can be rebuilt from
    // the text and the calls.
    let parts = parts(&reply);
    let is_marked = |part: &Value| {
        part["thoughtSignature"].is_string() || part["functionCall"]["id"].is_string()
    };
    let is_empty = reply.content.is_blank() && reply.calls.is_empty();
    let needs_parts = parts.iter().any(is_marked) && !is_empty;
    reply.opaque = if needs_parts { Some(json!({ "parts": parts })) } else { None };
    Ok(reply)
}

/// Joins two pieces of a reply. The result has the stop reason and the usage of the later one.
fn join(earlier: ModelReply, mut later: ModelReply) -> ModelReply {
    let parts = [parts(&earlier), parts(&later)].concat();
    later.opaque.get_or_insert(json!({}))["parts"] = parts.into();
    later.content = [earlier.content.text(), later.content.text()].concat().into();
    later.calls.splice(..0, earlier.calls);
    later
}

fn parts(reply: &ModelReply) -> &[Value] {
    match &reply.opaque {
        Some(opaque) => items(&opaque["parts"]),
        None => &[],
    }
}
