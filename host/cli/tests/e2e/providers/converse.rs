//! A mock of Bedrock's Converse API, with the binary event stream in which Bedrock answers.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::mock::{Api, Calls, Encoded, THOUGHT, halves, has_only, has_text, items, require};

pub(super) const API: Api = Api { path: "/model/", check, answer };

/// The content type of a stream.
pub(crate) const STREAM: &str = "application/vnd.amazon.eventstream";

/// Encodes an event that is written as `{ TYPE: PAYLOAD }`. Any other text becomes the payload of
/// an unknown event.
pub(crate) fn frame(text: &str) -> Vec<u8> {
    let event: Value = text.parse().unwrap_or_default();
    match event.as_object().and_then(|event| event.iter().next()) {
        Some((name, payload)) => encode(name, payload.to_string()),
        None => encode("unknown", text.into()),
    }
}

fn encode(name: &str, payload: String) -> Vec<u8> {
    let kind = if name.ends_with("Exception") { "exception" } else { "event" };
    let message = Message::new(payload)
        .add_header(Header::new(":message-type", HeaderValue::String(kind.into())))
        .add_header(Header::new(
            format!(":{kind}-type"),
            HeaderValue::String(name.to_owned().into()),
        ));
    let mut bytes = Vec::new();
    write_message_to(&message, &mut bytes).unwrap();
    bytes
}

fn check(_: Provider, request: &Value) -> Result<(), String> {
    let fields =
        "system messages toolConfig inferenceConfig outputConfig additionalModelRequestFields";
    require(has_only(request, fields), "extraneous key")?;
    let tools = items(&request["toolConfig"]["tools"]);
    require(request["toolConfig"].is_null() == tools.is_empty(), "toolConfig has no tools")?;
    for tool in tools {
        let tool = &tool["toolSpec"];
        require(tool["inputSchema"]["json"]["type"] == "object", "a tool takes no object")?;
        require(tool.get("description").is_none_or(has_text), "an empty description")?;
    }
    let messages = items(&request["messages"]);
    require(messages.len() % 2 == 1, "it must begin and end with the user")?;
    let mut unanswered = Vec::new();
    for (message, role) in messages.iter().zip(["user", "assistant"].into_iter().cycle()) {
        let blocks = items(&message["content"]);
        require(message["role"] == role && !blocks.is_empty(), "the roles must alternate")?;
        let results = blocks.iter().map_while(|block| block["toolResult"].get("toolUseId"));
        require(results.eq(unanswered.drain(..)), "Expected toolResult blocks")?;
        unanswered.extend(blocks.iter().filter_map(|block| block["toolUse"].get("toolUseId")));
        require(
            unanswered.is_empty() || !tools.is_empty(),
            "The toolConfig field must be defined",
        )?;
        for block in blocks {
            require(block.get("text").is_none_or(has_text), "The text field is blank")?;
            require(block.get("image").is_none_or(|it| it["format"] == "png"), "a bad format")?;
            let reasoning = block["reasoningContent"].get("reasoningText");
            require(reasoning.is_none_or(|it| it["signature"] == "c2ln"), "a bad signature")?;
        }
    }
    Ok(())
}

fn answer(_: Provider, request: &Value, text: &str, calls: &Calls) -> Encoded {
    let delta = |index: usize, delta: Value| json!({ "contentBlockDelta": { "contentBlockIndex": index, "delta": delta } });
    let mut events = vec![
        json!({ "messageStart": { "role": "assistant" } }),
        delta(0, json!({ "reasoningContent": { "text": THOUGHT } })),
        delta(0, json!({ "reasoningContent": { "signature": "c2ln" } })),
    ];
    events.extend(halves(text).map(|half| delta(1, json!({ "text": half }))));
    let reasoning = json!({ "reasoningText": { "text": THOUGHT, "signature": "c2ln" } });
    let mut blocks = vec![json!({ "reasoningContent": reasoning }), json!({ "text": text })];
    for (name, input) in calls {
        let index = blocks.len();
        let id = format!("tooluse_{}_{index}", items(&request["messages"]).len());
        let start = json!({ "toolUse": { "toolUseId": id, "name": name } });
        events.push(json!({ "contentBlockStart": { "contentBlockIndex": index, "start": start } }));
        for half in halves(&input.to_string()) {
            events.push(delta(index, json!({ "toolUse": { "input": half } })));
        }
        blocks.push(json!({ "toolUse": { "toolUseId": id, "name": name, "input": input } }));
    }
    let ending = if calls.is_empty() { "end_turn" } else { "tool_use" };
    let usage = json!({ "inputTokens": 10, "outputTokens": 5, "totalTokens": 15 });
    events.push(json!({ "messageStop": { "stopReason": ending } }));
    events.push(json!({ "metadata": { "usage": usage } }));
    let message = json!({ "role": "assistant", "content": blocks });
    (events, json!({ "output": { "message": message }, "stopReason": ending, "usage": usage }))
}
