//! Groups a request's messages by their role.

use std::{borrow::Cow, collections::HashSet, fmt, mem};

use folkmoot_core::{
    model::ModelMessage,
    types::{Image, Pdf, ToolCall},
};
use serde_json::{Value, json};

use super::PreparedRequest;
use crate::adjustments::Feature;

/// Consecutive messages of one role. Some chat templates require that the roles alternate.
pub(crate) enum RequestTurn<'a> {
    User(UserTurn<'a>),
    Assistant {
        text: &'a str,
        calls: &'a [ToolCall],
        /// The id to send for each call.
        ids: Vec<&'a str>,
        /// The reasoning and signatures to send back. It is null unless this model wrote the reply.
        opaque: &'a Value,
    },
    /// The results of the previous turn's calls, in the order of those calls.
    ToolResults(Vec<ToolResult<'a>>),
}

/// Everything that was said to the model between two of its own messages.
#[derive(Default)]
pub(crate) struct UserTurn<'a> {
    messages: Vec<UserMessage<'a>>,
}

struct UserMessage<'a> {
    /// The name goes in the text, since OpenAI rejects most names in a `name` field.
    speaker: Option<&'a str>,
    text: Cow<'a, str>,
    images: Vec<&'a Image>,
    pdfs: &'a [Pdf],
}

pub(crate) struct ToolResult<'a> {
    pub(crate) call: &'a ToolCall,
    /// The id that the call was sent with.
    pub(crate) id: &'a str,
    /// The text is never blank.
    pub(crate) text: Cow<'a, str>,
    pub(crate) is_error: bool,
}

impl<'a> PreparedRequest<'a> {
    pub(crate) fn turns(&self) -> Vec<RequestTurn<'a>> {
        let mut turns = Vec::new();
        let mut user = UserTurn::default();
        let mut used_ids = HashSet::new();
        let mut unanswered_ids = Vec::new().into_iter();
        let mut surplus_images = self.surplus_images();
        if !self.supports(Feature::SystemPrompt)
            && let Some(instructions) = self.original.instructions()
        {
            user.messages.push(UserMessage::plain(instructions));
        }
        for message in self.original.messages() {
            match message {
                ModelMessage::Assistant { text, calls, opaque, .. } => {
                    user.flush_into(&mut turns);
                    let opaque = self.own_opaque(opaque);
                    let ids = call_ids(calls, opaque, &mut used_ids);
                    unanswered_ids = ids.clone().into_iter();
                    turns.push(RequestTurn::Assistant { text, calls, ids, opaque });
                }
                ModelMessage::Tool { call, text, images, is_error, .. } => {
                    let text = if text.trim().is_empty() { "(no output)" } else { text };
                    let UserMessage { text, images, .. } =
                        self.with_sent_images(text, images, &mut surplus_images);
                    // Most APIs accept no image in a result, so the images follow the results.
                    if !images.is_empty() {
                        let text = format!("[From {}:]", call.name).into();
                        user.messages.push(UserMessage { speaker: None, text, images, pdfs: &[] });
                    }
                    let id = unanswered_ids.next().unwrap_or(&call.id);
                    let result = ToolResult { call, id, text, is_error };
                    match turns.last_mut() {
                        Some(RequestTurn::ToolResults(results)) => results.push(result),
                        _ => turns.push(RequestTurn::ToolResults(vec![result])),
                    }
                }
                ModelMessage::User { speaker, text, images, pdfs, .. } => {
                    let mut message = self.with_sent_images(text, images, &mut surplus_images);
                    if self.settings.profile.pdf != Some(false) {
                        message.pdfs = pdfs;
                    } else if !pdfs.is_empty() {
                        *message.text.to_mut() += "\n[You cannot read the PDFs that go with this.]";
                    }
                    user.messages.push(UserMessage { speaker, ..message });
                }
                other => user.messages.push(UserMessage::plain(other.text())),
            }
        }
        user.flush_into(&mut turns);
        turns
    }

    /// Returns a reply's opaque data if this model wrote it and accepts it back, or else null.
    fn own_opaque(&self, opaque: Option<&'a Value>) -> &'a Value {
        match opaque {
            Some(opaque)
                if opaque["by"] == self.settings.name && self.supports(Feature::Reasoning) =>
            {
                opaque
            }
            _ => &Value::Null,
        }
    }

    /// Returns a message with only the images that are sent. If any is left out, the text says so,
    /// or the model would invent what it shows. `surplus` counts down the images left to skip.
    fn with_sent_images(
        &self,
        text: &'a str,
        images: &'a [Image],
        surplus: &mut usize,
    ) -> UserMessage<'a> {
        if images.is_empty() {
            return UserMessage::plain(text);
        }
        let mut sent: Vec<_> = images.iter().filter(|image| self.accepts_image(image)).collect();
        let skipped = sent.len().min(*surplus);
        sent.drain(..skipped);
        *surplus -= skipped;
        let text = if sent.len() == images.len() {
            text.into()
        } else {
            let which = if sent.is_empty() { "the images" } else { "some of the images" };
            format!("{text}\n[You cannot see {which} that go with this.]").into()
        };
        UserMessage { speaker: None, text, images: sent, pdfs: &[] }
    }
}

