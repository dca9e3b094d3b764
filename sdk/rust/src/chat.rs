//! The chat, as an agent, a selector or a hook sees it.

use std::{fmt, rc::Rc};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Image, Result};

/// The chat so far, and the state that this plugin keeps between its turns.
#[derive(Clone)]
pub struct Chat {
    pub(crate) host: Rc<dyn ChatHost>,
}

/// What a [`Chat`] needs from the host. The real host and the test kit each implement it.
pub(crate) trait ChatHost {
    fn members(&self) -> Vec<Member>;
    fn user(&self) -> Option<String>;
    fn session(&self) -> Option<String>;
    fn message_count(&self) -> u32;
    fn message(&self, index: u32) -> Option<Message>;
    fn state(&self, key: &str) -> Option<String>;
    fn set_state(&self, key: &str, json: &str);
}

/// The task, or what one member said in one turn.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The speaker's name, or `user` for the task.
    pub source: String,
    /// The text of the message.
    pub text: String,
    /// The images in the message.
    pub images: Vec<Image>,
    /// The turn that produced the message, counted from 1. The task is turn 0.
    pub turn: u32,
}

/// A member of the team.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// The member's name.
    pub name: String,
    /// The member's `description` in the team file.
    pub description: String,
}

impl Chat {
    /// The members of the team, in order.
    pub fn members(&self) -> Vec<Member> {
        self.host.members()
    }

    /// Whom the run is for. No model can change this.
    pub fn user(&self) -> Option<String> {
        self.host.user()
    }

    /// The id of the run's conversation.
    pub fn session(&self) -> Option<String> {
        self.host.session()
    }

    /// The messages, starting with the task.
    ///
    /// Each is fetched from the host only when it is reached, so reading from the end is cheap.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = Message> + ExactSizeIterator {
        (0..self.host.message_count())
            .map(|index| self.host.message(index).expect("the index is below the count"))
    }

    /// The latest message. Before the first turn, that is the task.
    pub fn last(&self) -> Message {
        self.messages().next_back().expect("there is always a task")
    }

    /// Returns a value that this agent or selector stored earlier in the run.
    ///
    /// # Errors
    ///
    /// If the stored value is not a `T`.
    pub fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.host.state(key) {
            Some(json) => Ok(Some(serde_json::from_str(&json)?)),
            None => Ok(None),
        }
    }

    /// Stores a value for later turns of this run. `None` removes the key.
    ///
    /// # Errors
    ///
    /// If the value cannot be written as JSON.
    pub fn set_state(&self, key: &str, value: impl Serialize) -> Result<()> {
        self.host.set_state(key, &serde_json::to_string(&value)?);
        Ok(())
    }
}

impl fmt::Debug for Chat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Chat")
            .field("members", &self.members())
            .field("message_count", &self.host.message_count())
            .finish_non_exhaustive()
    }
}
