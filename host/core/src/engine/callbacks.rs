//! The embedding program's part in a run, besides reading its events.

use parking_lot::Mutex;

use super::Inbox;
use crate::{
    journal::Key,
    role::{Person, catch_panic},
    types::{Answer, Question},
};

type Inspector = dyn Fn(Option<&str>, &str) + Send + Sync;

#[derive(Default)]
pub(crate) struct RunCallbacks {
    /// Receives the body of each request to a model.
    pub(crate) inspector: Option<Box<Inspector>>,
    /// In a replay, the one model call whose request the inspector wants.
    pub(crate) inspected: Option<Key>,
    pub(crate) person: Option<Box<dyn Person>>,
    pub(crate) inbox: Option<Inbox>,
    /// The questions that the person has left for later.
    pub(crate) unanswered: Mutex<Vec<Question>>,
}

impl RunCallbacks {
    /// Returns `None` if there is no person, or the person leaves the question for later. An error
    /// says why the answer is unusable.
    pub(crate) async fn ask(&self, question: &Question) -> Result<Option<Answer>, String> {
        let Some(person) = &self.person else { return Ok(None) };
        let Some(answer) = catch_panic(person.answer(question)).await? else { return Ok(None) };
        question.check(&answer).map_err(|error| error.to_string())?;
        Ok(Some(answer))
    }
}
