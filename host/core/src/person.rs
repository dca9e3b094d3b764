//! People in a chat: what they are asked, and what they answer.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Agent, Choice, Content, Context, Selection, Selector, Turn, TurnError,
    selector::mentioned,
    text::{quoted, shorten},
};

/// Answers a run's questions while it is going. Without one, a run is parked at its first question.
#[async_trait]
pub trait Person: Send + Sync {
    /// `None` leaves the question for later. Several may be asked at once.
    async fn answer(&self, question: &Question) -> Option<Answer>;
}

#[async_trait]
impl<P: Person + ?Sized> Person for Arc<P> {
    async fn answer(&self, question: &Question) -> Option<Answer> {
        P::answer(self, question).await
    }
}

/// What a run needs from a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// Unique in the run. That of an approval is the id of its call.
    pub id: String,
    /// The member that is to speak or that calls. `None` is the choice of speaker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// What is wanted.
    #[serde(flatten)]
    pub topic: Topic,
}

/// What a [`Question`] asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// The next message, as [`Answer::Text`].
    Message,
    /// The next speaker's name, as [`Answer::Text`].
    #[non_exhaustive]
    Speaker {
        /// Who may speak.
        candidates: Vec<String>,
    },
    /// Leave to make one tool call: [`Answer::Approve`] or [`Answer::Deny`].
    #[non_exhaustive]
    Approval {
        /// The tool.
        tool: String,
        /// Exactly what it would be given.
        arguments: Value,
    },
}

/// A person's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "content", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// A message, or a speaker's name.
    Text(Content),
    /// The call is made.
    Approve,
    /// The call is not made, and the model is told this reason, which may be empty.
    Deny(Content),
}

impl Question {
    /// `10` and `10.0` are one number here, since runs of revision 0 stored both as `10`.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let has_same_topic = match (&self.topic, &other.topic) {
            (
                Topic::Approval { tool, arguments },
                Topic::Approval { tool: other_tool, arguments: other_arguments },
            ) => tool == other_tool && jsonschema::json::cmp::equal(arguments, other_arguments),
            (topic, other_topic) => topic == other_topic,
        };
        has_same_topic && self.id == other.id && self.source == other.source
    }

    /// Checks that an answer is one to this question.
    ///
    /// # Errors
    ///
    /// What to tell the person if it is not.
    pub fn check(&self, answer: &Answer) -> Result<(), String> {
        match (&self.topic, answer) {
            (Topic::Speaker { candidates }, Answer::Text(name)) => {
                chosen(name, candidates).map(drop).ok_or_else(|| {
                    format!("`{}` is not one of {}", shorten(name.text(), 100), quoted(candidates))
                })
            }
            (Topic::Message, Answer::Text(_))
            | (Topic::Approval { .. }, Answer::Approve | Answer::Deny(_)) => Ok(()),
            (Topic::Approval { .. }, _) => {
                Err(format!("the run waits for {self}: approve or deny it"))
            }
            _ => Err(format!("the run waits for {self}: answer in words")),
        }
    }
}

/// What is waited for, such as ``approval of PM's call of `deploy` ``.
impl std::fmt::Display for Question {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let source = self.source.as_deref().unwrap_or_default();
        match &self.topic {
            Topic::Message => write!(formatter, "a message from {source}"),
            Topic::Speaker { candidates } => {
                write!(formatter, "a choice among {}", quoted(candidates))
            }
            Topic::Approval { tool, .. } => {
                write!(formatter, "approval of {source}'s call of `{tool}`")
            }
        }
    }
}

fn chosen<'a>(answer: &Content, candidates: &'a [String]) -> Option<&'a str> {
    let candidates: Vec<_> = candidates.iter().map(String::as_str).collect();
    <[&str; 1]>::try_from(mentioned(answer.text(), &candidates)).ok().map(|[name]| name)
}

/// An agent whose messages a person writes, or a selector whose choices a person makes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Human;

#[async_trait]
impl Agent for Human {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        turn.context_mut().ask_person(Topic::Message).await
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
        let topic = Topic::Speaker { candidates: candidates.clone() };
        let answer = selection.context_mut().ask_person(topic).await?;
        Ok(chosen(&answer, &candidates).map_or(Choice::Defer, Choice::speaker))
    }
}

impl Context {
    /// Asks for words, as a step of the turn.
    pub(crate) async fn ask_person(&mut self, topic: Topic) -> Result<Content, TurnError> {
        let key = self.next_step();
        Ok(match self.recorder().consult(&key, self.caller.as_deref(), topic).await? {
            Answer::Text(content) | Answer::Deny(content) => content,
            Answer::Approve => Content::default(),
        })
    }
}
