//! Writes a request to Converse.

use std::iter;

use folkmoot_core::types::{Image, ToolCall};
use serde_json::{Value, json};

use super::has_limited_tools;
use crate::{
    ask::{Ask, Body, Format, Outcome, Turn, arguments, filled},
    assembly::items,
    schema::{Declaration, Dialect},
};

pub(crate) fn body(ask: &Ask) -> Body {
    let settings = ask.settings;
    // Converse cannot list tools and forbid calls.
    let tools: Vec<_> = if ask.forbids_calls() {
        Vec::new()
    } else {
        ask.tools(Dialect::Anthropic).map(tool).collect()
    };
    let mut conversation = Conversation {
        messages: Vec::new(),
        has_tools: !tools.is_empty(),
        is_limited: has_limited_tools(&settings.model),
    };
    ask.turns().into_iter().for_each(|turn| conversation.add(turn));
    let messages = conversation.messages.into_iter();
    let messages = messages.map(|(role, content)| json!({ "role": role, "content": content }));

    let schema = match ask.format(Dialect::Anthropic) {
        Some(Format::Schema(schema)) => Some(schema),
        Some(Format::Json) | None => None,
    };
    let format = schema.map(|schema| {
        let definition = json!({ "name": "answer", "schema": schema.to_string() });
        json!({ "type": "json_schema", "structure": { "jsonSchema": definition } })
    });
    let inference =
        json!({ "maxTokens": settings.max_output_tokens, "temperature": ask.temperature() });
    let effort = settings.reasoning_effort.as_deref();
    ask.body(filled(json!({
        "system": Vec::from_iter(ask.system_prompt().and_then(text)),
        "messages": messages.collect::<Value>(),
        "toolConfig": filled(json!({ "tools": tools })),
        "inferenceConfig": filled(inference),
        "outputConfig": filled(json!({ "textFormat": format })),
        "additionalModelRequestFields": effort.map(|effort| reasoning(&settings.model, effort)),
    })))
}

struct Conversation {
    /// Their roles alternate.
    messages: Vec<(&'static str, Vec<Value>)>,
    /// A request that lists no tools may hold no calls, so earlier ones are then told in words.
    has_tools: bool,
    is_limited: bool,
}

impl Conversation {
    fn add(&mut self, turn: Turn) {
        match turn {
            Turn::Heard(heard) => {
                if self.is_limited && self.ends_with_results() {
                    self.push("assistant", text("Noted."));
                }
                let parts = heard.parts(|words| text(&words).unwrap_or_default(), image);
                self.push("user", parts.into_iter().filter(|part| !part.is_null()));
            }
            Turn::Said { text: words, calls, .. } if !self.has_tools => {
                self.push("assistant", text(words));
                self.push("assistant", calls.iter().filter_map(call_in_words));
            }
            Turn::Said { text: words, calls, ids, kept } => {
                if calls.is_empty() && words.trim().is_empty() {
                    return;
                }
                self.push("assistant", items(&kept["reasoning"]).iter().cloned());
                if !self.is_limited || calls.is_empty() {
                    self.push("assistant", text(words));
                }
                self.push("assistant", iter::zip(calls, ids).map(tool_use));
            }
            Turn::Results(results) if !self.has_tools => {
                self.push("user", results.iter().filter_map(result_in_words));
            }
            Turn::Results(results) => self.push("user", results.iter().map(tool_result)),
        }
    }

    fn push(&mut self, role: &'static str, blocks: impl IntoIterator<Item = Value>) {
        for block in blocks {
            match self.messages.last_mut() {
                Some((last, earlier)) if *last == role => earlier.push(block),
                _ => self.messages.push((role, vec![block])),
            }
        }
    }

    fn ends_with_results(&self) -> bool {
        let last = self.messages.last().and_then(|(_, blocks)| blocks.last());
        last.is_some_and(|block| block.get("toolResult").is_some())
    }
}

/// `None` for a blank text, which Converse refuses.
fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "text": text }))
}

fn image(image: &Image) -> Value {
    let format = image.media_type().trim_start_matches("image/");
    json!({ "image": { "format": format, "source": { "bytes": image.base64() } } })
}

fn tool((name, declaration): (&str, Declaration)) -> Value {
    let specification = json!({
        "name": name,
        "description": Some(declaration.description).filter(|words| !words.is_empty()),
        "inputSchema": { "json": declaration.parameters },
    });
    json!({ "toolSpec": filled(specification) })
}

fn tool_use((call, id): (&ToolCall, &str)) -> Value {
    json!({ "toolUse": { "toolUseId": id, "name": call.name, "input": arguments(call) } })
}

/// A failure is told in the text, since only some models take a `status`.
fn tool_result(result: &Outcome) -> Value {
    json!({ "toolResult": { "toolUseId": result.id, "content": [{ "text": result.to_string() }] } })
}

fn call_in_words(call: &ToolCall) -> Option<Value> {
    text(&format!("[I called {} with {}.]", call.name, arguments(call)))
}

fn result_in_words(result: &Outcome) -> Option<Value> {
    text(&format!("[From {}:]\n{result}", result.call.name))
}

/// Each family of models has its own field for the effort.
fn reasoning(model: &str, effort: &str) -> Value {
    if model.contains("amazon.nova") {
        let config = match effort {
            "none" => json!({ "type": "disabled" }),
            _ => json!({ "type": "enabled", "maxReasoningEffort": effort }),
        };
        json!({ "reasoningConfig": config })
    } else if model.contains("openai.gpt") && !model.contains("gpt-oss") {
        json!({ "reasoning": { "effort": effort } })
    } else {
        json!({ "reasoning_effort": effort })
    }
}
