//! The answers that arrive for a run before it has stopped to wait for them.

use std::collections::HashMap;

use folkmoot_host::{Answer, Person, Question, async_trait};
use tokio::sync::watch;

use super::ActionResult;

/// The key is the question's id.
#[derive(Default)]
pub(super) struct Answers(watch::Sender<HashMap<String, Progress>>);

enum Progress {
    Given(Answer),
    Stored,
}

impl Answers {
    /// Leaves an answer for the run. The future completes when the run has stored it, or has ended.
    pub(super) fn give(
        &self,
        question: String,
        answer: Answer,
    ) -> impl Future<Output = ActionResult> + use<> {
        let is_first = self.0.send_if_modified(|answers| {
            let is_first = !answers.contains_key(&question);
            if is_first {
                answers.insert(question.clone(), Progress::Given(answer));
            }
            is_first
        });
        let mut answers = self.0.subscribe();
        async move {
            if !is_first {
                return ActionResult::Refused("the question has an answer already".into());
            }
            let stored = answers.wait_for(|all| matches!(all[&question], Progress::Stored)).await;
            if stored.is_ok() { ActionResult::Done } else { ActionResult::NotRunning }
        }
    }

    pub(super) fn mark_stored(&self, question: &str) {
        self.0.send_modify(|answers| _ = answers.insert(question.into(), Progress::Stored));
    }
}

#[async_trait]
impl Person for Answers {
    async fn answer(&self, question: &Question) -> Option<Answer> {
        let given = |answers: &HashMap<String, Progress>| match answers.get(&question.id) {
            Some(Progress::Given(answer)) => Some(answer.clone()),
            _ => None,
        };
        let mut answers = self.0.subscribe();
        given(&*answers.wait_for(|answers| given(answers).is_some()).await.ok()?)
    }
}
