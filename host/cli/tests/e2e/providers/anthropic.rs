//! A mock of Anthropic's Messages API, which binds thinking to the prefix before it.

use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{
    Api, Calls, Encoded, THOUGHT, halves, has_only, has_text, is_model, items, require,
};

pub(super) const API: Api = Api { path: "/v1/messages", check, answer };

pub(super) fn remove_cache_control(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.shift_remove("cache_control");
            fields.values_mut().for_each(remove_cache_control);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_cache_control),
        _ => {}
    }
}

/// Returns the signature of thinking that follows this many of a request's messages.
fn signature(request: &Value, messages: usize) -> String {
    let mut prefix =
        json!([request["tools"], request["system"], items(&request["messages"])[..messages]]);
    remove_cache_control(&mut prefix);
    BuildHasherDefault::<DefaultHasher>::new().hash_one(prefix.to_string()).to_string()
}

/// Rejects the fields that the requested generation of Claude does not accept.
fn check_generation(request: &Value) -> Result<(), String> {
    let thinking = &request["thinking"];
    let max_tokens = request["max_tokens"].as_u64().unwrap_or_default();
    if is_model(request, "claude-sonnet-5-5") {
        require(
            thinking["type"] != "disabled",
            r#""thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive"."#,
        )?;
        require(request["temperature"].is_null(), "`temperature` is deprecated for this model.")?;
    }
    if is_model(request, "claude-haiku-4-5") {
        require(
            thinking["type"] != "adaptive",
            "adaptive thinking is not supported on this model",
        )?;
        require(
            request["output_config"]["effort"].is_null(),
            "This model does not support the effort parameter.",
        )?;
    }
    require(
        !is_model(request, "claude-3-5") || max_tokens <= 8192,
        "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
    )?;
    require(
        thinking["budget_tokens"]
            .as_u64()
            .is_none_or(|budget| (1024..max_tokens).contains(&budget)),
        "a bad budget",
    )
}

fn check(_: Provider, request: &Value) -> Result<(), String> {
    require(
        has_only(
            request,
            "model max_tokens tools system messages tool_choice output_config stream thinking temperature",
        ) && request["max_tokens"].is_u64(),
        "bad fields",
    )?;
    check_generation(request)?;
    require(request.to_string().matches("cache_control").count() <= 4, "too many cache points")?;
    require(
        items(&request["tools"]).iter().all(|tool| tool["input_schema"]["type"] == "object"),
        "a tool takes no object",
    )?;
    let schema = &request["output_config"]["format"]["schema"];
    require(
        schema.is_null()
            || schema["additionalProperties"] == false && !schema.to_string().contains("minimum"),
        "it is not strict",
    )?;
    let messages = items(&request["messages"]);
    let mut unanswered = Vec::new();
    let mut ids = Vec::new();
    require(messages.last().is_some_and(|last| last["role"] == "user"), "no prefill")?;
    for (index, message) in messages.iter().enumerate() {
        let blocks = items(&message["content"]);
        let answered = blocks.iter().map_while(|block| block.get("tool_use_id"));
        require(
            !blocks.is_empty() && answered.eq(unanswered.drain(..)),
            "results must come first, for each call",
        )?;
        for block in blocks {
            match block["type"].as_str() {
                Some("text") => require(has_text(&block["text"]), "a blank block")?,
                Some("thinking") => require(
                    block["signature"] == signature(request, index),
                    "Invalid `signature` in `thinking` block",
                )?,
                Some("document") => {
                    require(block["source"]["media_type"] == "application/pdf", "a bad document")?;
                }
                Some("image") => {
                    require(block["source"]["media_type"] == "image/png", "a bad source")?
                }
                Some("tool_use") => {
                    let id = block["id"].as_str().unwrap_or_default();
                    let is_valid =
                        id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                    require(
                        is_valid && !ids.contains(&id) && block["input"].is_object(),
                        "a bad call",
                    )?;
                    ids.push(id);
                    unanswered.push(&block["id"]);
                }
                kind => require(kind == Some("tool_result"), "an unknown block")?,
            }
        }
    }
    Ok(())
}

fn answer(_: Provider, request: &Value, text: &str, calls: &Calls) -> Encoded {
    let turn = items(&request["messages"]).len();
    let calls = calls.iter().enumerate().map(|(index, (name, input))| {
        let id = format!("toolu_{turn}_{index}");
        json!({ "type": "tool_use", "id": id, "name": name, "input": input })
    });
    let opening = [
        json!({ "type": "thinking", "thinking": THOUGHT, "signature": signature(request, turn) }),
        json!({ "type": "text", "text": text }),
    ];
    let blocks: Vec<_> = opening.into_iter().chain(calls).collect();

    let mut frames = vec![
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 10, "output_tokens": 1 } } }),
    ];
    for (index, block) in blocks.iter().enumerate() {
        let mut start = block.clone();
        let mut deltas = Vec::new();
        for (field, name) in [
            ("thinking", "thinking"),
            ("signature", "signature"),
            ("text", "text"),
            ("input", "partial_json"),
        ] {
            let Some(whole) = block.get(field) else { continue };
            start[field] = if whole.is_object() { json!({}) } else { json!("") };
            deltas.extend(
                halves(&whole.as_str().map_or(whole.to_string(), Into::into))
                    .map(|half| json!({ name: half })),
            );
        }
        frames
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        frames.extend(
            deltas.into_iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
    }
    frames.push(json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 5 } }));
    frames.push(json!({ "type": "message_stop" }));
    (
        frames,
        json!({ "type": "message", "content": blocks, "stop_reason": "end_turn", "usage": { "input_tokens": 10, "output_tokens": 5 } }),
    )
}
