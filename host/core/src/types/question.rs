//! What a person is asked, and what they answer.

mod form;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Content, mentioned,
    text::{quoted, shorten},
};

/// What a run needs from a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// Unique in the run. An approval has the id of its tool call.
    pub id: String,
    /// The member that is to speak or that calls. It is `None` when a selector asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// What is wanted.
    #[serde(flatten)]
    pub kind: QuestionKind,
}

/// What a [`Question`] asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum QuestionKind {
    /// The next message, as [`Answer::Text`].
    Message,
    /// The next speaker's name, as [`Answer::Text`].
    #[non_exhaustive]
    Speaker {
        /// Who may speak.
        candidates: Vec<String>,
    },
    /// Permission to make one tool call: [`Answer::Approve`] or [`Answer::Deny`].
    #[non_exhaustive]
    Approval {
        /// The tool.
        tool: String,
        /// Exactly what it would be given.
        arguments: Value,
    },
    /// Values that a tool needs: a JSON object as [`Answer::Text`], [`Answer::Approve`] for the
    /// defaults, or [`Answer::Deny`].
    #[non_exhaustive]
    Form {
        /// Who wants them, and why.
        message: String,
        /// The JSON Schema of the object.
        schema: Value,
    },
    /// A visit to a web page: [`Answer::Approve`] afterwards, or [`Answer::Deny`].
    #[non_exhaustive]
    Link {
        /// Who wants that, and why.
        message: String,
        /// An `http` or `https` URL.
        url: String,
    },
    /// A sign-in to an MCP server: [`Answer::Approve`] afterwards, or [`Answer::Deny`].
    #[non_exhaustive]
    SignIn {
        /// The server's name in its team.
        server: String,
        /// Where to sign in, relative to the address of `folkmoot serve`. It holds no secret.
        url: String,
    },
}

impl QuestionKind {
    /// Makes a [`Form`](Self::Form).
    ///
    /// # Errors
    ///
    /// If the schema is invalid, or does not describe an object.
    pub fn form(message: impl Into<String>, schema: Value) -> Result<Self, String> {
        form::check_schema(&schema)?;
        Ok(Self::Form { message: message.into(), schema })
    }

    /// Makes a [`Link`](Self::Link).
    ///
    /// # Errors
    ///
    /// If the URL has another scheme, such as `javascript`, which is not safe to open.
    pub fn link(message: impl Into<String>, url: impl Into<String>) -> Result<Self, String> {
        let url = url.into();
        if !url.starts_with("https://") && !url.starts_with("http://") {
            return Err("its link is not an http or https URL".into());
        }
        Ok(Self::Link { message: message.into(), url })
    }

    /// Makes a [`SignIn`](Self::SignIn).
    pub fn sign_in(server: impl Into<String>, url: impl Into<String>) -> Self {
        Self::SignIn { server: server.into(), url: url.into() }
    }

    /// Whether its only answers are [`Answer::Approve`] and [`Answer::Deny`].
    pub fn is_yes_or_no(&self) -> bool {
        matches!(self, Self::Approval { .. } | Self::Link { .. } | Self::SignIn { .. })
    }

    /// Returns the values that an answer gives a form, with the defaults of the fields that it leaves
    /// out. There are none if the answer is a denial, or this is no form.
    ///
    /// # Errors
    ///
    /// If the values do not fit the form.
    pub fn form_values(&self, answer: &Answer) -> Result<Option<Value>, AnswerError> {
        let Self::Form { schema, .. } = self else { return Ok(None) };
        let json = match answer {
            Answer::Text(text) => text.text(),
            Answer::Approve => "{}",
            Answer::Deny(_) => return Ok(None),
        };
        form::fill(schema, json).map(Some).map_err(AnswerError::InvalidValues)
    }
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

/// Why an [`Answer`] does not fit a [`Question`]. Its text is meant for the person who answered.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AnswerError {
    /// It does not name exactly one of those who may speak.
    #[error("`{}` is not one of {}", shorten(.answer, 100), quoted(.candidates))]
    #[non_exhaustive]
    NotACandidate {
        /// What the person said.
        answer: String,
        /// Who may speak.
        candidates: Vec<String>,
    },
    /// It is text, and this question needs an approval or a denial.
    #[error("the run waits for {0}: approve or deny it")]
    NeedsApproval(Box<Question>),
    /// It is an approval or a denial, and this question needs text.
    #[error("the run waits for {0}: answer in words")]
    NeedsText(Box<Question>),
    /// It does not fit the form's schema, for this reason.
    #[error("the values do not fit the form: {0}")]
    InvalidValues(String),
}

impl Question {
    /// Checks that an answer fits this question.
    ///
    /// # Errors
    ///
    /// If it is of the wrong kind, names nobody who may speak, or does not fit a form.
    pub fn check(&self, answer: &Answer) -> Result<(), AnswerError> {
        match (&self.kind, answer) {
            (QuestionKind::Message, Answer::Text(_)) => Ok(()),
            (QuestionKind::Speaker { candidates }, Answer::Text(text)) => {
                if Self::chosen_speaker(text, candidates).is_none() {
                    let answer = text.to_string();
                    return Err(AnswerError::NotACandidate {
                        answer,
                        candidates: candidates.clone(),
                    });
                }
                Ok(())
            }
            (QuestionKind::Form { .. }, _) => self.kind.form_values(answer).map(drop),
            (kind, Answer::Approve | Answer::Deny(_)) if kind.is_yes_or_no() => Ok(()),
            (kind, _) if kind.is_yes_or_no() => {
                Err(AnswerError::NeedsApproval(self.clone().into()))
            }
            _ => Err(AnswerError::NeedsText(self.clone().into())),
        }
    }

    /// The candidate that an answer names, if it names exactly one.
    pub(crate) fn chosen_speaker<'a>(
        answer: &Content,
        candidates: &'a [String],
    ) -> Option<&'a str> {
        let candidates: Vec<_> = candidates.iter().map(String::as_str).collect();
        match mentioned(answer.text(), &candidates)[..] {
            [name] => Some(name),
            _ => None,
        }
    }

    /// `10` and `10.0` count as the same number here, since runs of revision 0 stored both as `10`.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let has_same_kind = match (&self.kind, &other.kind) {
            (
                QuestionKind::Approval { tool, arguments },
                QuestionKind::Approval { tool: other_tool, arguments: other_arguments },
            ) => tool == other_tool && jsonschema::json::cmp::equal(arguments, other_arguments),
            (kind, other_kind) => kind == other_kind,
        };
        has_same_kind && self.id == other.id && self.source == other.source
    }
}

/// What is waited for, such as ``approval of PM's call of `deploy` ``.
impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = self.source.as_deref().unwrap_or_default();
        match &self.kind {
            QuestionKind::Message => write!(formatter, "a message from {source}"),
            QuestionKind::Speaker { candidates } => {
                write!(formatter, "a choice among {}", quoted(candidates))
            }
            QuestionKind::Approval { tool, .. } => {
                write!(formatter, "approval of {source}'s call of `{tool}`")
            }
            QuestionKind::Form { .. } => write!(formatter, "a form for {source}'s tool"),
            QuestionKind::Link { .. } => write!(formatter, "a visit to a page for {source}'s tool"),
            QuestionKind::SignIn { server, .. } => {
                write!(formatter, "a sign-in to the MCP server `{server}`")
            }
        }
    }
}
