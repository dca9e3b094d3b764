//! How much of the chat a model sees.

use std::{fmt, sync::Arc};

use super::{Model, Summary};
use crate::types::{ConfigPath, State, TeamError, Transcript};

const BYTES_PER_TOKEN: usize = 4;

/// Narrows the chat for one member's model, or a selector's. Its settings combine.
///
/// The instructions, the task and the turn under way are always seen. A message and the tool use
/// behind it are kept or dropped together.
///
/// ```
/// # use folkmoot_core::model::View;
/// // The last 20 messages, after a summary of the earlier ones.
/// let view = View::new().last(20).summary();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct View {
    pub(super) first: usize,
    pub(super) last: Option<usize>,
    pub(super) tokens: Option<u64>,
    pub(super) summarizer: Option<Summarizer>,
    pub(super) from: Option<Vec<SpeakerFilter>>,
    pub(super) as_autogen: bool,
}

/// The model that summarises what a view leaves out.
#[derive(Clone)]
pub(super) enum Summarizer {
    OwnModel,
    Other(Arc<dyn Model>),
}

/// The messages of one speaker that a [`View`] lets through.
#[derive(Clone, Debug)]
#[must_use]
pub struct SpeakerFilter {
    pub(super) source: String,
    pub(super) first: Option<usize>,
    pub(super) last: Option<usize>,
}

impl SpeakerFilter {
    /// All of this speaker's messages.
    pub fn all(source: impl Into<String>) -> Self {
        Self { source: source.into(), first: None, last: None }
    }

    /// Keeps only the first `count` between each two of the viewer's own turns.
    pub fn first(self, count: usize) -> Self {
        Self { first: Some(count), ..self }
    }

    /// Keeps only the last `count` between each two of the viewer's own turns.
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

    /// Keeps as many of the latest messages as fit in a request of this many tokens.
    ///
    /// A token is taken to be four bytes.
    pub fn tokens(self, count: u64) -> Self {
        Self { tokens: Some(count), ..self }
    }

    /// Has the viewer's own model summarise what is left out.
    pub fn summary(self) -> Self {
        Self { summarizer: Some(Summarizer::OwnModel), ..self }
    }

    /// Has this model summarise what is left out.
    pub fn summary_by(self, model: impl Model + 'static) -> Self {
        Self { summarizer: Some(Summarizer::Other(Arc::new(model))), ..self }
    }

    /// Keeps only the viewer's own messages, and those that these filters let through.
    pub fn only_from(self, speakers: impl IntoIterator<Item = SpeakerFilter>) -> Self {
        Self { from: Some(speakers.into_iter().collect()), ..self }
    }

    /// Counts as AutoGen does: the task may be dropped, a round of tool calls counts as two
    /// messages, and nothing marks the gap.
    pub fn as_autogen(self, as_autogen: bool) -> Self {
        Self { as_autogen, ..self }
    }

    pub(crate) fn token_limit(&self) -> Option<u64> {
        self.tokens
    }

    pub(crate) fn summarizes(&self) -> bool {
        self.summarizer.is_some()
    }

    /// The model that writes its summaries, unless that is the viewer's own.
    pub(crate) fn summary_model(&self) -> Option<&Arc<dyn Model>> {
        if let Some(Summarizer::Other(model)) = &self.summarizer { Some(model) } else { None }
    }

    /// Whether it keeps nothing but some of the latest messages.
    pub(crate) fn keeps_only_latest(&self) -> bool {
        self.first == 0 && self.from.is_none() && self.is_bounded()
    }

    /// Whether these latest messages are all that the view can show. `state` is its viewer's state.
    pub(crate) fn is_filled_by(&self, latest: &Transcript, state: Option<&State>) -> bool {
        if self.summarizes() {
            return state.and_then(|state| Summary::load(state, latest)).is_some();
        }
        // Only text that every viewer sees is counted. The newest message is kept at any length.
        let in_text = latest.iter().rev().skip(1).filter(|message| message.ending.is_text());
        let size: usize = in_text.map(|message| message.content.text().trim().len()).sum();
        self.last.is_some_and(|last| latest.len() > last)
            || self.tokens.is_some_and(|tokens| size > estimate_bytes(tokens))
    }

    /// `speakers` are those whose messages the chat can hold, if that is known.
    pub(crate) fn check(
        &self,
        path: &ConfigPath,
        speakers: Option<&[&str]>,
    ) -> Result<(), TeamError> {
        let refuse = |key, problem| Err(TeamError::of_key(path, key, problem));
        if self.last == Some(0) {
            return refuse("last", "must be at least 1");
        }
        if self.tokens == Some(0) {
            return refuse("tokens", "must be at least 1");
        }
        if self.first > 0 && !self.is_bounded() {
            return refuse("first", "goes only beside `last` or `tokens`");
        }
        if self.summarizes() && !self.is_bounded() {
            return refuse("summary", "goes only beside `last` or `tokens`");
        }
        let Some(speakers) = speakers else { return Ok(()) };
        for (index, filter) in self.from.iter().flatten().enumerate() {
            if !speakers.contains(&filter.source.as_str()) {
                let path = path.key("from").index(index);
                return Err(TeamError::unknown(path, "agent", &filter.source, speakers.to_vec()));
            }
        }
        Ok(())
    }

    fn is_bounded(&self) -> bool {
        self.last.is_some() || self.tokens.is_some()
    }
}

impl fmt::Debug for Summarizer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OwnModel => formatter.write_str("OwnModel"),
            Self::Other(model) => formatter.debug_tuple("Other").field(&model.name()).finish(),
        }
    }
}

/// Estimates tokens from a size in bytes, for when no provider has counted them.
pub(crate) fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

pub(super) fn estimate_bytes(tokens: u64) -> usize {
    usize::try_from(tokens).unwrap_or(usize::MAX).saturating_mul(BYTES_PER_TOKEN)
}
