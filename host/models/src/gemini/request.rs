//! Writes a request, with each signature on the part that it came on.

use std::iter;

use folkmoot_core::types::{Image, ToolCall};
use serde_json::{Value, json};

use super::UNSIGNED;
use crate::{
    ask::{Ask, Body, Format, Outcome, Turn, arguments, filled},
    assembly::items,
    schema::Dialect,
};

pub(crate) fn body(ask: &Ask) -> Body {
    let settings = ask.settings;
    let declarations = ask.tools(Dialect::Gemini).map(|(name, tool)| {
        json!({ "name": name, "description": tool.description, "parametersJsonSchema": tool.parameters })
    });
    let thinking = settings.reasoning_effort.as_deref().map(|effort| match effort {
        "none" => json!({ "thinkingBudget": 0 }),
        level => json!({ "thinkingLevel": level.to_uppercase() }),
    });
    let format = ask.format(Dialect::Gemini);
    let generation = json!({
        "temperature": ask.temperature(),
        "maxOutputTokens": settings.max_output_tokens,
        "responseMimeType": format.as_ref().map(|_| "application/json"),
        "responseJsonSchema": if let Some(Format::Schema(schema)) = format { schema } else { Value::Null },
        "thinkingConfig": thinking,
    });
    ask.body(filled(json!({
        "systemInstruction": ask.system_prompt().map(|text| json!({ "parts": [{ "text": text }] })),
        "contents": contents(ask),
        "tools": (declarations.len() > 0).then(|| json!([{ "functionDeclarations": declarations.collect::<Value>() }])),
        "toolConfig": ask.forbids_calls().then(|| json!({ "functionCallingConfig": { "mode": "NONE" } })),
        "generationConfig": filled(generation),
    })))
}

fn contents(ask: &Ask) -> Vec<Value> {
    let mut contents = Vec::<Value>::new();
    for turn in ask.turns() {
        let (role, parts) = match turn {
            Turn::Heard(heard) => {
                let image = |image: &Image| json!({ "inlineData": { "mimeType": image.media_type(), "data": image.base64() } });
                ("user", heard.parts(|text| json!({ "text": text }), image))
            }
            Turn::Said { kept, .. } if kept["parts"].is_array() => {
                ("model", items(&kept["parts"]).into())
            }
            Turn::Said { text, calls, .. } => {
                let text = (!text.trim().is_empty()).then(|| json!({ "text": text }));
                (
                    "model",
                    text.into_iter().chain(calls.iter().enumerate().map(unsigned_call)).collect(),
                )
            }
            Turn::Results(results) => {
                let calls = contents
                    .last()
                    .into_iter()
                    .flat_map(|said| items(&said["parts"]))
                    .filter_map(|part| part.get("functionCall"));
                (
                    "user",
                    iter::zip(calls, results)
                        .map(|(call, result)| response(call, result))
                        .collect(),
                )
            }
        };
        contents.push(json!({ "role": role, "parts": parts }));
    }
    contents
}

/// Only the first of a reply's calls has a signature.
fn unsigned_call((index, call): (usize, &ToolCall)) -> Value {
    filled(
        json!({ "functionCall": { "name": call.name, "args": arguments(call) }, "thoughtSignature": (index == 0).then_some(UNSIGNED) }),
    )
}

fn response(call: &Value, Outcome { text, is_error, .. }: Outcome) -> Value {
    let response = json!({ (if is_error { "error" } else { "output" }): text });
    json!({ "functionResponse": filled(json!({ "id": call["id"], "name": call["name"], "response": response })) })
}
