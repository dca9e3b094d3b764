//! Keeps JSON shallow enough to be read back, since parsers limit its depth.

use serde_json::Value;

pub(super) const DEPTH_LIMIT: usize = 64;

pub(crate) fn is_too_deep(value: &Value) -> bool {
    is_deeper_than(value, DEPTH_LIMIT)
}

fn is_deeper_than(value: &Value, depth: usize) -> bool {
    let is_too_deep = |inner| is_deeper_than(inner, depth - 1);
    match value {
        Value::Array(items) => depth == 0 || items.iter().any(is_too_deep),
        Value::Object(fields) => depth == 0 || fields.values().any(is_too_deep),
        _ => false,
    }
}

/// The value, or its text if it is too deep.
pub(crate) fn storable(value: Value) -> Value {
    if is_too_deep(&value) { value.to_string().into() } else { value }
}
