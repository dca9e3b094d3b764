//! A mock of OpenAI's Responses API, which stores nothing between requests.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{Api, Calls, Encoded, THOUGHT, halves, has_only, is_model, items, require};

pub(super) const API: Api = Api { path: "/v1/responses", check, answer };

fn check(_: Provider, request: &Value) -> Result<(), String> {
    require(
        has_only(
            request,
            "model instructions input tools tool_choice text max_output_tokens store stream \
             reasoning temperature top_p parallel_tool_calls user",
        ) && request["store"] == false,
        "bad fields",
    )?;
    require(
        items(&request["tools"])
            .iter()
            .all(|tool| tool["strict"] == false && tool["name"].is_string()),
        "a bad tool",
    )?;
    require(
        request["max_output_tokens"].as_u64().is_none_or(|tokens| tokens >= 16),
        "Invalid 'max_output_tokens': integer below minimum value.",
    )?;
    require(
        !is_model(request, "gpt-6") || request["temperature"].is_null(),
        "Unsupported parameter: 'temperature' is not supported with this model.",
    )?;
    require(
        request["text"]["format"]["type"] != "json_object"
            || request["input"].to_string().to_lowercase().contains("json"),
        "Response input messages must contain the word 'json' in some form",
    )?;
    let input = items(&request["input"]);
    let mut unanswered = Vec::new();
    for (index, item) in input.iter().enumerate() {
        let has_id = |index: usize| input.get(index).is_some_and(|item| item["id"].is_string());
        match item["type"].as_str() {
            Some("reasoning") => require(
                item["encrypted_content"] == THOUGHT && has_id(index + 1),
                "an item lacks the one that follows it",
            )?,
            Some("function_call_output") => require(
                !unanswered.is_empty() && unanswered.remove(0) == &item["call_id"],
                "no call for this output",
            )?,
            Some("function_call") => unanswered.push(&item["call_id"]),
            _ => require(unanswered.is_empty(), "no output for a call")?,
        }
        require(
            !has_id(index) || item["type"] == "reasoning" || has_id(index - 1),
            "an item lacks the one before it",
        )?;
    }
    require(unanswered.is_empty(), "no output for a call")
}

fn answer(_: Provider, request: &Value, text: &str, calls: &Calls) -> Encoded {
    let turn = items(&request["input"]).len();
    let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
        json!({ "type": "function_call", "id": format!("fc_{turn}{index}"), "call_id": format!("call_{turn}{index}"), "name": name, "arguments": arguments.to_string() })
    });
    let part = json!({ "type": "output_text", "text": text, "annotations": [] });
    let opening = [
        json!({ "type": "reasoning", "id": format!("rs_{turn}"), "summary": [], "encrypted_content": THOUGHT }),
        json!({ "type": "message", "id": format!("msg_{turn}"), "role": "assistant", "status": "completed", "content": [part] }),
    ];
    let output: Vec<_> = opening.into_iter().chain(calls).collect();
    let response = json!({ "status": "completed", "error": null, "output": output, "usage": { "input_tokens": 10, "output_tokens": 5 } });
    let deltas =
        halves(text).map(|half| json!({ "type": "response.output_text.delta", "delta": half }));
    let done =
        output.iter().map(|item| json!({ "type": "response.output_item.done", "item": item }));
    (
        deltas
            .into_iter()
            .chain(done)
            .chain([json!({ "type": "response.completed", "response": response })])
            .collect(),
        response,
    )
}
