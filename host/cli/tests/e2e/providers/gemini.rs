//! Gemini, which demands a signature on each step's first call.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{Api, Calls, THOUGHT, Wire, halves, has_only, has_words, items, need};

pub(super) const API: Api = Api { path: "/v1beta/models/m:", check, answer };

fn check(_: Provider, request: &Value) -> Result<(), String> {
    need(
        has_only(
            request,
            "systemInstruction contents tools toolConfig generationConfig continuationToken",
        ),
        "bad fields",
    )?;
    need(!request["tools"].to_string().contains("$schema"), "an unknown name in a declaration")?;
    let (contents, mut awaited) = (items(&request["contents"]), Vec::new());
    need(contents.last().is_some_and(|last| last["role"] == "user"), "it must end on a user")?;
    for content in contents {
        let parts = items(&content["parts"]);
        let named = |kind: &'static str| {
            parts
                .iter()
                .filter_map(move |part| part.get(kind))
                .map(|function| (&function["id"], &function["name"]))
        };
        need(
            !parts.is_empty() && (awaited.is_empty() || awaited.len() == parts.len()),
            "as many responses as calls",
        )?;
        need(named("functionResponse").eq(awaited.drain(..)), "a response for each call")?;
        awaited.extend(named("functionCall"));
        let signature = parts
            .iter()
            .find(|part| part.get("functionCall").is_some())
            .map(|part| part["thoughtSignature"].as_str());
        need(
            matches!(signature, None | Some(Some("c2ln" | "skip_thought_signature_validator"))),
            "a call is unsigned",
        )?;
        need(
            parts.iter().all(|part| {
                part.get("text").is_none_or(has_words) || part["thoughtSignature"].is_string()
            }),
            "an empty part",
        )?;
    }
    Ok(())
}

fn answer(_: Provider, _: &Value, text: &str, calls: &Calls) -> Wire {
    let mut last: Vec<_> = calls.iter().enumerate().map(|(index, (name, args))| json!({ "functionCall": { "id": format!("g{index}"), "name": name, "args": args } })).collect();
    if last.is_empty() {
        last.push(json!({ "text": "" }));
    }
    last[0]["thoughtSignature"] = "c2ln".into();
    let first = [json!({ "text": THOUGHT, "thought": true })]
        .into_iter()
        .chain(halves(text).map(|half| json!({ "text": half })));
    let ending = |parts: Vec<Value>| {
        let usage =
            json!({ "promptTokenCount": 10, "candidatesTokenCount": 2, "thoughtsTokenCount": 3 });
        json!({ "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": "STOP" }], "usageMetadata": usage })
    };
    let frames =
        first.clone().map(|part| json!({ "candidates": [{ "content": { "parts": [part] } }] }));
    (frames.chain([ending(last.clone())]).collect(), ending(first.chain(last).collect()))
}
