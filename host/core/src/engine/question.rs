//! The step that asks a person.

use super::{
    Recorder,
    step::{Recorded, Step},
};
use crate::{
    journal::{History, Key, Record},
    role::TurnError,
    types::{Answer, Level, Question, QuestionKind},
};

/// Returns the recorded answer, or else asks whoever is there. With no answer, the run must wait.
pub(super) async fn ask_person(
    recorder: &Recorder,
    key: &Key,
    member: Option<&str>,
    kind: QuestionKind,
) -> Result<Answer, TurnError> {
    let question = Question { id: key.id(recorder.run_id()), source: member.map(Into::into), kind };
    recorder.step(key, AskPerson(question)).await
}

struct AskPerson(Question);

impl Step for AskPerson {
    type Output = Answer;

    fn describe(&self) -> String {
        format!("it asks for {}", self.0)
    }

    fn find(&self, history: &History, key: &Key) -> Recorded<Answer> {
        // A recorded answer counts only if the question is the same. A different question is asked
        // again.
        match history.question(key).filter(|(asked, _)| asked.is_same_as(&self.0)) {
            Some((_, Some(answer))) => Recorded::Done(answer.clone()),
            Some((_, None)) => Recorded::Unfinished,
            None => Recorded::Missing,
        }
    }

    async fn execute(
        self,
        recorder: &Recorder,
        key: &Key,
    ) -> Result<(Answer, Vec<Record>), TurnError> {
        if let Recorded::Missing = self.find(&recorder.history, key) {
            recorder.append(key, Record::Asked { question: self.0.clone() }).await?;
        }
        let Self(question) = self;
        match recorder.callbacks.ask(key, &question).await {
            Ok(Some(answer)) => {
                let answer = recorder.secrets.redact_answer(answer);
                let record = Record::Answered { id: question.id, answer: answer.clone() };
                return Ok((answer, vec![record]));
            }
            Ok(None) => {}
            Err(problem) => {
                let warning = format!("no answer was taken: {problem}");
                recorder.log(key, question.source.as_deref(), Level::Warn, &warning).await;
            }
        }
        recorder.callbacks.unanswered.lock().push(question);
        Err(TurnError::Waiting)
    }
}
