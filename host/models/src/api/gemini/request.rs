//! Writes a request. Each signature goes back on the part that it came with.

use std::iter;

use folkmoot_core::types::{Image, Pdf, ToolCall};
use serde_json::{Value, json};

use super::PLACEHOLDER_SIGNATURE;
use crate::{
    json::{items, without_empty},
    request::{
        OutputFormat, PreparedRequest, RequestBody, RequestTurn, ToolResult, object_arguments,
    },
    schema::{Declaration, Dialect},
};

pub(crate) fn body(request: &PreparedRequest) -> RequestBody {
    let settings = request.settings;
    let system = request.system_prompt().map(|text| json!({ "parts": [{ "text": text }] }));
    let functions: Vec<_> = request.tools(Dialect::Gemini).map(function).collect();
    let tools = if functions.is_empty() {
        Value::Null
    } else {
        json!([{ "functionDeclarations": functions }])
    };
    let no_calls = json!({ "functionCallingConfig": { "mode": "NONE" } });
    let thinking = settings.reasoning_effort.as_deref().map(|effort| match effort {
        "none" => json!({ "thinkingBudget": 0 }),
        level => json!({ "thinkingLevel": level.to_uppercase() }),
    });
    let format = request.output_format(Dialect::Gemini);
    let generation = json!({
        "temperature": request.temperature(),
        "maxOutputTokens": settings.max_output_tokens,
        "responseMimeType": format.is_some().then_some("application/json"),
        "responseJsonSchema": format.and_then(OutputFormat::into_schema),
        "thinkingConfig": thinking,
    });
    request.body(without_empty(json!({
        "systemInstruction": system,
        "contents": contents(request),
        "tools": tools,
        "toolConfig": request.forbids_calls().then_some(no_calls),
        "generationConfig": without_empty(generation),
    })))
}

fn contents(request: &PreparedRequest) -> Vec<Value> {
    let mut contents = Vec::<Value>::new();
    for turn in request.turns() {
        let role = if matches!(turn, RequestTurn::Assistant { .. }) { "model" } else { "user" };
        let parts = match turn {
            RequestTurn::User(user) => {
                user.parts(|text| json!({ "text": text }), image_part, pdf_part)
            }
            RequestTurn::Assistant { opaque, .. } if opaque["parts"].is_array() => {
                items(&opaque["parts"]).into()
            }
            RequestTurn::Assistant { text, calls, .. } => unsigned_parts(text, calls),
            RequestTurn::ToolResults(results) => {
                let previous = contents.last().unwrap_or_default();
                let calls =
                    items(&previous["parts"]).iter().filter_map(|part| part.get("functionCall"));
                iter::zip(calls, results)
                    .map(|(call, result)| function_response(call, &result))
                    .collect()
            }
        };
        contents.push(json!({ "role": role, "parts": parts }));
    }
    contents
}

/// Rebuilds a reply whose own parts were not kept. Gemini requires a signature on its first call.
fn unsigned_parts(text: &str, calls: &[ToolCall]) -> Vec<Value> {
    let mut parts = Vec::new();
    if !text.trim().is_empty() {
        parts.push(json!({ "text": text }));
    }
    for (index, call) in calls.iter().enumerate() {
        let mut part =
            json!({ "functionCall": { "name": call.name, "args": object_arguments(call) } });
        if index == 0 {
            part["thoughtSignature"] = PLACEHOLDER_SIGNATURE.into();
        }
        parts.push(part);
    }
    parts
}

fn function(tool: Declaration) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "parametersJsonSchema": tool.parameters,
    })
}

fn image_part(image: &Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type(), "data": image.base64() } })
}

fn pdf_part(pdf: &Pdf) -> Value {
    json!({ "inlineData": { "mimeType": Pdf::MEDIA_TYPE, "data": pdf.base64() } })
}

fn function_response(call: &Value, result: &ToolResult) -> Value {
    let field = if result.is_error { "error" } else { "output" };
    let response =
        json!({ "id": call["id"], "name": call["name"], "response": { field: result.text } });
    json!({ "functionResponse": without_empty(response) })
}
