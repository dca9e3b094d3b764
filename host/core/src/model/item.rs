//! The pieces that a request is made of, and the messages that each stands for.

use std::{iter, slice, sync::Arc};

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::ModelMessage;
use crate::{
    Content, Message, Transcript,
    message::{Round, USER, Within, as_heard},
};

/// Stands for the model's own empty message, which providers refuse.
const SILENCE: &str = "(no reply)";
/// Stands for the text of a message that has only images.
const WORDLESS: &str = "(an image)";

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Item {
    #[serde(serialize_with = "by_digest")]
    Transcript(Transcript),
    /// One message of a transcript.
    #[serde(serialize_with = "by_words")]
    Heard(Message),
    /// The task, taken out of a transcript. It is never cut.
    Task(Content),
    User(Content),
    Assistant(Content),
    Round(Round),
}

/// Whose model a request is for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reader {
    /// `None` is a selector.
    pub(crate) member: Option<Arc<str>>,
    pub(crate) within: Within,
}

impl Reader {
    pub(crate) fn said(&self, message: &Message) -> bool {
        self.member.as_ref().is_some_and(|member| message.is_by(member, &self.within))
    }

    fn hear<'a>(
        &self,
        message: &'a Message,
    ) -> impl Iterator<Item = ModelMessage<'a>> + Clone + use<'a> {
        let (rounds, findings, last) = if self.said(message) {
            (
                &message.rounds[..],
                None,
                own_words(message).map(|words| assistant(words, message.opaque.as_deref())),
            )
        } else {
            let speaker = Some(message.source()).filter(|source| *source != USER);
            let is_receiver = self.member.is_some() && message.handoff() == self.member.as_deref();
            (
                &[][..],
                user(speaker, &message.findings).filter(|_| is_receiver),
                user(speaker, &message.content),
            )
        };
        rounds.iter().flat_map(exchange).chain(findings).chain(last)
    }
}

impl Item {
    pub(super) fn messages<'a>(
        &'a self,
        reader: &'a Reader,
    ) -> impl Iterator<Item = ModelMessage<'a>> + Clone {
        let (history, round, single): (&[Message], _, _) = match self {
            Self::Transcript(transcript) => (transcript, None, None),
            Self::Heard(message) => (slice::from_ref(message), None, None),
            Self::Round(round) => (&[], Some(round), None),
            Self::Task(content) | Self::User(content) => (&[], None, user(None, content)),
            Self::Assistant(content) => (&[], None, Some(assistant(content, None))),
        };
        let history = history.iter().flat_map(|message| reader.hear(message));
        history.chain(round.into_iter().flat_map(exchange)).chain(single)
    }

    /// The reader's own message as its rounds and its words, each by itself.
    pub(crate) fn apart(message: &Message) -> impl DoubleEndedIterator<Item = Self> {
        let words = own_words(message).cloned().map(Self::Assistant);
        message.rounds.iter().cloned().map(Self::Round).chain(words)
    }

    /// In bytes.
    pub(crate) fn size(&self, reader: &Reader) -> usize {
        self.messages(reader).map(ModelMessage::size).sum()
    }

    /// The same, with no text longer than about `limit` bytes.
    pub(crate) fn cut(&self, limit: usize) -> Self {
        let round = |round: &Round| {
            let mut round = round.clone();
            round
                .outputs
                .iter_mut()
                .for_each(|output| output.content = output.content.squeezed(limit));
            round
        };
        match self {
            Self::Transcript(_) | Self::Task(_) => self.clone(),
            Self::User(content) => Self::User(content.squeezed(limit)),
            Self::Assistant(content) => Self::Assistant(content.squeezed(limit)),
            Self::Round(whole) => Self::Round(round(whole)),
            Self::Heard(message) => Self::Heard(Message {
                content: message.content.squeezed(limit),
                findings: message.findings.squeezed(limit),
                rounds: message.rounds.iter().map(round).collect(),
                opaque: message.opaque.clone().filter(|_| message.content.text().len() <= limit),
                ..message.clone()
            }),
        }
    }
}

/// A message that only repeats its last round is left out of its own speaker's history.
fn own_words(message: &Message) -> Option<&Content> {
    (message.ending.is_words() || message.rounds.is_empty()).then_some(&message.content)
}

fn user<'a>(speaker: Option<&'a str>, content: &'a Content) -> Option<ModelMessage<'a>> {
    let (text, images) =
        (if content.is_blank() { WORDLESS } else { content.text() }, content.images());
    (!content.is_blank() || !images.is_empty()).then_some(ModelMessage::User {
        speaker,
        text,
        images,
    })
}

fn assistant<'a>(content: &'a Content, opaque: Option<&'a Value>) -> ModelMessage<'a> {
    let text = if content.is_blank() { SILENCE } else { content.text() };
    ModelMessage::Assistant { text, calls: &[], opaque }
}

fn exchange(Round { reply, outputs }: &Round) -> impl Iterator<Item = ModelMessage<'_>> + Clone {
    let results = iter::zip(&reply.calls, outputs).map(|(call, output)| ModelMessage::Tool {
        call,
        text: output.content.text(),
        images: output.content.images(),
        is_error: output.is_error,
    });
    iter::once(reply.as_message()).chain(results)
}

fn by_words<S: serde::Serializer>(message: &Message, serializer: S) -> Result<S::Ok, S::Error> {
    as_heard(message).serialize(serializer)
}

fn by_digest<S: Serializer>(transcript: &Transcript, serializer: S) -> Result<S::Ok, S::Error> {
    transcript.digest().serialize(serializer)
}
