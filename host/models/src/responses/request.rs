//! Writes a request that leaves nothing stored at the provider.

use std::iter;

use serde_json::{Value, json};

use super::extra_body;
use crate::{
    ask::{Ask, Body, Format, Turn, arguments, data_url, filled},
    assembly::items,
    schema::Dialect,
};

pub(crate) fn body(ask: &Ask) -> Body {
    let settings = ask.settings;
    // Unless `strict` is sent, the server tries it, and optional parameters get filled in.
    let tools = ask.tools(Dialect::OpenAi).map(|(name, tool)| {
        json!({ "type": "function", "name": name, "description": tool.description, "parameters": tool.parameters, "strict": false })
    });
    let format = json!(ask.format(Dialect::OpenAi).map(|format| match format {
        Format::Json => json!({ "type": "json_object" }),
        Format::Schema(schema) => {
            json!({ "type": "json_schema", "name": "answer", "schema": schema, "strict": false })
        }
    }));
    let extra = extra_body::translated(settings);
    let chosen = extra.get("text").and_then(|text| text.get("format")).unwrap_or(&format);

    let mut instructions = ask.system_prompt();
    let mut input = input(ask);
    // JSON mode is refused unless the input speaks of JSON, and the instructions do not count.
    if chosen["type"] == "json_object"
        && let Some(text) = instructions.take()
    {
        input.insert(0, json!({ "type": "message", "role": "system", "content": text }));
    }
    let fields = json!({
        "model": settings.model,
        "instructions": instructions,
        "input": input,
        "tools": tools.collect::<Value>(),
        "tool_choice": ask.forbids_calls().then_some("none"),
        "text": filled(json!({ "format": chosen })),
        "reasoning": filled(json!({ "effort": settings.reasoning_effort })),
        "temperature": ask.temperature(),
        "max_output_tokens": settings.max_output_tokens,
        "store": false,
        "stream": settings.stream.then_some(true),
    });
    Body::new(filled(fields), &extra)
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
            Turn::Said { text, calls, ids: own_ids, kept } => {
                // Reasoning and the items after it go back together, or not at all.
                let mut said = items(&kept["items"]).to_vec();
                if said.is_empty() {
                    said.extend((!text.trim().is_empty()).then(|| json!({ "type": "message", "role": "assistant", "content": text })));
                    said.extend(iter::zip(calls, own_ids).map(|(call, id)| {
                        json!({ "type": "function_call", "call_id": id, "name": call.name, "arguments": arguments(call).to_string() })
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
