//! The step that asks a person.

use std::time::Duration;

use tokio::time::timeout;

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
    recorder.step(key, AskPerson { question, time_limit: None }).await
}

/// As [`ask_person`], for a run that cannot stop to wait. No answer within the limit is a denial.
pub(super) async fn ask_person_within(
    recorder: &Recorder,
    key: &Key,
    member: &str,
    kind: QuestionKind,
    time_limit: Duration,
) -> Result<Answer, TurnError> {
    let question = Question { id: key.id(recorder.run_id()), source: Some(member.into()), kind };
    recorder.step(key, AskPerson { question, time_limit: Some(time_limit) }).await
}

/// The reason in the denial that stands in for an answer which never came.
pub(super) const NO_ANSWER: &str = "Nobody answered.";

struct AskPerson {
    question: Question,
    /// If this is set, the run does not stop to wait.
    time_limit: Option<Duration>,
}

impl Step for AskPerson {
    type Output = Answer;

    fn describe(&self) -> String {
        format!("it asks for {}", self.question)
    }

    fn find(&self, history: &History, key: &Key) -> Recorded<Answer> {
        // A recorded answer counts only if the question is the same. A different question is asked
        // again.
        match history.question(key).filter(|(asked, _)| asked.is_same_as(&self.question)) {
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
            recorder.append(key, Record::Asked { question: self.question.clone() }).await?;
        }
        let Self { question, time_limit } = self;
        let callbacks = &recorder.callbacks;
        let given = match time_limit {
            Some(limit) => {
                timeout(limit, callbacks.wait_for_answer(&question)).await.unwrap_or(Ok(None))
            }
            None => callbacks.ask(key, &question).await,
        };
        let given = match given {
            Ok(given) => given,
            Err(problem) => {
                let warning = format!("no answer was taken: {problem}");
                recorder.log(key, question.source.as_deref(), Level::Warn, &warning).await;
                None
            }
        };
        let answer = match given {
            Some(answer) => recorder.secrets.redact_answer(answer),
            None if time_limit.is_some() => Answer::Deny(NO_ANSWER.into()),
            None => {
                callbacks.unanswered.lock().push(question);
                return Err(TurnError::Waiting);
            }
        };
        Ok((answer.clone(), vec![Record::Answered { id: question.id, answer }]))
    }
}
