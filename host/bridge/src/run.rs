//! The request that starts, resumes, forks or replays a run, and follows it to its end.

pub(crate) mod local;
pub(crate) mod remote;
mod reporter;

use std::{collections::BTreeMap, path::PathBuf};

use folkmoot_host::Answer;
use serde::{Deserialize, Serialize};

use crate::{failure::Failure, message::Json};

#[derive(Deserialize)]
pub(crate) struct RunParams {
    pub(crate) team: u64,
    action: Action,
    /// Whether the app wants each event as it happens. If not, they come with the response.
    streams: bool,
    /// Whether the app has a function that answers questions.
    asks: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Start(Start),
    Resume(Resume),
    Fork(Fork),
    Replay { run: String },
}

#[derive(Deserialize, Serialize)]
struct Start {
    task: Option<String>,
    session: Option<String>,
    user: Option<String>,
    #[serde(skip_serializing)]
    workspace: Option<PathBuf>,
    #[serde(default)]
    files: Vec<Attachment>,
    #[serde(default)]
    state: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    variables: BTreeMap<String, String>,
}

#[derive(Deserialize, Serialize)]
struct Attachment {
    name: String,
    /// In base64.
    data: String,
}

#[derive(Deserialize)]
struct Resume {
    run: String,
    /// By the ids of their questions.
    #[serde(default)]
    answers: BTreeMap<String, Answer>,
    /// The answer to the only open question.
    answer: Option<Answer>,
    #[serde(default)]
    accept_changes: bool,
}

#[derive(Deserialize)]
struct Fork {
    run: String,
    at: u32,
    say: Option<String>,
    speaker: Option<String>,
    session: Option<String>,
}

/// How a run has stopped.
#[derive(Default, Serialize)]
pub(crate) struct RunEnd {
    /// The events that a resumed run or a fork had before this request, without `run_finished`.
    pub(crate) earlier: Vec<Json>,
    /// The events that no callback has carried. The last is `run_finished`.
    pub(crate) events: Vec<Json>,
    pub(crate) answer: Option<String>,
    pub(crate) questions: Vec<Json>,
}

impl Resume {
    /// Returns all the answers by the ids of their questions. `open` has the ids of the open ones.
    fn take_answers(&mut self, open: &[String]) -> Result<BTreeMap<String, Answer>, Failure> {
        let mut answers = std::mem::take(&mut self.answers);
        match (self.answer.take(), open) {
            (None, _) => {}
            (Some(answer), [only]) => _ = answers.insert(only.clone(), answer),
            (Some(_), []) => return Err(Failure::usage("the run has no open question")),
            (Some(_), several) => {
                let count = several.len();
                return Err(Failure::usage(format!(
                    "the run has {count} open questions\nhint: give `answers`, by the questions' ids"
                )));
            }
        }
        Ok(answers)
    }
}
