//! Writes a request that Ollama may not shorten in silence.

use folkmoot_core::types::Image;
use serde_json::{Value, json};

use crate::{
    ask::{Ask, Body, Format, Turn, arguments, filled},
    schema::Dialect,
};

/// Ollama's own default, of 4,096 on most machines, is too small for a group chat.
const CONTEXT_TOKENS: u64 = 16_384;

pub(crate) fn body(ask: &Ask) -> Body {
    let settings = ask.settings;
    // It has no `tool_choice`, so tools that may not be called are left out.
    let tools = ask.tools(Dialect::Ollama).filter(|_| !ask.forbids_calls()).map(|(name, tool)| {
        json!({ "type": "function", "function": { "name": name, "description": tool.description, "parameters": tool.parameters } })
    });
    let options = json!({
        "num_ctx": settings.profile.context_tokens.unwrap_or(CONTEXT_TOKENS),
        "num_predict": settings.max_output_tokens,
        "temperature": ask.temperature(),
    });
    let system = ask.system_prompt().map(|text| json!({ "role": "system", "content": text }));
    ask.body(filled(json!({
        "model": settings.model,
        "messages": system.into_iter().chain(ask.turns().into_iter().flat_map(messages)).collect::<Value>(),
        "tools": tools.collect::<Value>(),
        "format": ask.format(Dialect::Ollama).map(|format| if let Format::Schema(schema) = format { schema } else { "json".into() }),
        "think": settings.reasoning_effort.as_deref().map(|effort| if effort == "none" { json!(false) } else { json!(effort) }),
        "options": filled(options),
        "truncate": false,
        "stream": settings.stream,
    })))
}

fn messages(turn: Turn) -> Vec<Value> {
    match turn {
        Turn::Heard(heard) => {
            let images: Value = heard.images().map(Image::base64).collect();
            vec![filled(json!({ "role": "user", "content": heard.to_string(), "images": images }))]
        }
        Turn::Said { text, calls, ids, kept } => {
            let calls = calls.iter().zip(ids).map(|(call, id)| json!({ "id": id, "function": { "name": call.name, "arguments": arguments(call) } }));
            vec![filled(json!({ "role": "assistant", "content": text, "thinking": kept["thinking"], "tool_calls": calls.collect::<Value>() }))]
        }
        Turn::Results(results) => results
            .iter()
            .map(|result| json!({ "role": "tool", "tool_call_id": result.id, "tool_name": result.call.name, "content": result.to_string() }))
            .collect(),
    }
}
