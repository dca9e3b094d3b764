//! A request's messages, gathered by whose turn they are.

use std::{borrow::Cow, fmt};

use folkmoot_core::{Image, ModelMessage, ToolCall};
use serde_json::{Value, json};

use super::{Ask, Feature};

pub(crate) enum Turn<'a> {
    /// All that was said to the model between two of its own messages. Some chat templates demand
    /// that the roles alternate.
    Heard(Heard<'a>),
    Said {
        text: &'a str,
        calls: &'a [ToolCall],
        /// What this very model wants back with it, or else null.
        kept: &'a Value,
    },
    /// Those of the calls just before, in their order.
    Results(Vec<Outcome<'a>>),
}

#[derive(Default)]
pub(crate) struct Heard<'a>(Vec<Piece<'a>>);

/// The speaker is named in the text, since OpenAI refuses most names in a `name` field.
pub(crate) struct Piece<'a> {
    speaker: Option<&'a str>,
    text: Cow<'a, str>,
    pub(crate) images: &'a [Image],
}

pub(crate) struct Outcome<'a> {
    pub(crate) call: &'a ToolCall,
    /// Never blank.
    pub(crate) text: Cow<'a, str>,
    pub(crate) is_error: bool,
}

impl<'a> Ask<'a> {
    pub(crate) fn turns(&self) -> Vec<Turn<'a>> {
        let (mut turns, mut heard) = (Vec::new(), Heard::default());
        let opening = self.request.instructions().filter(|_| self.system_prompt().is_none());
        heard.0.extend(opening.map(|text| Piece { speaker: None, text: text.into(), images: &[] }));
        for message in self.request.messages() {
            match message {
                ModelMessage::Assistant { text, calls, opaque, .. } => {
                    turns.extend(heard.take());
                    let is_own = |kept: &&Value| {
                        kept["by"] == self.settings.name && self.has(Feature::Reasoning)
                    };
                    turns.push(Turn::Said {
                        text,
                        calls,
                        kept: opaque.filter(is_own).unwrap_or_default(),
                    });
                }
                ModelMessage::Tool { call, text, images, is_error, .. } => {
                    let (text, images) = self
                        .seen(if text.trim().is_empty() { "(no output)" } else { text }, images);
                    // Most APIs take no image in a result, so those follow the results.
                    if !images.is_empty() {
                        heard.0.push(Piece {
                            speaker: None,
                            text: format!("[From {}:]", call.name).into(),
                            images,
                        });
                    }
                    match turns.last_mut() {
                        Some(Turn::Results(results)) => {
                            results.push(Outcome { call, text, is_error })
                        }
                        _ => turns.push(Turn::Results(vec![Outcome { call, text, is_error }])),
                    }
                }
                ModelMessage::User { speaker, text, images, .. } => {
                    let (text, images) = self.seen(text, images);
                    heard.0.push(Piece { speaker, text, images });
                }
                other => {
                    heard.0.push(Piece { speaker: None, text: other.text().into(), images: &[] })
                }
            }
        }
        turns.extend(heard.take());
        turns
    }

    /// A model that cannot see is told so, lest it make up what an image shows.
    fn seen(&self, text: &'a str, images: &'a [Image]) -> (Cow<'a, str>, &'a [Image]) {
        if images.is_empty() || self.has(Feature::Images) {
            return (text.into(), images);
        }
        (format!("{text}\n[You cannot see the images that go with this.]").into(), &[])
    }
}

impl<'a> Heard<'a> {
    pub(crate) fn images(&self) -> impl Iterator<Item = &'a Image> {
        self.0.iter().flat_map(|piece| piece.images)
    }

    /// As a list of parts, with each text before its own images.
    pub(crate) fn parts(
        &self,
        text: impl Fn(String) -> Value,
        image: impl Fn(&Image) -> Value,
    ) -> Vec<Value> {
        let stretches = self.0.split_inclusive(|piece| !piece.images.is_empty());
        let parts = stretches.flat_map(|pieces| {
            let images = pieces.iter().flat_map(|piece| piece.images).map(&image);
            [text(fmt::from_fn(|formatter| write(pieces, formatter)).to_string())]
                .into_iter()
                .chain(images)
        });
        parts.collect()
    }

    fn take(&mut self) -> Option<Turn<'a>> {
        (!self.0.is_empty()).then(|| Turn::Heard(std::mem::take(self)))
    }
}

/// Its text alone.
impl fmt::Display for Heard<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write(&self.0, formatter)
    }
}

fn write(pieces: &[Piece], formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    pieces.iter().enumerate().try_for_each(|(index, Piece { speaker, text, .. })| {
        let gap = if index == 0 { "" } else { "\n\n" };
        match speaker {
            Some(speaker) => write!(formatter, "{gap}{speaker}: {text}"),
            None => write!(formatter, "{gap}{text}"),
        }
    })
}

/// For an API that has no flag for a failed call.
impl fmt::Display for Outcome<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.is_error { "Error: " } else { "" }, self.text)
    }
}

/// Servers parse the history's arguments, and refuse the whole request over a bad one.
pub(crate) fn arguments(call: &ToolCall) -> Value {
    if call.arguments.is_object() { call.arguments.clone() } else { json!({}) }
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type(), image.base64())
}
