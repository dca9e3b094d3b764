//! Helpers for untyped JSON. The readers treat a missing or mistyped field as empty, since servers
//! leave fields out freely.

use serde_json::{Map, Value};

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Appends a fragment to a string field. A field that is not yet a string is replaced.
pub(crate) fn append(field: &mut Value, fragment: &str) {
    match field {
        Value::String(text) => *text += fragment,
        other => *other = fragment.into(),
    }
}

/// Adds `extra` to an object. Nested objects are merged, and any other field is replaced.
pub(crate) fn merge(object: &mut Value, extra: &Map<String, Value>) {
    for (name, value) in extra {
        match value {
            Value::Object(inner) if object[name].is_object() => merge(&mut object[name], inner),
            _ => object[name] = value.clone(),
        }
    }
}

/// Removes the fields that are null, `[]` or `{}` from an object, since some servers reject them.
pub(crate) fn without_empty(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !is_empty(value));
    }
    object
}

/// Returns `None` in place of null, `[]` or `{}`.
pub(crate) fn non_empty(value: Value) -> Option<Value> {
    if is_empty(&value) { None } else { Some(value) }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
