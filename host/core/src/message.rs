//! What is said in a chat.

use std::{fmt, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{ModelReply, ToolOutput};

/// The source of the task. No member may take this name.
pub(crate) const USER: &str = "user";

/// The messages of a run, the task first. Cloning it copies nothing.
#[derive(Clone, Debug)]
pub struct Transcript {
    messages: Arc<Vec<Message>>,
    /// Chained over the messages, so that hashing a request does not read its history.
    digest: blake3::Hash,
}

impl Transcript {
    pub(crate) fn new(task: Content) -> Self {
        let mut transcript = Self { messages: Arc::default(), digest: blake3::hash(&[]) };
        transcript.push(Message {
            source: USER.into(),
            content: task,
            turn: 0,
            rounds: Vec::new(),
        });
        transcript
    }

    /// A turn's clones are gone by the time that it commits, so this appends in place.
    pub(crate) fn push(&mut self, message: Message) {
        let said = (&message.source, &message.content, &message.rounds);
        self.digest = digest(&(self.digest.as_bytes(), said));
        Arc::make_mut(&mut self.messages).push(message);
    }

    pub(crate) fn digest(&self) -> &[u8; 32] {
        self.digest.as_bytes()
    }
}

impl Deref for Transcript {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.messages
    }
}

/// The task, or what one member said in one turn.
#[derive(Clone, Debug)]
pub struct Message {
    pub(crate) source: Arc<str>,
    pub(crate) content: Content,
    pub(crate) turn: u32,
    /// The tool use behind the message, which only its speaker's model sees again.
    pub(crate) rounds: Vec<Round>,
}

impl Message {
    /// The speaker's name, or `user` for the task.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What was said.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The turn that it ended, counted from 1. The task is turn 0.
    pub fn turn(&self) -> u32 {
        self.turn
    }
}

/// A reply that called tools, with one output for each call. Neither is ever sent without the other.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Round {
    #[serde(serialize_with = "ModelReply::serialize_words")]
    pub(crate) reply: ModelReply,
    pub(crate) outputs: Vec<ToolOutput>,
}

/// The body of a message, a reply or a tool's result. Cloning it copies nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Content(Arc<str>);

impl Content {
    /// Its text.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// Whether it holds nothing but white space.
    pub fn is_blank(&self) -> bool {
        self.0.trim_start().is_empty()
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Content {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Hashes a value's JSON. Journals hold these hashes, so what is hashed must not change.
pub(crate) fn digest(value: &impl Serialize) -> blake3::Hash {
    blake3::hash(&serde_json::to_vec(value).expect("our types have string keys only"))
}
