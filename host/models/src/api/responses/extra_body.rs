//! Translates an `extra_body` that was written for Chat Completions into the fields of Responses.

use serde_json::{Map, Value, json};

use crate::{json::merge, provider::Api, settings::Settings};

/// Returns the user's fields under the names that Responses has for them.
pub(super) fn translate(settings: &Settings) -> Map<String, Value> {
    if settings.api == Api::Responses {
        return settings.extra_body.clone();
    }
    let dropped = settings.dropped_for_responses();
    let mut fields = json!({});
    for (name, value) in &settings.extra_body {
        let (name, value) = match name.as_str() {
            "reasoning_effort" => ("reasoning", json!({ "effort": value })),
            "verbosity" => ("text", json!({ "verbosity": value })),
            "response_format" => ("text", json!({ "format": text_format(value) })),
            "max_tokens" | "max_completion_tokens" => ("max_output_tokens", value.clone()),
            name if dropped.contains(&name) => continue,
            name => (name, value.clone()),
        };
        merge(&mut fields, &Map::from_iter([(name.to_owned(), value)]));
    }
    fields.as_object().cloned().unwrap_or_default()
}

/// Chat Completions nests a schema and its name one level deeper, and is not strict by default.
fn text_format(response_format: &Value) -> Value {
    let Some(fields) = response_format["json_schema"].as_object() else {
        return response_format.clone();
    };
    let mut format = json!({ "type": "json_schema", "strict": false });
    merge(&mut format, fields);
    format
}
