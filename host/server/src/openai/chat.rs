//! Chat Completions.

use async_stream::stream;
use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse as _, Response, sse},
};
use futures_util::{Stream, StreamExt as _};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Request,
    conversation::{Conversation, Part, TextOr},
    event_stream,
    reply::{Answer, Piece, Reply},
};
use crate::{Fault, State, fault::Body};

/// Tools on offer and sampling settings are ignored, since the team has its own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Completion {
    /// A team's name.
    model: String,
    /// The last is the task, and those before it are told as its background.
    messages: Vec<Message>,
    stream: Option<bool>,
    /// Whom the run is for.
    user: Option<String>,
    /// Only 1.
    n: Option<f64>,
    /// Only the type `text`.
    response_format: Option<Value>,
    /// Only `auto` or `none`.
    tool_choice: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    role: String,
    content: Option<TextOr<MessagePart>>,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum MessagePart {
    Text { text: String },
    ImageUrl { image_url: Link },
    File { file: File },
    Refusal { refusal: String },
}

#[derive(Deserialize, JsonSchema)]
struct Link {
    /// A `data:` URL. No other is fetched.
    url: String,
}

#[derive(Deserialize, JsonSchema)]
struct File {
    /// With no folder.
    filename: Option<String>,
    /// In base64, by itself or as a `data:` URL.
    file_data: Option<String>,
}

impl From<MessagePart> for Part {
    fn from(part: MessagePart) -> Self {
        match part {
            MessagePart::Text { text } | MessagePart::Refusal { refusal: text } => Self::Text(text),
            MessagePart::ImageUrl { image_url } => Self::Image { url: Some(image_url.url) },
            MessagePart::File { file } => Self::File { name: file.filename, data: file.file_data },
        }
    }
}

pub(super) async fn complete(
    app: State,
    headers: HeaderMap,
    Body(completion): Body<Completion>,
) -> Result<Response, Fault> {
    let Completion { model, messages, stream, user, n, response_format, tool_choice } = completion;
    if n.is_some_and(|n| n != 1.0) {
        return Err(Fault::unusable("`n` must be 1, since a run has one answer"));
    }
    let is_streamed = stream == Some(true);
    let request = Request {
        model: model.clone(),
        user,
        conversation: conversation(messages)?,
        is_streamed,
        format: response_format,
        tool_choice,
    };
    let mut reply = request.reply(&app, &headers).await?;
    if is_streamed {
        return Ok(event_stream(chunks(reply, model).map(|data| sse::Event::default().data(data))));
    }
    let answer = reply.answer().await?;
    let message = json!({ "role": "assistant", "content": answer.text });
    let completion = json!({
        "id": reply.id,
        "object": "chat.completion",
        "created": reply.created,
        "model": model,
        "choices": [{ "index": 0, "message": message, "finish_reason": finish_reason(&answer) }],
        "usage": usage(&answer),
    });
    Ok(Json(completion).into_response())
}

fn conversation(messages: Vec<Message>) -> Result<Conversation, Fault> {
    let mut conversation = Conversation::default();
    for Message { role, content, tool_calls } in messages {
        let parts = content.into_iter().flat_map(TextOr::into_parts);
        let calls = tool_calls.into_iter().flatten();
        let calls = calls.map(|call| Part::Text(format!("[A tool call: {call}]")));
        conversation.push(&role, parts.chain(calls))?;
    }
    Ok(conversation)
}

fn chunks(reply: Reply, model: String) -> impl Stream<Item = String> {
    let Reply { id, created, pieces } = reply;
    let chunk = move |delta: Value, end: Option<&Answer>| {
        let chunk = json!({
            "id": id,
            "object": "chat.completion.chunk",
            "created": created,
            "model": model,
            "choices": [{ "index": 0, "delta": delta, "finish_reason": end.map(finish_reason) }],
            "usage": end.map(usage),
        });
        chunk.to_string()
    };
    stream! {
        // Clients take the kind of the whole message from its first chunk.
        yield chunk(json!({ "role": "assistant", "content": "" }), None);
        for await piece in pieces {
            let data = match piece {
                Ok(Piece::Discussion(text)) => chunk(json!({ "reasoning_content": text }), None),
                Ok(Piece::Answer(answer)) => chunk(json!({ "content": answer.text }), Some(&answer)),
                Err(fault) => fault.body().to_string(),
            };
            yield data;
        }
        yield "[DONE]".into();
    }
}

fn finish_reason(answer: &Answer) -> &'static str {
    if answer.is_cut_short { "length" } else { "stop" }
}

fn usage(Answer { usage, .. }: &Answer) -> Value {
    json!({
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total(),
    })
}
