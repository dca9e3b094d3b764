//! What is sent to a model.

use std::{iter, sync::Arc};

use serde::Serialize;

use crate::{
    Content, Message, ToolCall, ToolSpec, Transcript,
    message::{Round, digest},
};

/// Put between two of the model's own messages and after a last one, which providers refuse or
/// take as a prefix to complete.
const CONTINUE: &str = "Continue.";
/// Stands for the model's own empty message, which providers refuse.
const SILENCE: &str = "(no reply)";
/// Stands for a message that a hook has emptied.
const REMOVED: &str = "(removed)";

/// A conversation for a model to continue. It refers to the transcript and never copies it.
#[derive(Clone, Debug, Default)]
pub struct ModelRequest {
    instructions: Content,
    items: Vec<Item>,
    offers_tools: bool,
    /// What hooks have made of the messages' texts, in order.
    rewritten: Option<Arc<[String]>>,
    pub(crate) tools: Arc<[ToolSpec]>,
    pub(crate) caller: Option<Arc<str>>,
    pub(crate) ordinal: usize,
}

#[derive(Clone, Debug)]
enum Item {
    Transcript(Transcript),
    User(Content),
    Assistant(Content),
    Round(Round),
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
    },
    /// Said by the model.
    #[non_exhaustive]
    Assistant {
        /// Blank only if there are calls.
        text: &'a str,
        /// Their results follow at once, in this order.
        calls: &'a [ToolCall],
    },
    /// The result of a call.
    #[non_exhaustive]
    Tool {
        /// The call.
        call: &'a ToolCall,
        /// Its result, or the reason for its failure.
        text: &'a str,
        /// Whether it failed.
        is_error: bool,
    },
}

impl<'a> ModelMessage<'a> {
    /// Its text, whoever said it.
    pub fn text(mut self) -> &'a str {
        self.text_mut()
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

    pub(crate) fn with_round(self, round: Round) -> Self {
        self.with(Item::Round(round))
    }

    fn with(mut self, item: Item) -> Self {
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

    /// The member that asks, or `None` for a selector.
    pub fn caller(&self) -> Option<&str> {
        self.caller.as_deref()
    }

    /// How many replies this caller has had in this run.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// The messages, in a shape that every provider accepts: none is blank, every call has its
    /// result, and the model's own never come first, last, or two in a row.
    pub fn messages(&self) -> impl Iterator<Item = ModelMessage<'_>> + Clone {
        let mut said = self.items.iter().flat_map(|item| self.expand(item)).peekable();
        let mut rewritten = self.rewritten.as_deref().unwrap_or_default().iter();
        let mut needs_prompt = true;
        iter::from_fn(move || {
            let is_prompt =
                |message: &ModelMessage| !matches!(message, ModelMessage::Assistant { .. });
            let mut message = if needs_prompt {
                said.next_if(is_prompt)
                    .unwrap_or(ModelMessage::User { speaker: None, text: CONTINUE })
            } else {
                said.next()?
            };
            needs_prompt = !is_prompt(&message);
            if let Some(text) = rewritten.next().filter(|text| *text != message.text()) {
                *message.text_mut() = if text.trim().is_empty() { REMOVED } else { text };
            }
            Some(message)
        })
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

    fn expand<'a>(&'a self, item: &'a Item) -> impl Iterator<Item = ModelMessage<'a>> + Clone {
        let (history, round, single): (&[Message], _, _) = match item {
            Item::Transcript(transcript) => (transcript, None, None),
            Item::Round(round) => (&[], Some(round), None),
            Item::User(content) => (&[], None, user(None, content)),
            Item::Assistant(content) => (&[], None, Some(assistant(content))),
        };
        let history = history.iter().flat_map(|message| {
            let (rounds, last) = if self.caller() == Some(message.source()) {
                (&message.rounds[..], Some(assistant(&message.content)))
            } else {
                (&[][..], user((message.turn > 0).then(|| message.source()), &message.content))
            };
            rounds.iter().flat_map(exchange).chain(last)
        });
        history.chain(round.into_iter().flat_map(exchange)).chain(single)
    }

    /// Tells this request from any other, at a cost that does not grow with the transcript.
    pub(crate) fn fingerprint(&self) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "snake_case")]
        enum Hashed<'a> {
            Transcript(&'a [u8; 32]),
            User(&'a Content),
            Assistant(&'a Content),
            Round(&'a Round),
        }
        let items = self.items.iter().map(|item| match item {
            Item::Transcript(transcript) => Hashed::Transcript(transcript.digest()),
            Item::User(content) => Hashed::User(content),
            Item::Assistant(content) => Hashed::Assistant(content),
            Item::Round(round) => Hashed::Round(round),
        });
        let tools =
            self.tools().iter().map(|tool| (tool.name(), tool.description(), tool.parameters()));
        let (items, tools): (Vec<_>, Vec<_>) = (items.collect(), tools.collect());
        digest(&(&self.instructions, items, tools)).to_hex()[..32].to_owned()
    }
}

fn user<'a>(speaker: Option<&'a str>, content: &'a Content) -> Option<ModelMessage<'a>> {
    (!content.is_blank()).then(|| ModelMessage::User { speaker, text: content.text() })
}

fn assistant(content: &Content) -> ModelMessage<'_> {
    let text = if content.is_blank() { SILENCE } else { content.text() };
    ModelMessage::Assistant { text, calls: &[] }
}

fn exchange(Round { reply, outputs }: &Round) -> impl Iterator<Item = ModelMessage<'_>> + Clone {
    let results = iter::zip(&reply.calls, outputs).map(|(call, output)| ModelMessage::Tool {
        call,
        text: output.content.text(),
        is_error: output.is_error,
    });
    iter::once(ModelMessage::Assistant { text: reply.content.text(), calls: &reply.calls })
        .chain(results)
}
