//! Writes a request that leaves nothing stored at the provider.

use std::iter;

use folkmoot_core::types::{Image, Pdf, ToolCall};
use serde_json::{Value, json};

use super::extra_body;
use crate::{
    json::{items, without_empty},
    request::{
        OutputFormat, PreparedRequest, RequestBody, RequestTurn, arguments_text, data_url,
        pdf_data_url,
    },
    schema::{Declaration, Dialect},
};

pub(crate) fn body(request: &PreparedRequest) -> RequestBody {
    let settings = request.settings;
    let tools: Value = request.tools(Dialect::OpenAi).map(tool).collect();
    let default_format = match request.output_format(Dialect::OpenAi) {
        None => Value::Null,
        Some(OutputFormat::Json) => json!({ "type": "json_object" }),
        Some(OutputFormat::Schema(schema)) => {
            json!({ "type": "json_schema", "name": "answer", "schema": schema, "strict": false })
        }
    };
    let extra = extra_body::translate(settings);
    let format = extra.get("text").and_then(|text| text.get("format")).unwrap_or(&default_format);

    let mut instructions = request.system_prompt();
    let mut input = input(request);
    // The server rejects JSON mode unless `input` mentions JSON. `instructions` does not count.
    if format["type"] == "json_object"
        && let Some(text) = instructions.take()
    {
        input.insert(0, json!({ "type": "message", "role": "system", "content": text }));
    }
    let fields = json!({
        "model": settings.model,
        "instructions": instructions,
        "input": input,
        "tools": tools,
        "tool_choice": request.forbids_calls().then_some("none"),
        "text": without_empty(json!({ "format": format })),
        "reasoning": without_empty(json!({ "effort": settings.reasoning_effort })),
        "temperature": request.temperature(),
        "max_output_tokens": settings.max_output_tokens,
        "store": false,
        "stream": settings.stream.then_some(true),
    });
    RequestBody::merged(without_empty(fields), &extra)
}

fn input(request: &PreparedRequest) -> Vec<Value> {
    let mut input = Vec::new();
    let mut call_ids = Vec::new();
    for turn in request.turns() {
        match turn {
            RequestTurn::User(user) => {
                let content = user.parts(text_part, image_part, pdf_part);
                input.push(json!({ "type": "message", "role": "user", "content": content }));
            }
            RequestTurn::Assistant { text, calls, ids, opaque } => {
                // Reasoning and the items after it must be sent back together, or not at all.
                let output = match items(&opaque["items"]) {
                    [] => output_items(text, calls, &ids),
                    original => original.to_vec(),
                };
                let calls = output.iter().filter(|item| item["type"] == "function_call");
                call_ids = calls.map(|call| call["call_id"].clone()).collect();
                input.extend(output);
            }
            RequestTurn::ToolResults(results) => {
                for (id, result) in iter::zip(&call_ids, results) {
                    input.push(json!({
                        "type": "function_call_output",
                        "call_id": id,
                        "output": result.to_string(),
                    }));
                }
            }
        }
    }
    input
}

/// Rebuilds a reply whose own items were not kept.
fn output_items(text: &str, calls: &[ToolCall], ids: &[&str]) -> Vec<Value> {
    let mut items = Vec::new();
    if !text.trim().is_empty() {
        items.push(json!({ "type": "message", "role": "assistant", "content": text }));
    }
    for (call, id) in iter::zip(calls, ids) {
        items.push(json!({
            "type": "function_call",
            "call_id": id,
            "name": call.name,
            "arguments": arguments_text(call),
        }));
    }
    items
}

fn tool(tool: Declaration) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        // By default the server tries strict mode, in which the model fills optional parameters.
        "strict": false,
    })
}

fn text_part(text: String) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn image_part(image: &Image) -> Value {
    json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" })
}

fn pdf_part(pdf: &Pdf) -> Value {
    json!({ "type": "input_file", "filename": pdf.name(), "file_data": pdf_data_url(pdf) })
}
