//! Knows whether a run is doing anything besides waiting for answers.

use tokio::{sync::watch, task::yield_now};

use crate::journal::Key;

#[derive(Default)]
pub(crate) struct ActiveSteps(watch::Sender<Vec<ActiveStep>>);

#[derive(Clone, PartialEq)]
struct ActiveStep {
    key: Key,
    is_question: bool,
}

/// Keeps a step among the [`ActiveSteps`] until it is dropped.
pub(super) struct StepGuard<'a> {
    steps: &'a ActiveSteps,
    step: ActiveStep,
}

impl ActiveSteps {
    pub(super) fn begin(&self, key: &Key) -> StepGuard<'_> {
        self.add(ActiveStep { key: key.clone(), is_question: false })
    }

    /// Completes when every active step is a question or encloses one. `question` is the caller's key.
    pub(super) async fn until_only_questions(&self, question: &Key) {
        let _asking = self.add(ActiveStep { key: question.clone(), is_question: true });
        // This lets the parallel speakers and calls begin their steps.
        yield_now().await;
        let are_all_waiting = |steps: &Vec<ActiveStep>| {
            let questions = || steps.iter().filter(|step| step.is_question);
            steps.iter().all(|step| questions().any(|question| question.key.is_under(&step.key)))
        };
        _ = self.0.subscribe().wait_for(are_all_waiting).await;
    }

    fn add(&self, step: ActiveStep) -> StepGuard<'_> {
        self.0.send_modify(|steps| steps.push(step.clone()));
        StepGuard { steps: self, step }
    }
}

impl Drop for StepGuard<'_> {
    fn drop(&mut self) {
        self.steps.0.send_modify(|steps| {
            if let Some(index) = steps.iter().position(|step| *step == self.step) {
                steps.swap_remove(index);
            }
        });
    }
}
