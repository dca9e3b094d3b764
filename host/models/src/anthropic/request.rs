//! Writes a request, with its cache points.

use std::iter;

use folkmoot_core::types::ToolCall;
use serde_json::{Value, json};

use super::Effort;
use crate::{
    Provider,
    ask::{Ask, Body, Format, Outcome, Turn, arguments, filled},
    assembly::items,
    schema::Dialect,
};

pub(crate) fn body(ask: &Ask) -> Body {
    let settings = ask.settings;
    let tools = ask.tools(Dialect::Anthropic).map(|(name, tool)| {
        json!({ "name": name, "description": tool.description, "input_schema": tool.parameters })
    });
    let mut tools: Vec<_> = tools.collect();
    let mut system = Vec::from_iter(ask.system_prompt().map(text));
    let mut conversation = Conversation::default();
    conversation.hasher.update(json!([tools, system]).to_string().as_bytes());
    ask.turns().into_iter().for_each(|turn| conversation.add(turn));

    // Where the last request ended, and where this one does: one is read, and the other written.
    let prefix = conversation.prefix();
    let ends = conversation
        .messages
        .iter_mut()
        .rev()
        .step_by(2)
        .take(2)
        .filter_map(|(_, blocks)| blocks.last_mut());
    for block in ends.chain(system.last_mut().or(tools.last_mut())) {
        block["cache_control"] = json!({ "type": "ephemeral" });
    }
    let messages = conversation
        .messages
        .into_iter()
        .map(|(role, content)| json!({ "role": role, "content": content }));
    let format = match ask.format(Dialect::Anthropic) {
        Some(Format::Schema(schema)) => Some(json!({ "type": "json_schema", "schema": schema })),
        Some(Format::Json) | None => None,
    };
    let effort = Effort::of(ask);
    // The clouds have the model in the URL and the version in the body. Bedrock streams by URL too.
    let cloud_version = match settings.provider {
        Provider::Bedrock => Some("bedrock-2023-05-31"),
        Provider::Vertex => Some("vertex-2023-10-16"),
        _ => None,
    };
    let asks_for_stream = settings.stream && settings.provider != Provider::Bedrock;
    let fields = json!({
        "anthropic_version": cloud_version,
        "model": cloud_version.is_none().then_some(&settings.model),
        "max_tokens": effort.max_tokens,
        "tools": tools,
        "system": system,
        "messages": messages.collect::<Value>(),
        "tool_choice": ask.forbids_calls().then(|| json!({ "type": "none" })),
        "thinking": effort.thinking,
        "output_config": filled(json!({ "format": format, "effort": effort.level })),
        "temperature": ask.temperature(),
        "stream": asks_for_stream.then_some(true),
    });
    Body { prefix: Some(prefix), ..ask.body(filled(fields)) }
}

#[derive(Default)]
struct Conversation {
    /// Their roles alternate, from the user's to the user's.
    messages: Vec<(&'static str, Vec<Value>)>,
    hasher: blake3::Hasher,
}

impl Conversation {
    fn add(&mut self, turn: Turn) {
        let (role, blocks) = match turn {
            Turn::Heard(heard) => {
                let source = |image: &folkmoot_core::types::Image| json!({ "type": "base64", "media_type": image.media_type(), "data": image.base64() });
                (
                    "user",
                    heard.parts(
                        |words| text(&words),
                        |image| json!({ "type": "image", "source": source(image) }),
                    ),
                )
            }
            // Thinking holds only after the very prefix that it followed, which a view may have changed.
            Turn::Said { kept, .. }
                if kept["blocks"].is_array() && kept["prefix"] == self.prefix() =>
            {
                ("assistant", items(&kept["blocks"]).into())
            }
            Turn::Said { text: words, calls, ids, .. } => {
                let words = (!words.trim().is_empty()).then(|| text(words));
                (
                    "assistant",
                    words.into_iter().chain(iter::zip(calls, ids).map(tool_use)).collect(),
                )
            }
            Turn::Results(results) => {
                let before = self.messages.last().into_iter().flat_map(|(_, blocks)| blocks);
                let uses = before.filter(|block| block["type"] == "tool_use");
                (
                    "user",
                    iter::zip(uses, results)
                        .map(|(tool_use, result)| tool_result(&tool_use["id"], result))
                        .collect(),
                )
            }
        };
        blocks.iter().for_each(|block| _ = serde_json::to_writer(&mut self.hasher, block));
        match self.messages.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => self.messages.push((role, blocks)),
        }
    }

    fn prefix(&self) -> String {
        self.hasher.finalize().to_hex()[..16].into()
    }
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn tool_use((call, id): (&ToolCall, &str)) -> Value {
    json!({ "type": "tool_use", "id": id, "name": call.name, "input": arguments(call) })
}

fn tool_result(id: &Value, Outcome { text, is_error, .. }: Outcome) -> Value {
    filled(
        json!({ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error.then_some(true) }),
    )
}
