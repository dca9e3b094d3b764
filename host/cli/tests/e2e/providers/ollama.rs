//! Ollama, which would drop messages in silence unless told not to.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{Api, Calls, THOUGHT, Wire, halves, items, need};

pub(super) const API: Api = Api { path: "/api/chat", check, answer };

fn check(_: Provider, request: &Value) -> Result<(), String> {
    need(
        request["truncate"] == false
            && request["options"]["num_ctx"].is_u64()
            && request["stream"].is_boolean(),
        "it relies on a default",
    )?;
    let mut awaited = Vec::new();
    for message in items(&request["messages"]) {
        need(
            message["content"].is_string() && awaited.pop() == message.get("tool_name"),
            "calls and results are not paired",
        )?;
        let functions = items(&message["tool_calls"]).iter().map(|call| &call["function"]);
        need(
            functions.clone().all(|function| function["arguments"].is_object()),
            "arguments must be an object",
        )?;
        need(!message["images"].to_string().contains("data:"), "illegal base64 data")?;
        awaited.extend(functions.rev().map(|function| &function["name"]));
    }
    need(awaited.is_empty(), "a call has no result")
}

fn answer(_: Provider, _: &Value, text: &str, calls: &Calls) -> Wire {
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
