//! The Chat Completions wire format.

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
    Request, event_stream,
    messages::{Messages, Part},
    reply::{FinalAnswer, Reply, ReplyChunk},
    text_or_list::TextOrList,
};
use crate::{app::AppState, caller::Caller, error::ApiError, extract::JsonBody};

/// The request's tools and sampling settings are ignored, because the team has its own.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Completion")]
pub(crate) struct ChatRequest {
    /// A team's name.
    model: String,
    /// The last message is the task, and the earlier ones are its background.
    messages: Vec<Message>,
    stream: Option<bool>,
    /// The id of the user that the run is for.
    user: Option<String>,
    /// Must be 1.
    n: Option<f64>,
    /// Its type must be `text`.
    response_format: Option<Value>,
    /// Must be `auto` or `none`.
    tool_choice: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    role: String,
    content: Option<TextOrList<MessagePart>>,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum MessagePart {
    Text { text: String },
    ImageUrl { image_url: ImageUrl },
    File { file: File },
    Refusal { refusal: String },
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Link")]
struct ImageUrl {
    /// A `data:` URL. Other URLs are not fetched.
    url: String,
}

#[derive(Deserialize, JsonSchema)]
struct File {
    /// The file's name, without a folder.
    filename: Option<String>,
    /// The contents, as plain base64 or a `data:` URL.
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
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(body): JsonBody<ChatRequest>,
) -> Result<Response, ApiError> {
    let ChatRequest { model, messages, stream, user, n, response_format, tool_choice } = body;
    if n.is_some_and(|n| n != 1.0) {
        return Err(ApiError::unprocessable("`n` must be 1, since a run has one answer"));
    }
    let is_streamed = stream == Some(true);
    let request = Request {
        model: model.clone(),
        user,
        messages: collect_messages(messages)?,
        is_streamed,
        format: response_format,
        tool_choice,
    };
    let mut reply = request.reply(&app, caller, &headers).await?;
    if is_streamed {
        let events = stream_chunks(reply, model).map(|data| sse::Event::default().data(data));
        return Ok(event_stream(events));
    }
    let answer = reply.final_answer().await?;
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

fn collect_messages(given: Vec<Message>) -> Result<Messages, ApiError> {
    let mut messages = Messages::default();
    for Message { role, content, tool_calls } in given {
        let mut parts = content.map(TextOrList::into_parts).unwrap_or_default();
        for call in tool_calls.unwrap_or_default() {
            parts.push(Part::Text(format!("[A tool call: {call}]")));
        }
        messages.push(&role, parts)?;
    }
    Ok(messages)
}

/// Returns the data of each server-sent event.
fn stream_chunks(reply: Reply, model: String) -> impl Stream<Item = String> {
    let Reply { id, created, chunks } = reply;
    let encode = move |delta: Value, answer: Option<&FinalAnswer>| {
        let choice =
            json!({ "index": 0, "delta": delta, "finish_reason": answer.map(finish_reason) });
        let chunk = json!({
            "id": id,
            "object": "chat.completion.chunk",
            "created": created,
            "model": model,
            "choices": [choice],
            "usage": answer.map(usage),
        });
        chunk.to_string()
    };
    stream! {
        // Clients take the role of the whole message from its first chunk.
        yield encode(json!({ "role": "assistant", "content": "" }), None);
        for await chunk in chunks {
            let data = match chunk {
                Ok(ReplyChunk::Reasoning(text)) => {
                    encode(json!({ "reasoning_content": text }), None)
                }
                Ok(ReplyChunk::Words(text)) => encode(json!({ "content": text }), None),
                Ok(ReplyChunk::Answer(answer)) => {
                    encode(json!({ "content": answer.unsent }), Some(&answer))
                }
                Err(error) => error.body().to_string(),
            };
            yield data;
        }
        yield "[DONE]".into();
    }
}

fn finish_reason(answer: &FinalAnswer) -> &'static str {
    if answer.is_incomplete { "length" } else { "stop" }
}

fn usage(FinalAnswer { usage, .. }: &FinalAnswer) -> Value {
    json!({
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total(),
    })
}
