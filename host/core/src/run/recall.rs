//! How a step that has been taken before is answered from the record.
//!
//! A resumed run takes its unfinished turn again, and a replay every turn. Both come here first at
//! each step. They differ in what follows if the record has nothing: a resumed run takes the step,
//! and a replay may not.

use super::{Recorder, recorder::Mode};
use crate::{
    Answer, Divergence, Level, Question, Topic, TurnError,
    journal::{Entry, Key, Record, StoreError},
    model::RequestPart,
};

impl Recorder {
    pub(crate) fn is_replay(&self) -> bool {
        matches!(*self.mode, Mode::Replay)
    }

    /// Whether Folkmoot has changed since the run began, and the team has not. A difference in
    /// wording is then ours, and the record stands.
    pub(super) fn is_only_upgraded(&self) -> bool {
        self.past.is_of_other_revision()
            && !self.past.header.provenance.is_edited_in(&self.team().0.provenance)
    }

    /// Whether a difference in this part of a request means that the run has left its record.
    pub(crate) fn compares(&self, part: RequestPart) -> bool {
        if !self.past.is_of_other_revision() {
            return true;
        }
        part != RequestPart::Tools && !self.is_only_upgraded()
    }

    /// A replay tells again what a resumed run has told already.
    pub(crate) async fn retell(&self, entries: Vec<&Entry>) -> Result<(), StoreError> {
        if !self.is_replay() {
            return Ok(());
        }
        self.record_all(entries.into_iter().cloned().collect()).await
    }

    /// Called before a step that the record lacks, such as "asks its model".
    pub(crate) fn may_take(
        &self,
        step: &Key,
        action: impl FnOnce() -> String,
    ) -> Result<(), TurnError> {
        if !self.is_replay() {
            return Ok(());
        }
        let how = format!("{}, which the recorded run did not", action());
        Err(TurnError::Diverged(Divergence { step: step.clone(), how, is_unrecorded: true }))
    }

    /// Called before a step that the record has otherwise.
    pub(crate) fn may_differ(&self, step: &Key, how: String) -> Result<(), TurnError> {
        if let Mode::Live { accepts_changes: true, .. } = *self.mode {
            return Ok(());
        }
        let had_two_teams =
            self.is_replay() && *self.past.provenance() != self.past.header.provenance;
        let how = if had_two_teams {
            format!("{how}; the run went on with a changed team, and a replay has only one")
        } else if self.past.is_of_other_revision() {
            format!("{how}; another release began the run, so its own prompts may differ too")
        } else {
            how
        };
        Err(TurnError::Diverged(Divergence { step: step.clone(), how, is_unrecorded: false }))
    }

    /// A person's answer, from the record or from whoever is there.
    pub(crate) async fn consult(
        &self,
        key: &Key,
        source: Option<&str>,
        topic: Topic,
    ) -> Result<Answer, TurnError> {
        let question = Question { id: key.id(self.run()), source: source.map(Into::into), topic };
        // An answer holds only for the very question that it was given to.
        match self.past.question(key).filter(|(asked, _)| asked.is_same_as(&question)) {
            Some((_, given)) => {
                self.retell(self.past.at(key).collect()).await?;
                if let Some(answer) = given {
                    return Ok(answer.clone());
                }
                self.may_take(key, || format!("it goes on with {question}"))?;
            }
            None => {
                self.may_take(key, || format!("it asks for {question}"))?;
                self.record(key, Record::Asked { question: question.clone() }).await?;
            }
        }
        match self.audience.ask(&question).await {
            Ok(Some(answer)) => {
                let answer = self.secrets().scrub_answer(answer);
                self.record(key, Record::Answered { id: question.id, answer: answer.clone() })
                    .await?;
                return Ok(answer);
            }
            Ok(None) => {}
            Err(fault) => {
                self.log(key, source, Level::Warn, &format!("no answer was taken: {fault}")).await
            }
        }
        self.audience.leave_open(question);
        Err(TurnError::Waiting)
    }
}
