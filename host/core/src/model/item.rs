//! The pieces that a request is made of, and the messages that each becomes.

use std::iter;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::ModelMessage;
use crate::types::{
    Content, Message, ModelReply, Requester, TeamPath, ToolRound, Transcript, USER,
};

/// Replaces the model's own empty message, which providers refuse.
const NO_REPLY: &str = "(no reply)";
/// The text of a message that has only images.
const ONLY_IMAGES: &str = "(an image)";
const ONLY_PDFS: &str = "(a PDF)";

/// A piece of a request. Its JSON is hashed, so its serialized names must never change.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Item {
    #[serde(serialize_with = "serialize_digest")]
    Transcript(Transcript),
    /// One message of a transcript.
    #[serde(rename = "heard", serialize_with = "serialize_hashed_parts")]
    Message(Message),
    /// The task, taken out of a transcript. It is never cut.
    Task(Content),
    User(Content),
    Assistant(Content),
    Round(ToolRound),
}

/// Whose model a request is for. That member's messages appear as the model's own.
#[derive(Clone, Debug)]
pub(crate) struct Perspective {
    pub(crate) requester: Requester,
    pub(crate) within: TeamPath,
}

impl Default for Perspective {
    fn default() -> Self {
        let requester = Requester::Selector(Requester::MODEL_SELECTOR.into());
        Self { requester, within: TeamPath::default() }
    }
}

impl Perspective {
    pub(super) fn is_own(&self, message: &Message) -> bool {
        self.requester.member().is_some_and(|member| message.is_by(member, &self.within))
    }

    fn push_message<'a>(&self, message: &'a Message, messages: &mut Vec<ModelMessage<'a>>) {
        if self.is_own(message) {
            for round in message.rounds.iter() {
                push_round(round, messages);
            }
            if let Some(text) = own_text(message) {
                messages.push(assistant(text, message.opaque.as_deref()));
            }
            return;
        }
        let speaker = Some(message.source()).filter(|source| *source != USER);
        if message.handoff().is_some_and(|to| Some(to) == self.requester.member()) {
            push_user(speaker, &message.tool_summary, messages);
        }
        push_user(speaker, &message.content, messages);
    }
}

impl Item {
    /// Appends the messages that it becomes. Each request does this for the whole chat, where nested
    /// iterators would take several times longer.
    pub(super) fn push_messages<'a>(
        &'a self,
        perspective: &Perspective,
        messages: &mut Vec<ModelMessage<'a>>,
    ) {
        match self {
            Self::Transcript(transcript) => {
                messages.reserve(transcript.len());
                for message in transcript.iter() {
                    perspective.push_message(message, messages);
                }
            }
            Self::Message(message) => perspective.push_message(message, messages),
            Self::Round(round) => push_round(round, messages),
            Self::Task(content) | Self::User(content) => push_user(None, content, messages),
            Self::Assistant(content) => messages.push(assistant(content, None)),
        }
    }

    /// Splits the model's own message into an item for each of its rounds, and one for its text.
    pub(super) fn split_own(message: &Message) -> impl DoubleEndedIterator<Item = Self> {
        let text = own_text(message).cloned().map(Self::Assistant);
        message.rounds.iter().cloned().map(Self::Round).chain(text)
    }

    /// In bytes.
    pub(super) fn size(&self, perspective: &Perspective) -> usize {
        let mut messages = Vec::new();
        self.push_messages(perspective, &mut messages);
        messages.into_iter().map(ModelMessage::size).sum()
    }

    /// A copy with no text longer than about `limit` bytes.
    pub(super) fn cut(&self, limit: usize) -> Self {
        match self {
            Self::Transcript(_) | Self::Task(_) => self.clone(),
            Self::User(content) => Self::User(content.fitted_to(limit)),
            Self::Assistant(content) => Self::Assistant(content.fitted_to(limit)),
            Self::Round(round) => Self::Round(cut_round(round, limit)),
            Self::Message(message) => {
                let is_cut = message.content.text().len() > limit;
                Self::Message(Message {
                    content: message.content.fitted_to(limit),
                    tool_summary: message.tool_summary.fitted_to(limit),
                    rounds: message.rounds.iter().map(|round| cut_round(round, limit)).collect(),
                    opaque: if is_cut { None } else { message.opaque.clone() },
                    ..message.clone()
                })
            }
        }
    }
}

fn cut_round(round: &ToolRound, limit: usize) -> ToolRound {
    let mut round = round.clone();
    for output in &mut round.outputs {
        output.content = output.content.fitted_to(limit);
    }
    round
}

/// `None` if the message only repeats its last round, which its speaker's model sees anyway.
fn own_text(message: &Message) -> Option<&Content> {
    (message.ending.is_text() || message.rounds.is_empty()).then_some(&message.content)
}

/// Appends nothing if the content is empty.
fn push_user<'a>(
    speaker: Option<&'a str>,
    content: &'a Content,
    messages: &mut Vec<ModelMessage<'a>>,
) {
    let images = content.images();
    let pdfs = content.pdfs();
    let text = if !content.is_blank() {
        content.text()
    } else if !images.is_empty() {
        ONLY_IMAGES
    } else if !pdfs.is_empty() {
        ONLY_PDFS
    } else {
        return;
    };
    messages.push(ModelMessage::User { speaker, text, images, pdfs });
}

fn assistant<'a>(content: &'a Content, opaque: Option<&'a Value>) -> ModelMessage<'a> {
    let text = if content.is_blank() { NO_REPLY } else { content.text() };
    ModelMessage::Assistant { text, calls: &[], opaque }
}

fn push_round<'a>(round: &'a ToolRound, messages: &mut Vec<ModelMessage<'a>>) {
    let ToolRound { reply, outputs } = round;
    messages.push(reply.into());
    messages.extend(iter::zip(&reply.calls, outputs).map(|(call, output)| ModelMessage::Tool {
        call,
        text: output.content.text(),
        images: output.content.images(),
        is_error: output.is_error,
    }));
}

impl<'a> From<&'a ModelReply> for ModelMessage<'a> {
    fn from(reply: &'a ModelReply) -> Self {
        Self::Assistant {
            text: reply.content.text(),
            calls: &reply.calls,
            opaque: reply.opaque.as_ref(),
        }
    }
}

fn serialize_hashed_parts<S: Serializer>(message: &Message, to: S) -> Result<S::Ok, S::Error> {
    message.hashed_parts().serialize(to)
}

fn serialize_digest<S: Serializer>(transcript: &Transcript, to: S) -> Result<S::Ok, S::Error> {
    transcript.digest().serialize(to)
}
