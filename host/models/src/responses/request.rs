//! Writes a request that leaves nothing stored at the provider.

use std::iter;

use serde_json::{Value, json};

use crate::{
    ask::{Ask, Body, Format, Turn, arguments, data_url, filled},
    assembly::items,
};

pub(crate) fn body(ask: &Ask) -> Body {
    let settings = ask.settings;
    // Unless `strict` is sent, the server tries it, and optional parameters get filled in.
    let tools = ask.tools().iter().map(|tool| {
        json!({ "type": "function", "name": tool.wire_name(), "description": tool.description(), "parameters": tool.parameters(), "strict": false })
    });
    let format = ask.format().map(|format| match format {
        Format::Json => json!({ "type": "json_object" }),
        Format::Schema(schema) => {
            json!({ "type": "json_schema", "name": "answer", "schema": schema, "strict": false })
        }
    });
    ask.body(filled(json!({
        "model": settings.model,
        "instructions": ask.system_prompt(),
        "input": input(ask),
        "tools": tools.collect::<Value>(),
        "tool_choice": ask.forbids_calls().then_some("none"),
        "text": filled(json!({ "format": format })),
        "reasoning": filled(json!({ "effort": settings.reasoning_effort })),
        "temperature": settings.temperature,
        "max_output_tokens": settings.max_output_tokens,
        "store": false,
        "stream": settings.stream.then_some(true),
    })))
}

fn input(ask: &Ask) -> Vec<Value> {
    let (mut input, mut ids) = (Vec::new(), Vec::new());
    for turn in ask.turns() {
        match turn {
            Turn::Heard(heard) => {
                let image = |image: &_| json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" });
                let content = heard.parts(|text| json!({ "type": "input_text", "text": text }), image);
                input.push(json!({ "type": "message", "role": "user", "content": content }));
            }
            Turn::Said { text, calls, kept } => {
                // Reasoning and the items after it go back together, or not at all.
                let mut said = items(&kept["items"]).to_vec();
                if said.is_empty() {
                    said.extend((!text.trim().is_empty()).then(|| json!({ "type": "message", "role": "assistant", "content": text })));
                    said.extend(calls.iter().map(|call| {
                        json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments(call).to_string() })
                    }));
                }
                ids = said.iter().filter(|item| item["type"] == "function_call").map(|call| call["call_id"].clone()).collect();
                input.extend(said);
            }
            Turn::Results(results) => input.extend(
                iter::zip(&ids, results).map(|(id, result)| json!({ "type": "function_call_output", "call_id": id, "output": result.to_string() })),
            ),
        }
    }
    input
}
