//! Chat Completions, with each provider's quirks.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{
    Api, Calls, THOUGHT, Wire, halves, has_only, has_words, is_model, items, need, reasons,
};

pub(super) const API: Api = Api { path: "/v1/chat/completions", check, answer };

fn check(provider: Provider, request: &Value) -> Result<(), String> {
    let is_mistral = provider == Provider::Mistral;
    need(
        !is_mistral
            || has_only(
                request,
                "model messages tools tool_choice response_format stream max_tokens",
            ),
        "extra_forbidden",
    )?;
    need(
        provider != Provider::OpenAi || request["max_tokens"].is_null(),
        "use max_completion_tokens",
    )?;
    need(
        provider != Provider::DeepSeek || request["response_format"]["type"] != "json_schema",
        "that type is unavailable",
    )?;
    need(
        !is_model(request, "gpt-6")
            || request["tools"].is_null()
            || request["reasoning_effort"] == "none",
        "Function tools with reasoning_effort are not supported for gpt-6-sol in /v1/chat/completions. \
         To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )?;
    let (mut awaited, mut last) = (Vec::new(), "");
    let mut ids = Vec::new();
    for message in items(&request["messages"]) {
        let (role, calls) =
            (message["role"].as_str().unwrap_or_default(), items(&message["tool_calls"]));
        need(
            reasons(provider) || has_only(message, "role content tool_calls tool_call_id"),
            "an unknown field",
        )?;
        need(
            has_words(&message["content"]) || message["content"].is_array() || !calls.is_empty(),
            "an empty message",
        )?;
        need(role == "tool" || role != last, "roles must alternate")?;
        need(!is_mistral || (last, role) != ("tool", "user"), "a user after a tool")?;
        need(awaited.pop() == message.get("tool_call_id"), "calls and results are not paired")?;
        for call in calls {
            let id = call["id"].as_str().unwrap_or_default();
            let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            need(!id.is_empty() && !ids.contains(&id) && (is_short || !is_mistral), "a bad id")?;
            ids.push(id);
            need(
                provider == Provider::GeminiOpenAi || call["extra_content"].is_null(),
                "an unknown field",
            )?;
        }
        if let Some(first) = calls.first() {
            need(
                items(&message["reasoning_details"])
                    .iter()
                    .all(|detail| detail["id"] == first["id"]),
                "Provider returned error",
            )?;
            let signature = first["extra_content"]["google"]["thought_signature"].as_str();
            need(
                provider != Provider::GeminiOpenAi
                    || matches!(signature, Some("c2ln" | "skip_thought_signature_validator")),
                "unsigned",
            )?;
            need(
                provider != Provider::DeepSeek
                    || message["reasoning_content"].as_str().is_some_and(|text| !text.is_empty()),
                "a field must be passed back",
            )?;
        }
        awaited.extend(calls.iter().rev().map(|call| &call["id"]));
        last = role;
    }
    need(awaited.is_empty() && last != "assistant", "it must end on a user or a tool")
}

fn answer(provider: Provider, request: &Value, text: &str, calls: &Calls) -> Wire {
    let turn = items(&request["messages"]).len();
    let id = |index: usize| match provider {
        Provider::Mistral => format!("call{turn:03}{index:02}"),
        _ => format!("functions.tool:{turn}{index}"),
    };
    let thought = match provider {
        Provider::OpenRouter => {
            json!({ "reasoning": "?", "reasoning_details": [{ "type": "reasoning.text", "id": id(0), "text": THOUGHT, "signature": "c2ln" }] })
        }
        Provider::Vllm => json!({ "reasoning": THOUGHT }),
        _ if reasons(provider) => json!({ "reasoning_content": THOUGHT }),
        _ => json!({}),
    };
    let call = |(index, (name, arguments)): (usize, &(&str, Value))| {
        let extra = (provider == Provider::GeminiOpenAi && index == 0)
            .then(|| json!({ "google": { "thought_signature": "c2ln" } }));
        json!({ "id": id(index), "function": { "name": name, "arguments": arguments.to_string() }, "extra_content": extra })
    };
    let calls: Vec<_> = calls.iter().enumerate().map(call).collect();
    let deltas =
        [thought.clone()].into_iter().chain(halves(text).map(|half| json!({ "content": half })));
    let deltas = deltas.chain(calls.iter().map(|call| json!({ "tool_calls": [call] })));
    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5 });
    let ending = [
        json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] }),
        json!({ "choices": [], "usage": usage }),
    ];
    let frames =
        deltas.map(|delta| json!({ "choices": [{ "delta": delta }] })).chain(ending).collect();

    let mut message = thought;
    (message["content"], message["tool_calls"]) = (text.into(), calls.into());
    (
        frames,
        json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": usage }),
    )
}
