//! The bytes of a request.

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Map, Value};

use super::long_text::to_json;
use crate::json::merge;

pub(crate) struct RequestBody {
    pub(crate) bytes: Bytes,
    /// A hash of the prompt, for a provider that binds its reasoning to everything before it.
    pub(crate) prefix_hash: Option<String>,
}

impl RequestBody {
    /// Serializes `fields`, which may hold [`long_text`](super::long_text()). Knowing about how
    /// long the body will be saves copying it as it grows.
    pub(crate) fn new(fields: &impl Serialize, expected_size: usize) -> Self {
        let bytes = to_json(fields, expected_size).expect("a body has string keys only");
        Self { bytes: bytes.into(), prefix_hash: None }
    }

    /// Serializes `fields`, with `extra` merged in.
    pub(crate) fn merged(mut fields: Value, extra: &Map<String, Value>) -> Self {
        merge(&mut fields, extra);
        Self::new(&fields, 0)
    }
}
