//! Reads requests in the Responses wire format.

mod output;

use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse as _, Response},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Request, event_stream,
    messages::{Messages, Part},
    text_or_list::TextOrList,
};
use crate::{app::AppState, caller::Caller, error::ApiError, extract::JsonBody};
use output::{MESSAGE_PREFIX, REASONING_PREFIX, ResponseWriter};

/// The request's tools and sampling settings are ignored, because the team has its own.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "NewResponse")]
pub(crate) struct ResponsesRequest {
    /// A team's name.
    model: String,
    /// The task, or a list whose last message is the task.
    input: TextOrList<Item>,
    /// Sent to the team as background for the task.
    instructions: Option<String>,
    stream: Option<bool>,
    /// The id of the user that the run is for.
    user: Option<String>,
    text: Option<TextSettings>,
    /// Must be `auto` or `none`.
    tool_choice: Option<Value>,
    /// Must be false.
    background: Option<bool>,
    /// Must be null.
    previous_response_id: Option<Value>,
    /// Must be null.
    conversation: Option<Value>,
    /// Must be null.
    prompt: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct TextSettings {
    /// Its type must be `text`.
    format: Option<Value>,
}

// This is not a tagged enum, because a message may leave out its `type`.
#[derive(Deserialize, JsonSchema)]
struct Item {
    /// The default is `message`.
    #[serde(rename = "type")]
    kind: Option<ItemKind>,
    /// The role of a message.
    role: Option<String>,
    /// The content of a message.
    content: Option<TextOrList<ItemPart>>,
    /// In a reference, the id of an item in the output of an earlier response.
    id: Option<String>,
    /// The name of the function that was called.
    name: Option<String>,
    /// The arguments of a function call.
    arguments: Option<String>,
    /// The output of a function call.
    output: Option<TextOrList<ItemPart>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ItemKind {
    Message,
    ItemReference,
    Reasoning,
    FunctionCall,
    FunctionCallOutput,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ItemPart {
    InputText {
        text: String,
    },
    InputImage {
        /// A `data:` URL. Other URLs are not fetched.
        image_url: Option<String>,
    },
    InputFile {
        /// The file's name, without a folder.
        filename: Option<String>,
        /// The contents, as plain base64 or a `data:` URL.
        file_data: Option<String>,
    },
    OutputText {
        text: String,
    },
    ReasoningText {
        text: String,
    },
    Refusal {
        refusal: String,
    },
}

impl From<ItemPart> for Part {
    fn from(part: ItemPart) -> Self {
        match part {
            ItemPart::InputText { text }
            | ItemPart::OutputText { text }
            | ItemPart::ReasoningText { text }
            | ItemPart::Refusal { refusal: text } => Self::Text(text),
            ItemPart::InputImage { image_url } => Self::Image { url: image_url },
            ItemPart::InputFile { filename, file_data } => {
                Self::File { name: filename, data: file_data }
            }
        }
    }
}

pub(super) async fn create(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(body): JsonBody<ResponsesRequest>,
) -> Result<Response, ApiError> {
    body.reject_unsupported()?;
    let is_streamed = body.stream == Some(true);
    let request = Request {
        model: body.model.clone(),
        user: body.user,
        messages: collect_messages(&caller, body.instructions, body.input).await?,
        is_streamed,
        format: body.text.and_then(|text| text.format),
        tool_choice: body.tool_choice,
    };
    let mut reply = request.reply(&app, caller, &headers).await?;
    let writer = ResponseWriter::new(&reply, body.model);
    if is_streamed {
        return Ok(event_stream(writer.into_events(reply)));
    }
    Ok(Json(writer.into_response(&reply.final_answer().await?)).into_response())
}

impl ResponsesRequest {
    /// Ignoring these fields would answer a different request from the one that the caller made.
    fn reject_unsupported(&self) -> Result<(), ApiError> {
        if self.background == Some(true) {
            return Err(ApiError::unprocessable(
                "`background` is not supported; POST /v1/runs starts a run without waiting for it",
            ));
        }
        for (field, value) in [
            ("previous_response_id", &self.previous_response_id),
            ("conversation", &self.conversation),
            ("prompt", &self.prompt),
        ] {
            if value.is_some() {
                return Err(ApiError::unprocessable(format!(
                    "`{field}` is not supported; send all the messages in `input`"
                )));
            }
        }
        Ok(())
    }
}

async fn collect_messages(
    caller: &Caller,
    instructions: Option<String>,
    input: TextOrList<Item>,
) -> Result<Messages, ApiError> {
    let mut messages = Messages::default();
    if let Some(instructions) = instructions {
        messages.push("system", [Part::Text(instructions)])?;
    }
    match input {
        TextOrList::Text(text) => messages.push("user", [Part::Text(text)])?,
        TextOrList::List(items) if items.is_empty() => {
            return Err(ApiError::unprocessable("`input` is empty"));
        }
        TextOrList::List(items) => {
            for item in items {
                item.add_to(&mut messages, caller).await?;
            }
        }
    }
    Ok(messages)
}

impl Item {
    async fn add_to(self, messages: &mut Messages, caller: &Caller) -> Result<(), ApiError> {
        let Self { kind, role, content, id, name, arguments, output } = self;
        match kind.unwrap_or(ItemKind::Message) {
            ItemKind::Message => {
                let role =
                    role.ok_or_else(|| ApiError::unprocessable("a message needs a `role`"))?;
                messages.push(&role, content.map(TextOrList::into_parts).unwrap_or_default())
            }
            // Vercel's AI SDK sends earlier answers back in this way.
            ItemKind::ItemReference => {
                let id = id.unwrap_or_default();
                // Earlier reasoning is not passed on to the team.
                if id.starts_with(REASONING_PREFIX) {
                    return Ok(());
                }
                messages.push("assistant", [Part::Text(referenced_answer(caller, &id).await?)])
            }
            ItemKind::Reasoning => Ok(()),
            ItemKind::FunctionCall => {
                let call = [name, arguments].map(Option::unwrap_or_default).join(" ");
                messages.push("assistant", [Part::Text(format!("[A tool call: {call}]"))])
            }
            ItemKind::FunctionCallOutput => {
                messages.push("tool", output.map(TextOrList::into_parts).unwrap_or_default())
            }
        }
    }
}

async fn referenced_answer(caller: &Caller, item_id: &str) -> Result<String, ApiError> {
    let unknown = || ApiError::not_found("an `item_reference` names no answer of a stored run");
    let run_id = item_id.strip_prefix(MESSAGE_PREFIX).ok_or_else(unknown)?;
    match caller.read(run_id).await {
        Ok(run) => Ok(run.answer()?.unwrap_or_default().to_string()),
        Err(error) if error.status.is_client_error() => Err(unknown()),
        Err(error) => Err(error),
    }
}
