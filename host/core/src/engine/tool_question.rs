//! The questions that a tool asks a person during one attempt at a call.

use std::{collections::HashSet, mem::discriminant};

use parking_lot::Mutex;

use super::{Recorder, question};
use crate::{
    journal::{History, Key, Record},
    role::{ToolQuestion, TurnError},
    types::{Answer, QuestionKind, short_digest},
};

pub(super) struct ToolQuestions {
    call: Key,
    /// Code cannot pause, so neither can a call that it makes.
    is_from_code: bool,
    /// The keys of this attempt's questions.
    asked: Mutex<HashSet<Key>>,
}

impl ToolQuestions {
    pub(super) fn new(call: Key, is_from_code: bool) -> Self {
        Self { call, is_from_code, asked: Mutex::default() }
    }

    pub(super) async fn ask(
        &self,
        recorder: &Recorder,
        member: &str,
        question: ToolQuestion,
    ) -> Result<Answer, TurnError> {
        let ToolQuestion { kind, time_limit, may_pause } = question;
        let kind = recorder.secrets.redact_question(kind);
        let key = self.new_key(&kind);
        if !may_pause || self.is_from_code || self.is_reworded(&recorder.history, &key, &kind) {
            return question::ask_person_within(recorder, &key, member, kind, time_limit).await;
        }
        let answer = question::ask_person(recorder, &key, Some(member), kind).await;
        if matches!(answer, Err(TurnError::Waiting)) {
            recorder.append(&self.call, Record::ToolPaused).await?;
        }
        answer
    }

    /// The key follows from the question's words, since the next attempt may skip an earlier question.
    fn new_key(&self, kind: &QuestionKind) -> Key {
        let hash = short_digest(kind);
        let mut asked = self.asked.lock();
        let mut number = 0;
        loop {
            let key = self.call.child(format_args!("ask.{hash}.{number}"));
            if asked.insert(key.clone()) {
                return key;
            }
            number += 1;
        }
    }

    /// Whether this new question takes the place of an earlier attempt's, as when its words hold the
    /// time. Another pause would then only lead to yet another question.
    fn is_reworded(&self, history: &History, key: &Key, kind: &QuestionKind) -> bool {
        if history.question(key).is_some() {
            return false;
        }
        let asked = self.asked.lock();
        history.under(&self.call).any(|entry| match &entry.record {
            Record::Asked { question } => {
                discriminant(&question.kind) == discriminant(kind) && !asked.contains(&entry.key)
            }
            _ => false,
        })
    }
}
