//! The bytes of a request.

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::json::merge;

pub(crate) struct RequestBody {
    pub(crate) bytes: Bytes,
    /// A hash of the prompt, for a provider that binds its reasoning to everything before it.
    pub(crate) prefix_hash: Option<String>,
}

impl RequestBody {
    /// Serializes `fields`, with `extra` merged in.
    pub(crate) fn new(fields: impl Serialize, extra: &Map<String, Value>) -> Self {
        let bytes = serialize(fields, extra).expect("a body has string keys only");
        Self { bytes: bytes.into(), prefix_hash: None }
    }
}

fn serialize(fields: impl Serialize, extra: &Map<String, Value>) -> serde_json::Result<Vec<u8>> {
    if extra.is_empty() {
        return serde_json::to_vec(&fields);
    }
    let mut fields = serde_json::to_value(&fields)?;
    merge(&mut fields, extra);
    serde_json::to_vec(&fields)
}
