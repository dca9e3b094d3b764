//! What is sent to a model.

use std::{iter, sync::Arc};

use serde_json::Value;

use super::{Item, Perspective};
use crate::types::{Content, Image, Pdf, Requester, ToolCall, ToolRound, ToolSpec, Transcript};

/// A user message to add after the model's own last message. Providers would otherwise refuse the
/// request, or take that message as a prefix to complete.
const CONTINUE: &str = "Continue.";
/// Stands for a message that a hook has emptied.
const REMOVED: &str = "(removed)";

/// A conversation for a model to continue. It refers to the transcript and never copies it.
///
/// ```
/// # use folkmoot_core::model::ModelRequest;
/// let request = ModelRequest::new().with_instructions("Answer in one word.").with_user("2 + 2?");
/// assert_eq!(request.messages().count(), 1);
/// ```
#[derive(Clone, Debug, Default)]
pub struct ModelRequest {
    pub(super) instructions: Content,
    pub(crate) items: Vec<Item>,
    offers_tools: bool,
    pub(crate) forbids_calls: bool,
    /// Whether its reply will be the last message of the run.
    pub(crate) is_last: bool,
    pub(crate) output_schema: Option<Arc<Value>>,
    /// The messages' texts as hooks have rewritten them, in order.
    rewritten: Option<Arc<[String]>>,
    pub(crate) tools: Arc<[ToolSpec]>,
    pub(crate) perspective: Perspective,
    pub(crate) ordinal: usize,
    pub(crate) adjustments: Option<Value>,
}

/// One message of a [`ModelRequest`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ModelMessage<'a> {
    /// Said to the model.
    #[non_exhaustive]
    User {
        /// The other member who said it. The name belongs in the text, not in a field of its own.
        speaker: Option<&'a str>,
        /// Never blank.
        text: &'a str,
        /// The message's images.
        images: &'a [Image],
        /// The message's PDFs.
        pdfs: &'a [Pdf],
    },
    /// Said by the model.
    #[non_exhaustive]
    Assistant {
        /// Blank only if there are calls.
        text: &'a str,
        /// Their results follow at once, in this order.
        calls: &'a [ToolCall],
        /// That reply's [`opaque`](crate::types::ModelReply::opaque), unless its text was changed.
        opaque: Option<&'a Value>,
    },
    /// The result of a call.
    #[non_exhaustive]
    Tool {
        /// The call.
        call: &'a ToolCall,
        /// Its result, or the reason for its failure.
        text: &'a str,
        /// The result's images.
        images: &'a [Image],
        /// Whether it failed.
        is_error: bool,
    },
}

impl<'a> ModelMessage<'a> {
    /// Its text, whoever said it.
    pub fn text(mut self) -> &'a str {
        self.text_mut()
    }

    pub(crate) fn size(self) -> usize {
        let rest = match self {
            Self::Assistant { calls, .. } => {
                calls.iter().map(|call| call.arguments.to_string().len()).sum()
            }
            Self::User { images, pdfs, .. } => {
                images.len() * Image::TEXT_EQUIVALENT + pdfs.len() * Pdf::TEXT_EQUIVALENT
            }
            Self::Tool { images, .. } => images.len() * Image::TEXT_EQUIVALENT,
        };
        self.text().len() + rest
    }

    fn rewrite(&mut self, text: &'a str) {
        if text == self.text() {
            return;
        }
        *self.text_mut() = if text.trim().is_empty() { REMOVED } else { text };
        // The reasoning may hold what a hook has just taken out.
        if let Self::Assistant { opaque, .. } = self {
            *opaque = None;
        }
    }

    fn text_mut(&mut self) -> &mut &'a str {
        let (Self::User { text, .. } | Self::Assistant { text, .. } | Self::Tool { text, .. }) =
            self;
        text
    }
}

