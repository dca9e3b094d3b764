//! A request to a model, from an agent or a selector.

use crate::{Content, Image};

/// The instructions and messages to send to a model. Messages are sent in the order they were added.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Request {
    pub(crate) items: Vec<RequestItem>,
}

/// One call of a builder method, which is repeated on the host's request when it is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RequestItem {
    Instructions(String),
    Transcript,
    User(Content),
    Assistant(String),
    Tools,
}

impl Request {
    /// Creates an empty request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the system prompt.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        self.with(RequestItem::Instructions(instructions.into()))
    }

    /// Adds the chat so far. Call this at most once.
    ///
    /// An agent's own messages are sent as assistant messages.
    pub fn transcript(self) -> Self {
        self.with(RequestItem::Transcript)
    }

    /// Adds a user message.
    pub fn user(self, text: impl Into<String>) -> Self {
        self.user_with_images(text, [])
    }

    /// Adds a user message that has images.
    pub fn user_with_images(
        self,
        text: impl Into<String>,
        images: impl IntoIterator<Item = Image>,
    ) -> Self {
        self.with(RequestItem::User(Content::from(text).with_images(images)))
    }

    /// Adds an assistant message.
    pub fn assistant(self, text: impl Into<String>) -> Self {
        self.with(RequestItem::Assistant(text.into()))
    }

    /// Offers the agent's tools to the model. The host runs the model's tool calls until it
    /// replies with text. A selector has no tools.
    pub fn tools(self) -> Self {
        self.with(RequestItem::Tools)
    }

    fn with(mut self, item: RequestItem) -> Self {
        self.items.push(item);
        self
    }
}
