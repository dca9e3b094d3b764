//! A person as an agent or a selector.

use async_trait::async_trait;

use crate::{
    role::{Agent, Choice, Selection, Selector, Turn, TurnError},
    types::{Content, Question, QuestionKind},
};

/// An agent whose messages a person writes, or a selector whose choices a person makes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Human;

#[async_trait]
impl Agent for Human {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        turn.context_mut().ask_person(QuestionKind::Message).await
    }

    fn is_person(&self) -> bool {
        true
    }
}

#[async_trait]
impl Selector for Human {
    fn name(&self) -> &str {
        "human"
    }

    fn may_end(&self) -> bool {
        false
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let candidates: Vec<String> = selection.candidates().map(Into::into).collect();
        if candidates.len() == 1 {
            return Ok(Choice::Defer);
        }
        let kind = QuestionKind::Speaker { candidates: candidates.clone() };
        let answer = selection.context_mut().ask_person(kind).await?;
        Ok(Question::chosen_speaker(&answer, &candidates).map_or(Choice::Defer, Choice::speaker))
    }
}
