//! How much of the chat a model sees.

mod frame;
mod summary;
#[cfg(test)]
mod tests;
mod units;

use std::{fmt, sync::Arc};

pub(crate) use frame::Frame;

use crate::{Mistake, Model, Place, Transcript, state::State};
use summary::Summary;

const BYTES_PER_TOKEN: usize = 4;

/// Narrows the chat for one member's model, or a selector's. Its settings combine.
///
/// The instructions, the task and the turn under way are always seen. A message and the tool use
/// behind it are kept or dropped together.
#[derive(Clone, Default)]
#[must_use]
pub struct View {
    first: usize,
    last: Option<usize>,
    tokens: Option<u64>,
    /// `Some(None)` is the reader's own model.
    summary: Option<Option<Arc<dyn Model>>>,
    from: Option<Vec<Heard>>,
    as_autogen: bool,
}

/// The messages of one speaker that a [`View`] lets through.
#[derive(Clone, Debug)]
#[must_use]
pub struct Heard {
    source: String,
    first: Option<usize>,
    last: Option<usize>,
}

impl Heard {
    /// All of them.
    pub fn all(source: impl Into<String>) -> Self {
        Self { source: source.into(), first: None, last: None }
    }

    /// Only this many first ones between each two of the reader's own turns.
    pub fn first(self, count: usize) -> Self {
        Self { first: Some(count), ..self }
    }

    /// Only this many last ones between each two of the reader's own turns.
    pub fn last(self, count: usize) -> Self {
        Self { last: Some(count), ..self }
    }
}

impl View {
    /// The whole chat.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the last `count` messages.
    pub fn last(self, count: usize) -> Self {
        Self { last: Some(count), ..self }
    }

    /// Keeps the first `count` messages as well.
    pub fn first(self, count: usize) -> Self {
        Self { first: count, ..self }
    }

    /// Keeps as many of the latest as leave the request within this many tokens, at four bytes each.
    pub fn tokens(self, count: u64) -> Self {
        Self { tokens: Some(count), ..self }
    }

    /// Has the reader's own model summarise what is left out.
    pub fn summary(self) -> Self {
        Self { summary: Some(None), ..self }
    }

    /// Has this model summarise what is left out.
    pub fn summary_by(self, model: impl Model + 'static) -> Self {
        Self { summary: Some(Some(Arc::new(model))), ..self }
    }

    /// Keeps only the reader's own messages, and these.
    pub fn only_from(self, speakers: impl IntoIterator<Item = Heard>) -> Self {
        Self { from: Some(speakers.into_iter().collect()), ..self }
    }

    /// Counts as AutoGen does: the task may be dropped, a round of tool calls counts as two
    /// messages, and nothing marks the gap.
    #[doc(hidden)]
    pub fn as_autogen(self, as_autogen: bool) -> Self {
        Self { as_autogen, ..self }
    }

    pub(crate) fn budget(&self) -> Option<u64> {
        self.tokens
    }

    pub(crate) fn model(&self) -> Option<&Arc<dyn Model>> {
        self.summary.as_ref()?.as_ref()
    }

    /// Whether it keeps only some of the latest messages.
    pub(crate) fn is_window(&self) -> bool {
        self.first == 0 && self.from.is_none() && (self.last.is_some() || self.tokens.is_some())
    }

    /// Whether a window needs no message from before these. `state` is that of its reader.
    pub(crate) fn sees_only(&self, latest: &Transcript, state: Option<&State>) -> bool {
        if self.summary.is_some() {
            return state.and_then(|state| Summary::kept(state, latest)).is_some();
        }
        // Every reader sees at least the words of each message. The newest is kept at any length.
        let in_words = latest.iter().rev().skip(1).filter(|message| message.ending.is_words());
        let size: usize = in_words.map(|message| message.content.text().trim().len()).sum();
        self.last.is_some_and(|last| latest.len() > last)
            || self.tokens.is_some_and(|tokens| size > bytes(tokens))
    }

    /// `speakers` are those whose messages the chat can hold.
    pub(crate) fn check(&self, place: &Place, speakers: Option<&[&str]>) -> Result<(), Mistake> {
        let refuse = |key, why| Err(Mistake::new(place.key(key), format!("`{key}` {why}")));
        let is_bounded = self.last.is_some() || self.tokens.is_some();
        let strangers =
            self.from.iter().flatten().enumerate().filter_map(|(index, Heard { source, .. })| {
                let known = speakers.filter(|known| !known.contains(&source.as_str()))?;
                Some(Mistake::unknown(
                    place.key("from").index(index),
                    "agent",
                    source,
                    known.iter().copied(),
                ))
            });
        match self {
            Self { last: Some(0), .. } => refuse("last", "must be at least 1"),
            Self { tokens: Some(0), .. } => refuse("tokens", "must be at least 1"),
            Self { first: 1.., .. } if !is_bounded => {
                refuse("first", "goes only beside `last` or `tokens`")
            }
            Self { summary: Some(_), .. } if !is_bounded => {
                refuse("summary", "goes only beside `last` or `tokens`")
            }
            _ => strangers.into_iter().next().map_or(Ok(()), Err),
        }
    }
}

impl fmt::Debug for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("View")
            .field("first", &self.first)
            .field("last", &self.last)
            .field("tokens", &self.tokens)
            .field("summary", &self.summary.is_some())
            .field("from", &self.from)
            .field("as_autogen", &self.as_autogen)
            .finish()
    }
}

/// An estimate, for when no provider has counted.
pub(crate) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

fn bytes(tokens: u64) -> usize {
    usize::try_from(tokens).unwrap_or(usize::MAX).saturating_mul(BYTES_PER_TOKEN)
}
