//! A mock of Ollama. The real server silently drops messages unless it is told not to.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{Api, Calls, Encoded, THOUGHT, halves, items, require};

pub(super) const API: Api = Api { path: "/api/chat", check, answer };

fn check(_: Provider, request: &Value) -> Result<(), String> {
    require(
        request["truncate"] == false
            && request["options"]["num_ctx"].is_u64()
            && request["stream"].is_boolean(),
        "it relies on a default",
    )?;
    let mut unanswered = Vec::new();
    for message in items(&request["messages"]) {
        require(
            message["content"].is_string() && unanswered.pop() == message.get("tool_name"),
            "calls and results are not paired",
        )?;
        let functions = items(&message["tool_calls"]).iter().map(|call| &call["function"]);
        require(
            functions.clone().all(|function| function["arguments"].is_object()),
            "arguments must be an object",
        )?;
        require(!message["images"].to_string().contains("data:"), "illegal base64 data")?;
        unanswered.extend(functions.rev().map(|function| &function["name"]));
    }
    require(unanswered.is_empty(), "a call has no result")
}

fn answer(_: Provider, _: &Value, text: &str, calls: &Calls) -> Encoded {
    let calls: Value = calls
        .iter()
        .map(|(name, arguments)| json!({ "function": { "name": name, "arguments": arguments } }))
        .collect();
    let last = |message| json!({ "message": message, "done": true, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5 });
    let messages = [json!({ "thinking": THOUGHT })]
        .into_iter()
        .chain(halves(text).map(|half| json!({ "content": half })));
    let frames = messages
        .chain([json!({ "tool_calls": calls })])
        .map(|message| json!({ "message": message, "done": false }));
    (
        frames.chain([last(json!({ "content": "" }))]).collect(),
        last(json!({ "thinking": THOUGHT, "content": text, "tool_calls": calls })),
    )
}
