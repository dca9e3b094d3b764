//! A request's messages, gathered by whose turn they are.

use std::{borrow::Cow, collections::HashSet, fmt};

use folkmoot_core::{
    model::ModelMessage,
    types::{Image, ToolCall},
};
use serde_json::{Value, json};

use super::{Ask, Feature};

pub(crate) enum Turn<'a> {
    /// All that was said to the model between two of its own messages. Some chat templates demand
    /// that the roles alternate.
    Heard(Heard<'a>),
    Said {
        text: &'a str,
        calls: &'a [ToolCall],
        /// The id to send for each call.
        ids: Vec<&'a str>,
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
    images: Vec<&'a Image>,
}

pub(crate) struct Outcome<'a> {
    pub(crate) call: &'a ToolCall,
    /// The id that the call was sent with.
    pub(crate) id: &'a str,
    /// Never blank.
    pub(crate) text: Cow<'a, str>,
    pub(crate) is_error: bool,
}

impl<'a> Ask<'a> {
    pub(crate) fn turns(&self) -> Vec<Turn<'a>> {
        let (mut turns, mut heard) = (Vec::new(), Heard::default());
        let mut used_ids = HashSet::new();
        let mut awaited_ids = Vec::new().into_iter();
        let mut surplus = self.surplus_images();
        let opening = self.request.instructions().filter(|_| self.system_prompt().is_none());
        heard.0.extend(opening.map(Piece::plain));
        for message in self.request.messages() {
            match message {
                ModelMessage::Assistant { text, calls, opaque, .. } => {
                    turns.extend(heard.take());
                    let is_own = |kept: &&Value| {
                        kept["by"] == self.settings.name && self.has(Feature::Reasoning)
                    };
                    let kept: &Value = opaque.filter(is_own).unwrap_or_default();
                    let ids = call_ids(calls, kept, &mut used_ids);
                    awaited_ids = ids.clone().into_iter();
                    turns.push(Turn::Said { text, calls, ids, kept });
                }
                ModelMessage::Tool { call, text, images, is_error, .. } => {
                    let text = if text.trim().is_empty() { "(no output)" } else { text };
                    let (text, images) = self.seen(text, images, &mut surplus);
                    // Most APIs take no image in a result, so those follow the results.
                    if !images.is_empty() {
                        heard.0.push(Piece {
                            speaker: None,
                            text: format!("[From {}:]", call.name).into(),
                            images,
                        });
                    }
                    let id = awaited_ids.next().unwrap_or(&call.id);
                    let outcome = Outcome { call, id, text, is_error };
                    match turns.last_mut() {
                        Some(Turn::Results(results)) => results.push(outcome),
                        _ => turns.push(Turn::Results(vec![outcome])),
                    }
                }
                ModelMessage::User { speaker, text, images, .. } => {
                    let (text, images) = self.seen(text, images, &mut surplus);
                    heard.0.push(Piece { speaker, text, images });
                }
                other => heard.0.push(Piece::plain(other.text())),
            }
        }
        turns.extend(heard.take());
        turns
    }

    /// Those that are sent.
    pub(super) fn images(&self) -> impl Iterator<Item = &'a Image> {
        self.fit_images().skip(self.surplus_images())
    }

    /// Those that the model would take, were there no limit to their number.
    fn fit_images(&self) -> impl Iterator<Item = &'a Image> {
        let all = self.request.messages().flat_map(|message| match message {
            ModelMessage::User { images, .. } | ModelMessage::Tool { images, .. } => images,
            _ => &[],
        });
        all.filter(|image| self.takes(image))
    }

    /// How many of the earliest of those are left out.
    fn surplus_images(&self) -> usize {
        let limit = self.adjustments.max_images;
        limit.map_or(0, |limit| self.fit_images().count().saturating_sub(limit))
    }

    fn takes(&self, image: &Image) -> bool {
        self.has(Feature::Images)
            && !self.adjustments.hides_images
            && self.adjustments.max_image_bytes.is_none_or(|limit| image.base64().len() <= limit)
    }

    /// A model is told of images that it does not get, lest it make up what they show.
    fn seen(
        &self,
        text: &'a str,
        images: &'a [Image],
        surplus: &mut usize,
    ) -> (Cow<'a, str>, Vec<&'a Image>) {
        let mut sent: Vec<_> = images.iter().filter(|image| self.takes(image)).collect();
        *surplus -= sent.drain(..sent.len().min(*surplus)).count();
        let which = match sent.len() {
            count if count == images.len() => return (text.into(), sent),
            0 => "the images",
            _ => "some of the images",
        };
        (format!("{text}\n[You cannot see {which} that go with this.]").into(), sent)
    }
}

/// A model gets its own ids back, since its signatures may name them and its template may read
/// them. The run's id stands in for one that is missing, or that the model has given before.
fn call_ids<'a>(
    calls: &'a [ToolCall],
    kept: &'a Value,
    used: &mut HashSet<&'a str>,
) -> Vec<&'a str> {
    let ids = calls.iter().enumerate().map(|(index, call)| match kept["ids"][index].as_str() {
        Some(own) if !own.is_empty() && used.insert(own) => own,
        _ => call.id.as_str(),
    });
    ids.collect()
}

impl<'a> Piece<'a> {
    fn plain(text: &'a str) -> Self {
        Self { speaker: None, text: text.into(), images: Vec::new() }
    }
}

impl<'a> Heard<'a> {
    pub(crate) fn images(&self) -> impl Iterator<Item = &'a Image> {
        self.0.iter().flat_map(|piece| piece.images.iter().copied())
    }

    /// As a list of parts, with each text before its own images.
    pub(crate) fn parts(
        &self,
        text: impl Fn(String) -> Value,
        image: impl Fn(&Image) -> Value,
    ) -> Vec<Value> {
        let stretches = self.0.split_inclusive(|piece| !piece.images.is_empty());
        let parts = stretches.flat_map(|pieces| {
            let images = pieces.iter().flat_map(|piece| piece.images.iter().copied()).map(&image);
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
