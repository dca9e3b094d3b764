//! A mock of Gemini, which requires a signature on the first call of each reply.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{Api, Calls, Encoded, THOUGHT, halves, has_only, has_text, items, require};

pub(super) const API: Api = Api { path: "/v1beta/models/m:", check, answer };

fn check(_: Provider, request: &Value) -> Result<(), String> {
    require(
        has_only(
            request,
            "systemInstruction contents tools toolConfig generationConfig continuationToken",
        ),
        "bad fields",
    )?;
    require(!request["tools"].to_string().contains("$schema"), "an unknown name in a declaration")?;
    let contents = items(&request["contents"]);
    let mut unanswered = Vec::new();
    require(contents.last().is_some_and(|last| last["role"] == "user"), "it must end on a user")?;
    for content in contents {
        let parts = items(&content["parts"]);
        let named = |kind: &'static str| {
            parts
                .iter()
                .filter_map(move |part| part.get(kind))
                .map(|function| (&function["id"], &function["name"]))
        };
        require(
            !parts.is_empty() && (unanswered.is_empty() || unanswered.len() == parts.len()),
            "as many responses as calls",
        )?;
        require(named("functionResponse").eq(unanswered.drain(..)), "a response for each call")?;
        unanswered.extend(named("functionCall"));
        let signature = parts
            .iter()
            .find(|part| part.get("functionCall").is_some())
            .map(|part| part["thoughtSignature"].as_str());
        require(
            matches!(signature, None | Some(Some("c2ln" | "skip_thought_signature_validator"))),
            "a call is unsigned",
        )?;
        require(
            parts.iter().all(|part| {
                part.get("text").is_none_or(has_text) || part["thoughtSignature"].is_string()
            }),
            "an empty part",
        )?;
    }
    Ok(())
}

fn answer(_: Provider, _: &Value, text: &str, calls: &Calls) -> Encoded {
    let calls = calls.iter().enumerate().map(|(index, (name, args))| {
        json!({ "functionCall": { "id": format!("g{index}"), "name": name, "args": args } })
    });
    let mut last: Vec<_> = calls.collect();
    if last.is_empty() {
        last.push(json!({ "text": "" }));
    }
    last[0]["thoughtSignature"] = "c2ln".into();
    let first = [json!({ "text": THOUGHT, "thought": true })]
        .into_iter()
        .chain(halves(text).map(|half| json!({ "text": half })));
    let last_chunk = |parts: Vec<Value>| {
        let usage =
            json!({ "promptTokenCount": 10, "candidatesTokenCount": 2, "thoughtsTokenCount": 3 });
        json!({ "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": "STOP" }], "usageMetadata": usage })
    };
    let frames =
        first.clone().map(|part| json!({ "candidates": [{ "content": { "parts": [part] } }] }));
    (frames.chain([last_chunk(last.clone())]).collect(), last_chunk(first.chain(last).collect()))
}
