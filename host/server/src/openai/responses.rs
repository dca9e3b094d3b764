//! Responses: the request.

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
    Request,
    conversation::{Conversation, Part, TextOr},
    event_stream,
};
use crate::{App, Fault, State, fault::Body};
use output::{MESSAGE_PREFIX, Output, REASONING_PREFIX};

/// Tools on offer and sampling settings are ignored, since the team has its own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct NewResponse {
    /// A team's name.
    model: String,
    /// The task, or a list whose last message is the task.
    input: TextOr<Item>,
    /// Told as background.
    instructions: Option<String>,
    stream: Option<bool>,
    /// Whom the run is for.
    user: Option<String>,
    text: Option<TextSettings>,
    /// Only `auto` or `none`.
    tool_choice: Option<Value>,
    /// Only false.
    background: Option<bool>,
    /// Only null.
    previous_response_id: Option<Value>,
    /// Only null.
    conversation: Option<Value>,
    /// Only null.
    prompt: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct TextSettings {
    /// Only the type `text`.
    format: Option<Value>,
}

// A struct, since a message need not say its `type`, which a tagged enum would demand.
#[derive(Deserialize, JsonSchema)]
struct Item {
    /// The default is `message`.
    #[serde(rename = "type")]
    kind: Option<ItemKind>,
    /// Of a message.
    role: Option<String>,
    /// Of a message.
    content: Option<TextOr<ItemPart>>,
    /// Of a reference: an item in the output of an earlier response.
    id: Option<String>,
    /// Of a call.
    name: Option<String>,
    /// Of a call.
    arguments: Option<String>,
    /// Of a call's output.
    output: Option<TextOr<ItemPart>>,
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
        /// A `data:` URL. No other is fetched.
        image_url: Option<String>,
    },
    InputFile {
        /// With no folder.
        filename: Option<String>,
        /// In base64, by itself or as a `data:` URL.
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
    app: State,
    headers: HeaderMap,
    Body(body): Body<NewResponse>,
) -> Result<Response, Fault> {
    body.check()?;
    let is_streamed = body.stream == Some(true);
    let request = Request {
        model: body.model.clone(),
        user: body.user,
        conversation: conversation(&app, body.instructions, body.input).await?,
        is_streamed,
        format: body.text.and_then(|text| text.format),
        tool_choice: body.tool_choice,
    };
    let mut reply = request.reply(&app, &headers).await?;
    let output = Output::new(&reply, body.model);
    if is_streamed {
        return Ok(event_stream(output.events(reply)));
    }
    Ok(Json(output.response(&reply.answer().await?)).into_response())
}

impl NewResponse {
    /// To ignore these would be to answer another question than the one that was asked.
    fn check(&self) -> Result<(), Fault> {
        if self.background == Some(true) {
            return Err(Fault::unusable(
                "`background` is not supported; POST /v1/runs starts a run without waiting for it",
            ));
        }
        for (field, value) in [
            ("previous_response_id", &self.previous_response_id),
            ("conversation", &self.conversation),
            ("prompt", &self.prompt),
        ] {
            if value.is_some() {
                return Err(Fault::unusable(format!(
                    "`{field}` is not supported; send all the messages in `input`"
                )));
            }
        }
        Ok(())
    }
}

async fn conversation(
    app: &App,
    instructions: Option<String>,
    input: TextOr<Item>,
) -> Result<Conversation, Fault> {
    let mut conversation = Conversation::default();
    if let Some(instructions) = instructions {
        conversation.push("system", [Part::Text(instructions)])?;
    }
    match input {
        TextOr::Text(text) => conversation.push("user", [Part::Text(text)])?,
        TextOr::List(items) if items.is_empty() => return Err(Fault::unusable("`input` is empty")),
        TextOr::List(items) => {
            for item in items {
                item.add_to(&mut conversation, app).await?;
            }
        }
    }
    Ok(conversation)
}

impl Item {
    async fn add_to(self, conversation: &mut Conversation, app: &App) -> Result<(), Fault> {
        let Self { kind, role, content, id, name, arguments, output } = self;
        match kind.unwrap_or(ItemKind::Message) {
            ItemKind::Message => {
                let role = role.ok_or_else(|| Fault::unusable("a message needs a `role`"))?;
                conversation.push(&role, content.into_iter().flat_map(TextOr::into_parts))
            }
            // Vercel's AI SDK sends earlier answers back in this way.
            ItemKind::ItemReference => match referenced_answer(app, &id.unwrap_or_default()).await?
            {
                Some(answer) => conversation.push("assistant", [Part::Text(answer)]),
                None => Ok(()),
            },
            ItemKind::Reasoning => Ok(()),
            ItemKind::FunctionCall => {
                let call = [name, arguments].map(Option::unwrap_or_default).join(" ");
                conversation.push("assistant", [Part::Text(format!("[A tool call: {call}]"))])
            }
            ItemKind::FunctionCallOutput => {
                conversation.push("tool", output.into_iter().flat_map(TextOr::into_parts))
            }
        }
    }
}

/// `None` for reasoning, which is no part of the conversation.
async fn referenced_answer(app: &App, item: &str) -> Result<Option<String>, Fault> {
    if item.starts_with(REASONING_PREFIX) {
        return Ok(None);
    }
    let unknown = || Fault::not_found("an `item_reference` names no answer of a stored run");
    let run = item.strip_prefix(MESSAGE_PREFIX).ok_or_else(unknown)?;
    match app.recording_alone(run).await {
        Ok(run) => Ok(Some(run.answer()?.unwrap_or_default().to_string())),
        Err(fault) if fault.status.is_client_error() => Err(unknown()),
        Err(fault) => Err(fault),
    }
}
