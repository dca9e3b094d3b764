//! Writes a request straight from the transcript, with no copy of its text between.

use std::fmt::Display;

use folkmoot_core::types::ToolCall;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{
    Provider,
    ask::{Ask, Body, Format, Heard, Outcome, Turn, arguments, data_url, filled},
    gemini,
    schema::Dialect,
};

/// The fields in which servers give reasoning, and take it back.
pub(super) const REASONING: [&str; 3] = ["reasoning_details", "reasoning_content", "reasoning"];

#[derive(Serialize)]
struct Fields<'a> {
    model: &'a str,
    messages: Vec<Message<'a>>,
    #[serde(flatten)]
    rest: Value,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        #[serde(serialize_with = "heard")]
        content: Heard<'a>,
    },
    Assistant {
        content: &'a str,
        #[serde(flatten)]
        rest: Value,
    },
    Tool {
        tool_call_id: &'a str,
        #[serde(serialize_with = "displayed")]
        content: Outcome<'a>,
    },
}

pub(crate) fn body(ask: &Ask) -> Body {
    let settings = ask.settings;
    let dialect =
        if settings.provider == Provider::GeminiOpenAi { Dialect::Gemini } else { Dialect::OpenAi };
    let tools = ask.tools(dialect).map(|(name, tool)| {
        let function =
            json!({ "name": name, "description": tool.description, "parameters": tool.parameters });
        json!({ "type": "function", "function": function })
    });
    let format = ask.format(dialect).map(|format| match format {
        Format::Json => json!({ "type": "json_object" }),
        Format::Schema(schema) => {
            json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } })
        }
    });
    // Mistral refuses a field that it does not know, and gives its usage unasked.
    let asks_usage = settings.stream && settings.provider != Provider::Mistral;
    let mut effort = settings.reasoning_effort.as_deref();
    // DeepSeek has a field of its own for not thinking.
    let thinking = effort
        .take_if(|effort| *effort == "none" && settings.provider == Provider::DeepSeek)
        .map(|_| json!({ "type": "disabled" }));
    let rest = json!({
        "tools": tools.collect::<Value>(),
        "tool_choice": ask.forbids_calls().then_some("none"),
        "response_format": format,
        "stream": settings.stream.then_some(true),
        "stream_options": asks_usage.then(|| json!({ "include_usage": true })),
        "temperature": ask.temperature(),
        "reasoning_effort": effort,
        "thinking": thinking,
        (if settings.legacy_max_tokens { "max_tokens" } else { "max_completion_tokens" }): settings.max_output_tokens,
    });
    ask.body(Fields { model: &settings.model, messages: messages(ask), rest: filled(rest) })
}

fn messages<'a>(ask: &Ask<'a>) -> Vec<Message<'a>> {
    let provider = ask.settings.provider;
    let mut messages =
        Vec::from_iter(ask.system_prompt().map(|content| Message::System { content }));
    for turn in ask.turns() {
        match turn {
            Turn::Heard(content) => {
                // Mistral refuses a user's message straight after a result, as after each handoff.
                if provider == Provider::Mistral
                    && matches!(messages.last(), Some(Message::Tool { .. }))
                {
                    messages.push(Message::Assistant { content: "Noted.", rest: Value::Null });
                }
                messages.push(Message::User { content });
            }
            Turn::Said { text, calls, ids, kept } => messages.push(Message::Assistant {
                content: text,
                rest: said(provider, calls, &ids, kept),
            }),
            Turn::Results(results) => {
                messages.extend(
                    results
                        .into_iter()
                        .map(|content| Message::Tool { tool_call_id: content.id, content }),
                );
            }
        }
    }
    messages
}

fn said(provider: Provider, calls: &[ToolCall], ids: &[&str], kept: &Value) -> Value {
    // Most of a long chat, and so worth making nothing for.
    if calls.is_empty() && kept.is_null() && provider != Provider::DeepSeek {
        return Value::Null;
    }
    let is_signed = !kept.is_null() && calls.iter().any(|call| call.opaque.is_some());
    let calls = calls.iter().zip(ids).enumerate().map(|(index, (call, id))| {
        let waiver = (index == 0 && provider == Provider::GeminiOpenAi)
            .then(|| json!({ "google": { "thought_signature": gemini::UNSIGNED } }));
        let function = json!({ "name": call.name, "arguments": arguments(call).to_string() });
        let extra = if is_signed { call.opaque.clone() } else { waiver };
        filled(
            json!({ "id": id, "type": "function", "function": function, "extra_content": extra }),
        )
    });
    let mut rest = json!({ "tool_calls": calls.collect::<Value>() });
    match REASONING.into_iter().find(|field| !kept[field].is_null()) {
        Some(field) => rest[field] = kept[field].clone(),
        // DeepSeek wants the field even where there was no reasoning, and not empty.
        None if provider == Provider::DeepSeek => rest["reasoning_content"] = " ".into(),
        None => {}
    }
    filled(rest)
}

/// Plain text unless there are images, since servers of models that cannot see take no list.
fn heard<S: Serializer>(heard: &Heard, serializer: S) -> Result<S::Ok, S::Error> {
    if heard.images().next().is_none() {
        return serializer.collect_str(heard);
    }
    let image = |image: &_| json!({ "type": "image_url", "image_url": { "url": data_url(image) } });
    heard.parts(|text| json!({ "type": "text", "text": text }), image).serialize(serializer)
}

fn displayed<S: Serializer>(text: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(text)
}