impl ModelRequest {
    /// An empty request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the system prompt.
    #[must_use]
    pub fn with_instructions(mut self, instructions: impl Into<Content>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Adds the chat so far. The caller's own messages appear as the model's.
    #[must_use]
    pub fn with_transcript(self, transcript: &Transcript) -> Self {
        self.with(Item::Transcript(transcript.clone()))
    }

    /// Adds a message to the model.
    #[must_use]
    pub fn with_user(self, content: impl Into<Content>) -> Self {
        self.with(Item::User(content.into()))
    }

    /// Adds a message from the model.
    #[must_use]
    pub fn with_assistant(self, content: impl Into<Content>) -> Self {
        self.with(Item::Assistant(content.into()))
    }

    /// Offers the calling member's tools.
    #[must_use]
    pub fn with_tools(mut self) -> Self {
        self.offers_tools = true;
        self
    }

    pub(crate) fn with_round(self, round: ToolRound) -> Self {
        self.with(Item::Round(round))
    }

    pub(crate) fn with(mut self, item: Item) -> Self {
        self.items.push(item);
        self
    }

    /// The system prompt, unless it is blank.
    pub fn instructions(&self) -> Option<&str> {
        (!self.instructions.is_blank()).then(|| self.instructions.text())
    }

    /// The tools on offer.
    pub fn tools(&self) -> &[ToolSpec] {
        if self.offers_tools { &self.tools } else { &[] }
    }

    /// Whether the model must answer in text. The tools are still listed, since earlier messages call them.
    pub fn forbids_calls(&self) -> bool {
        self.forbids_calls
    }

    /// The JSON Schema that the answer must pass. The instructions hold it too, and the run checks
    /// the answer, so a model may ignore this.
    pub fn output_schema(&self) -> Option<&Value> {
        self.output_schema.as_deref()
    }

    /// The member or the selector that asks.
    pub fn requester(&self) -> &Requester {
        &self.perspective.requester
    }

    /// How many replies this requester has had in this run.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// What this model last gave [`ModelProgress::adjust`](super::ModelProgress::adjust) in this run.
    pub fn adjustments(&self) -> Option<&Value> {
        self.adjustments.as_ref()
    }

    /// The messages, in a shape that every provider accepts: none is blank, every call has its
    /// result, and the model's own never come first, last, or two in a row.
    pub fn messages(&self) -> impl Iterator<Item = ModelMessage<'_>> + Clone {
        let mut messages = Vec::new();
        for item in &self.items {
            item.push_messages(&self.perspective, &mut messages);
        }
        let mut messages = messages.into_iter().peekable();
        let mut rewritten = self.rewritten.as_deref().unwrap_or_default().iter();
        let is_prompt = |message: &ModelMessage| !matches!(message, ModelMessage::Assistant { .. });
        let mut needs_prompt = true;
        iter::from_fn(move || {
            let mut message = if needs_prompt {
                let filler =
                    ModelMessage::User { speaker: None, text: CONTINUE, images: &[], pdfs: &[] };
                messages.next_if(is_prompt).unwrap_or(filler)
            } else {
                messages.next()?
            };
            needs_prompt = !is_prompt(&message);
            if let Some(text) = rewritten.next() {
                message.rewrite(text);
            }
            Some(message)
        })
    }

    pub(crate) fn has_pdfs(&self) -> bool {
        self.messages().any(|message| matches!(message, ModelMessage::User { pdfs: [_, ..], .. }))
    }

    /// The instructions, then the text of each message.
    pub(crate) fn texts(&self) -> Vec<String> {
        iter::once(self.instructions.text())
            .chain(self.messages().map(ModelMessage::text))
            .map(Into::into)
            .collect()
    }

    /// The same request with other [`texts`](Self::texts).
    pub(crate) fn with_texts(&self, mut texts: Vec<String>) -> Self {
        Self { instructions: texts.remove(0).into(), rewritten: Some(texts.into()), ..self.clone() }
    }

    /// In bytes, for an estimate of its tokens.
    pub(crate) fn size(&self) -> usize {
        let tools = self
            .tools()
            .iter()
            .map(|tool| tool.description().len() + tool.parameters().to_string().len());
        self.messages().map(ModelMessage::size).chain(tools).sum::<usize>()
            + self.instructions.text().len()
    }
}
