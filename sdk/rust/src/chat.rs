use std::rc::Rc;

use serde::{Serialize, de::DeserializeOwned};

use crate::Result;

/// The chat so far, and what this plugin keeps between its turns.
#[derive(Clone)]
pub struct Chat(pub(crate) Rc<dyn ChatHost>);

/// The real host, or a test's.
pub(crate) trait ChatHost {
    fn members(&self) -> Vec<Member>;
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
    /// What was said.
    pub text: String,
    /// The turn that it ended, counted from 1. The task is turn 0.
    pub turn: u32,
}

/// One of the team.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Its `description` in the team file.
    pub description: String,
}

impl Chat {
    /// The team, in order.
    pub fn members(&self) -> Vec<Member> {
        self.0.members()
    }

    /// The messages, the task first. Each is fetched when it is reached, from either end.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = Message> + ExactSizeIterator {
        (0..self.0.message_count())
            .map(|index| self.0.message(index).expect("the index is below the count"))
    }

    /// The latest message, which at first is the task.
    pub fn last(&self) -> Message {
        self.messages().next_back().expect("there is always a task")
    }

    /// A value that this agent or selector kept earlier in the run.
    ///
    /// # Errors
    ///
    /// If the value is of another type.
    pub fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.0.state(key).map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// Keeps a value for later turns of this run. `None` forgets it.
    ///
    /// # Errors
    ///
    /// If the value has no JSON form.
    pub fn set_state(&self, key: &str, value: impl Serialize) -> Result<()> {
        self.0.set_state(key, &serde_json::to_string(&value)?);
        Ok(())
    }
}
