//! A mock of Chat Completions, with each provider's quirks.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{
    Api, Calls, Encoded, THOUGHT, halves, has_only, has_reasoning, has_text, is_model, items,
    require,
};

pub(super) const API: Api = Api { path: "/v1/chat/completions", check, answer };

fn check(provider: Provider, request: &Value) -> Result<(), String> {
    let is_mistral = provider == Provider::Mistral;
    require(
        !is_mistral
            || has_only(
                request,
                "model messages tools tool_choice response_format stream max_tokens",
            ),
        "extra_forbidden",
    )?;
    require(
        provider != Provider::OpenAi || request["max_tokens"].is_null(),
        "use max_completion_tokens",
    )?;
    require(
        provider != Provider::DeepSeek || request["response_format"]["type"] != "json_schema",
        "that type is unavailable",
    )?;
    require(
        !is_model(request, "gpt-6")
            || request["tools"].is_null()
            || request["reasoning_effort"] == "none",
        "Function tools with reasoning_effort are not supported for gpt-6-sol in /v1/chat/completions. \
         To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )?;
    let mut unanswered = Vec::new();
    let mut last = "";
    let mut ids = Vec::new();
    for message in items(&request["messages"]) {
        let role = message["role"].as_str().unwrap_or_default();
        let calls = items(&message["tool_calls"]);
        require(
            has_reasoning(provider) || has_only(message, "role content tool_calls tool_call_id"),
            "an unknown field",
        )?;
        require(
            has_text(&message["content"]) || message["content"].is_array() || !calls.is_empty(),
            "an empty message",
        )?;
        require(role == "tool" || role != last, "roles must alternate")?;
        require(!is_mistral || (last, role) != ("tool", "user"), "a user after a tool")?;
        require(
            unanswered.pop() == message.get("tool_call_id"),
            "calls and results are not paired",
        )?;
        for call in calls {
            let id = call["id"].as_str().unwrap_or_default();
            let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require(!id.is_empty() && !ids.contains(&id) && (is_short || !is_mistral), "a bad id")?;
            ids.push(id);
            require(
                provider == Provider::GeminiOpenAi || call["extra_content"].is_null(),
                "an unknown field",
            )?;
        }
        if let Some(first) = calls.first() {
            require(
                items(&message["reasoning_details"])
                    .iter()
                    .all(|detail| detail["id"] == first["id"]),
                "Provider returned error",
            )?;
            let signature = first["extra_content"]["google"]["thought_signature"].as_str();
            require(
                provider != Provider::GeminiOpenAi
                    || matches!(signature, Some("c2ln" | "skip_thought_signature_validator")),
                "unsigned",
            )?;
            require(
                provider != Provider::DeepSeek
                    || message["reasoning_content"].as_str().is_some_and(|text| !text.is_empty()),
                "a field must be passed back",
            )?;
        }
        unanswered.extend(calls.iter().rev().map(|call| &call["id"]));
        last = role;
    }
    require(unanswered.is_empty() && last != "assistant", "it must end on a user or a tool")
}

fn answer(provider: Provider, request: &Value, text: &str, calls: &Calls) -> Encoded {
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
        _ if has_reasoning(provider) => json!({ "reasoning_content": THOUGHT }),
        _ => json!({}),
    };
    let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let is_signed = provider == Provider::GeminiOpenAi && index == 0;
        let signature = json!({ "google": { "thought_signature": "c2ln" } });
        json!({
            "id": id(index),
            "function": { "name": name, "arguments": arguments.to_string() },
            "extra_content": is_signed.then_some(signature),
        })
    });
    let calls: Vec<_> = calls.collect();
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
    message["content"] = text.into();
    message["tool_calls"] = calls.into();
    (
        frames,
        json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": usage }),
    )
}
