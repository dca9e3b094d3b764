//! Carries an `extra_body` that was written for Chat Completions over to Responses.

use serde_json::{Map, Value, json};

use crate::{
    ask::{Settings, merge},
    provider::Api,
};

/// Fields that Responses lacks. A model that insists on Responses is asked without them.
const DISPENSABLE: [&str; 10] = [
    "frequency_penalty",
    "logit_bias",
    "logprobs",
    "n",
    "prediction",
    "presence_penalty",
    "seed",
    "stop",
    "stream_options",
    "top_logprobs",
];

/// Fields that Responses lacks or has in another shape, and without which the answer would mean
/// something else. They are always sent, for the server to judge.
const ESSENTIAL: [&str; 9] = [
    "audio",
    "data_sources",
    "function_call",
    "functions",
    "modalities",
    "tool_choice",
    "tools",
    "user_security_context",
    "web_search_options",
];

/// Responses refuses a lower limit.
const LEAST_OUTPUT_TOKENS: u32 = 16;

/// Whether Responses can honour all of these settings.
pub(crate) fn takes_all(settings: &Settings) -> bool {
    let mut chat_only = DISPENSABLE.iter().chain(&ESSENTIAL);
    !chat_only.any(|field| settings.extra_body.contains_key(*field))
        && settings.max_output_tokens.is_none_or(|tokens| tokens >= LEAST_OUTPUT_TOKENS)
}

/// The fields that are not sent. A user who asks for Responses gets it with all of theirs.
pub(crate) fn left_out(settings: &Settings) -> Vec<&'static str> {
    if settings.api == Api::Responses || settings.responses_api == Some(true) {
        return Vec::new();
    }
    DISPENSABLE.into_iter().filter(|field| settings.extra_body.contains_key(*field)).collect()
}

/// The user's fields, under the names that Responses has for them.
pub(super) fn translated(settings: &Settings) -> Map<String, Value> {
    if settings.api == Api::Responses {
        return settings.extra_body.clone();
    }
    let left_out = left_out(settings);
    let mut all = json!({});
    for (name, value) in &settings.extra_body {
        let (name, value) = match name.as_str() {
            "reasoning_effort" => ("reasoning", json!({ "effort": value })),
            "verbosity" => ("text", json!({ "verbosity": value })),
            "response_format" => ("text", json!({ "format": format(value) })),
            "max_tokens" | "max_completion_tokens" => ("max_output_tokens", value.clone()),
            name if left_out.contains(&name) => continue,
            name => (name, value.clone()),
        };
        merge(&mut all, &Map::from_iter([(name.to_owned(), value)]));
    }
    all.as_object().cloned().unwrap_or_default()
}

/// Chat Completions has a schema and its name one level further down, and is not strict unless told.
fn format(response_format: &Value) -> Value {
    let Some(fields) = response_format["json_schema"].as_object() else {
        return response_format.clone();
    };
    let mut format = json!({ "type": "json_schema", "strict": false });
    merge(&mut format, fields);
    format
}
