//! What is said in a chat.

use std::{
    iter,
    ops::Deref,
    sync::{Arc, LazyLock},
};

use serde::Serialize;
use serde_json::Value;

use crate::{Content, ModelReply, ToolOutput, journal::Ending};

/// The source of the task. No member may take this name.
pub(crate) const USER: &str = "user";

/// The last line of a message whose model reached its output limit.
pub(crate) const CUT_OFF: &str = "[Cut off at the model's output limit.]";

/// The teams around a chat, by the names that each has in the one around it, outermost first.
pub(crate) type Within = Arc<[String]>;

/// The messages of a chat, a task first. Cloning it copies nothing.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    messages: Arc<Vec<Message>>,
    /// Chained over the messages, so that hashing a request does not read its history.
    digest: [u8; 32],
    /// Where the latest task is. A conversation has one for each of its runs.
    task: usize,
    /// How many messages came before these and were not read, because no model of the team sees them.
    skipped: usize,
}

impl Transcript {
    /// The task that the team is working on. That of an empty transcript is empty.
    pub fn task(&self) -> &Content {
        static NONE: LazyLock<Content> = LazyLock::new(Content::default);
        self.messages.get(self.task).map_or(&NONE, |task| &task.content)
    }

    /// An empty one that goes on after this many messages.
    pub(crate) fn skipping(skipped: usize) -> Self {
        Self { skipped, ..Self::default() }
    }

    pub(crate) fn skipped(&self) -> usize {
        self.skipped
    }

    /// Leaves the digest as it was, so no request may be made of it afterwards.
    pub(crate) fn truncate(&mut self, length: usize) {
        Arc::make_mut(&mut self.messages).truncate(length);
    }

    pub(crate) fn task_index(&self) -> usize {
        self.task
    }

    pub(crate) fn push_task(&mut self, task: Content) {
        self.task = self.len();
        self.push(Message::new(USER.into(), Within::default(), 0, task));
    }

    /// A turn's clones are gone by the time that it commits, so this appends in place.
    pub(crate) fn push(&mut self, message: Message) {
        self.digest = digest(&(self.digest, as_heard(&message))).into();
        Arc::make_mut(&mut self.messages).push(message);
    }

    pub(crate) fn digest(&self) -> &[u8; 32] {
        &self.digest
    }

    /// The others' messages that a member had not seen when it last spoke.
    pub(crate) fn news_for(&self, member: &str, within: &Within) -> impl Iterator<Item = &Message> {
        let own = self.iter().rposition(|message| message.is_by(member, within));
        let (before, after) = own.map_or((&[][..], &self[..]), |own| {
            (&self[own.saturating_sub(self[own].unseen)..own], &self[own + 1..])
        });
        before.iter().chain(after)
    }
}

impl Deref for Transcript {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.messages
    }
}

/// A task, or what one member said in one turn.
#[derive(Clone, Debug)]
pub struct Message {
    pub(crate) source: Arc<str>,
    pub(crate) within: Within,
    pub(crate) content: Content,
    pub(crate) turn: u32,
    /// The tool use behind the message, which only its speaker's model sees again.
    pub(crate) rounds: Arc<[Round]>,
    pub(crate) ending: Ending,
    /// The reasoning behind it, if it is a model's reply word for word.
    pub(crate) opaque: Option<Arc<Value>>,
    /// Whether it is a model's reply in which there is nothing.
    pub(crate) is_empty_reply: bool,
    /// What the receiver of a handoff is told of that tool use.
    pub(crate) findings: Content,
    /// How many of the messages just before it were said beside it.
    pub(crate) unseen: usize,
}

impl Message {
    pub(crate) fn new(source: Arc<str>, within: Within, turn: u32, content: Content) -> Self {
        Self {
            source,
            within,
            content,
            turn,
            rounds: Arc::default(),
            ending: Ending::Words,
            opaque: None,
            is_empty_reply: false,
            findings: Content::default(),
            unseen: 0,
        }
    }

    /// The same message, as the end of this tool use, and as this reply if it is one.
    pub(crate) fn after(
        self,
        rounds: Arc<[Round]>,
        ending: Ending,
        reply: Option<&ModelReply>,
    ) -> Self {
        let findings = match &ending {
            Ending::Handoff { tool, .. } => findings(&rounds, tool, &self.content).into(),
            Ending::Words | Ending::Results => Content::default(),
        };
        let opaque = reply.and_then(|reply| reply.opaque.clone()).map(Arc::new);
        let is_empty_reply = reply.is_some_and(ModelReply::is_empty);
        Self { rounds, ending, opaque, is_empty_reply, findings, ..self }
    }

    /// The speaker's name, or `user` for a task.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What was said.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The turn that it ended, counted from 1 in its own team and run. A task is turn 0.
    pub fn turn(&self) -> u32 {
        self.turn
    }

    /// Whom its speaker handed the chat to.
    pub fn handoff(&self) -> Option<&str> {
        self.ending.handoff()
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.content.text().ends_with(CUT_OFF)
    }

    /// Two inner teams may each have a member of one name.
    pub(crate) fn is_by(&self, member: &str, within: &Within) -> bool {
        *self.source == *member && self.within == *within
    }
}

/// Only what can reach a model, since this is what is hashed.
pub(crate) fn as_heard(message: &Message) -> impl Serialize {
    (&message.source, &message.content, &message.rounds, &message.ending)
}

/// The remarks and the successful calls of some rounds, but for the handoff itself.
pub(crate) fn findings(rounds: &[Round], handoff: &str, message: &Content) -> String {
    let lines = rounds.iter().flat_map(|Round { reply, outputs }| {
        let remark = Some(&reply.content).filter(|remark| !remark.is_blank() && *remark != message);
        let found = iter::zip(&reply.calls, outputs)
            .filter(|(call, output)| call.name != handoff && !output.is_error)
            .map(|(call, output)| {
                format!("[{}({}) gave: {}]", call.name, call.arguments, output.content)
            });
        remark.map(ToString::to_string).into_iter().chain(found)
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A reply that called tools, with one output for each call. Neither is ever sent without the other.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Round {
    #[serde(serialize_with = "ModelReply::serialize_words")]
    pub(crate) reply: ModelReply,
    pub(crate) outputs: Vec<ToolOutput>,
}

/// Hashes a value's JSON. Journals hold these hashes, so what is hashed must not change.
pub(crate) fn digest(value: &impl Serialize) -> blake3::Hash {
    blake3::hash(&serde_json::to_vec(value).expect("our types have string keys only"))
}

/// The same, as few enough letters to store with every call.
pub(crate) fn short_digest(value: &impl Serialize) -> String {
    digest(value).to_hex()[..16].to_owned()
}
