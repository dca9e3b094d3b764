//! The embedding program's part in a run, besides reading its events.

use futures_util::FutureExt as _;
use parking_lot::Mutex;

use super::{
    Inbox,
    active_steps::{ActiveSteps, StepGuard},
};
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
    /// This is `Some` if the person is waited for only while other steps are under way.
    pub(crate) active_steps: Option<ActiveSteps>,
    pub(crate) inbox: Option<Inbox>,
    /// The questions that the person has left for later.
    pub(crate) unanswered: Mutex<Vec<Question>>,
}

impl RunCallbacks {
    /// Returns `None` if there is no person, or the person leaves the question for later. An error
    /// says why the answer is unusable.
    pub(crate) async fn ask(
        &self,
        key: &Key,
        question: &Question,
    ) -> Result<Option<Answer>, String> {
        let Some(steps) = &self.active_steps else { return self.wait_for_answer(question).await };
        tokio::select! {
            biased;
            answer = self.wait_for_answer(question) => answer,
            // This is boxed so that a turn that asks nothing does not pay for its size.
            () = steps.until_only_questions(key).boxed() => Ok(None),
        }
    }

    /// As [`ask`](Self::ask), but this waits even if the run has nothing else to do.
    pub(super) async fn wait_for_answer(
        &self,
        question: &Question,
    ) -> Result<Option<Answer>, String> {
        let Some(person) = &self.person else { return Ok(None) };
        let Some(answer) = catch_panic(person.answer(question)).await? else { return Ok(None) };
        question.check(&answer).map_err(|error| error.to_string())?;
        Ok(Some(answer))
    }

    /// Counts the run as busy at this key, until the result is dropped.
    pub(super) fn begin_step(&self, key: &Key) -> Option<StepGuard<'_>> {
        Some(self.active_steps.as_ref()?.begin(key))
    }
}
