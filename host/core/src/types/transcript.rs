//! The messages of a chat.

use std::{
    ops::Deref,
    sync::{Arc, LazyLock},
};

use super::{Content, Message, TeamPath, USER, digest};

/// The messages of a chat, starting with a task. It dereferences to a slice, and is cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    messages: Arc<Vec<Message>>,
    /// Updated with each message, so that hashing a request does not read the whole chat.
    digest: [u8; 32],
    /// The index of the latest task. A session has one task for each of its runs.
    task: usize,
    /// How many earlier messages were not loaded, because no model of the team sees them.
    skipped: usize,
}

impl Transcript {
    /// The task that the team is working on. It is empty if the transcript is.
    pub fn task(&self) -> &Content {
        static EMPTY: LazyLock<Content> = LazyLock::new(Content::default);
        self.messages.get(self.task).map_or(&EMPTY, |task| &task.content)
    }

    /// An empty transcript that continues after this many messages.
    pub(crate) fn skipping(skipped: usize) -> Self {
        Self { skipped, ..Self::default() }
    }

    pub(crate) fn skipped(&self) -> usize {
        self.skipped
    }

    pub(crate) fn task_index(&self) -> usize {
        self.task
    }

    pub(crate) fn push_task(&mut self, task: Content) {
        self.task = self.len();
        self.push(Message::new(USER.into(), TeamPath::default(), 0, task));
    }

    /// This copies the list only if a clone is alive, and a turn drops its clones before it commits.
    pub(crate) fn push(&mut self, message: Message) {
        self.digest = digest(&(self.digest, message.hashed_parts())).into();
        Arc::make_mut(&mut self.messages).push(message);
    }

    /// Removes the messages from the index `start` on, except the user's. `start` is after the task.
    pub(crate) fn discard_from(&mut self, start: usize) {
        let mut kept = Self { task: self.task, ..Self::skipping(self.skipped) };
        let from_user = self[start..].iter().filter(|message| message.source() == USER);
        for message in self[..start].iter().chain(from_user) {
            kept.push(message.clone());
        }
        *self = kept;
    }

    pub(crate) fn digest(&self) -> &[u8; 32] {
        &self.digest
    }

    /// The others' messages that a member had not seen when it last spoke.
    pub(crate) fn unseen_by(&self, member: &str, within: &TeamPath) -> Vec<&Message> {
        let Some(own) = self.iter().rposition(|message| message.is_by(member, within)) else {
            return self.iter().collect();
        };
        let parallel = own.saturating_sub(self[own].parallel_before)..own;
        self[parallel].iter().chain(&self[own + 1..]).collect()
    }
}

impl Deref for Transcript {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.messages
    }
}