/// Returns the id to send for each call. A model gets its own ids back, since its signatures may
/// cover them and its chat template may read them. The run's id replaces one that is missing, or
/// that the model has used before.
fn call_ids<'a>(
    calls: &'a [ToolCall],
    opaque: &'a Value,
    used: &mut HashSet<&'a str>,
) -> Vec<&'a str> {
    let ids = calls.iter().enumerate().map(|(index, call)| match opaque["ids"][index].as_str() {
        Some(own) if !own.is_empty() && used.insert(own) => own,
        _ => call.id.as_str(),
    });
    ids.collect()
}

/// Returns a call's arguments, or `{}` if they are not an object. Servers parse the arguments of
/// earlier calls, and reject the whole request if any are invalid.
pub(crate) fn object_arguments(call: &ToolCall) -> Value {
    if call.arguments.is_object() { call.arguments.clone() } else { json!({}) }
}

/// Returns the same as JSON text.
pub(crate) fn arguments_text(call: &ToolCall) -> String {
    if call.arguments.is_object() { call.arguments.to_string() } else { "{}".into() }
}

impl<'a> UserTurn<'a> {
    pub(crate) fn images(&self) -> impl Iterator<Item = &'a Image> {
        self.messages.iter().flat_map(|message| message.images.iter().copied())
    }

    /// The length of its [`text`](Self::text), or a little more.
    pub(crate) fn expected_size(&self) -> usize {
        expected_size(&self.messages)
    }

    /// Returns the turn without its images and PDFs.
    pub(crate) fn text(&self) -> String {
        join_texts(&self.messages)
    }

    pub(crate) fn has_files(&self) -> bool {
        self.messages.iter().any(UserMessage::has_files)
    }

    /// Returns the turn as a list of parts, in which each text comes before its own images and PDFs.
    pub(crate) fn parts(
        &self,
        text_part: impl Fn(String) -> Value,
        image_part: impl Fn(&Image) -> Value,
        mut pdf_part: impl FnMut(&Pdf) -> Value,
    ) -> Vec<Value> {
        let mut parts = Vec::new();
        for messages in self.messages.split_inclusive(UserMessage::has_files) {
            parts.push(text_part(join_texts(messages)));
            let images = messages.iter().flat_map(|message| &message.images);
            parts.extend(images.map(|image| image_part(image)));
            parts.extend(messages.iter().flat_map(|message| message.pdfs).map(&mut pdf_part));
        }
        parts
    }

    /// Moves the messages gathered so far into a turn of their own, if there are any.
    fn flush_into(&mut self, turns: &mut Vec<RequestTurn<'a>>) {
        if !self.messages.is_empty() {
            turns.push(RequestTurn::User(mem::take(self)));
        }
    }
}

impl<'a> UserMessage<'a> {
    fn plain(text: &'a str) -> Self {
        Self { speaker: None, text: text.into(), images: Vec::new(), pdfs: &[] }
    }

    fn has_files(&self) -> bool {
        !self.images.is_empty() || !self.pdfs.is_empty()
    }
}

fn expected_size(messages: &[UserMessage]) -> usize {
    let size = |message: &UserMessage| {
        "\n\n: ".len() + message.speaker.map_or(0, str::len) + message.text.len()
    };
    messages.iter().map(size).sum()
}

fn join_texts(messages: &[UserMessage]) -> String {
    let mut text = String::with_capacity(expected_size(messages));
    for (index, message) in messages.iter().enumerate() {
        if index > 0 {
            text += "\n\n";
        }
        if let Some(speaker) = message.speaker {
            text += speaker;
            text += ": ";
        }
        text += &message.text;
    }
    text
}

/// Writes the result for an API that has no flag for a failed call.
impl fmt::Display for ToolResult<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_error { "Error: " } else { "" };
        write!(formatter, "{prefix}{}", self.text)
    }
}
