//! The request and response bodies of the routes for runs.
//!
//! Their doc comments and their `schemars` names are published in `/openapi.json`. Generated
//! clients use those names, so they must not change.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

use crate::api::usage::UsageView;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Start")]
pub(crate) struct StartRequest {
    pub(super) team: String,
    /// Defaults to the team's own task.
    pub(super) task: Option<String>,
    /// The id of the session to continue or begin.
    pub(super) session: Option<String>,
    /// The user that the run is for. The default is the caller, and only an admin may name another.
    pub(super) user: Option<String>,
    #[serde(default)]
    pub(super) files: Vec<Upload>,
    /// Keys to set in the shared state before the first turn. Null removes a key.
    #[serde(default)]
    pub(super) state: BTreeMap<String, serde_json::Value>,
    /// The values of the variables in the team's instructions.
    #[serde(default)]
    pub(super) variables: BTreeMap<String, String>,
    /// Respond only when the run has stopped, with its answer and the rest of its details.
    #[serde(default)]
    pub(super) wait: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Fork")]
pub(crate) struct ForkRequest {
    /// The first turn to take afresh, counted from 1.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(range(max = u32::MAX))]
    pub(super) at: u32,
    /// A text in place of the task's. This needs `at` to be 1.
    pub(super) task: Option<String>,
    /// A message from the user before that turn.
    pub(super) say: Option<String>,
    /// Who takes that turn.
    pub(super) speaker: Option<String>,
    /// The id of a new session for the fork to begin. One is made up if the source has a session.
    pub(super) session: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Readers {
    /// The users who may read the run, beside its own.
    pub(super) users: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Upload {
    /// The file's name, without a folder.
    pub(super) name: String,
    /// The file's contents, in base64.
    pub(super) data: String,
}

/// The answer to a question.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "Reply")]
pub(crate) enum AnswerRequest {
    /// A message, or the name of the next speaker.
    Text {
        content: String,
        /// Continue even if the team has changed, with the team as it is now.
        #[serde(default)]
        accept_changes: bool,
    },
    /// Allows the tool call.
    Approve {
        /// Continue even if the team has changed, with the team as it is now.
        #[serde(default)]
        accept_changes: bool,
    },
    /// Refuses the tool call. The model is sent `content` as the reason.
    Deny {
        #[serde(default)]
        content: String,
        /// Continue even if the team has changed, with the team as it is now.
        #[serde(default)]
        accept_changes: bool,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Resume")]
pub(crate) struct ResumeRequest {
    /// Continue even if the team has changed, with the team as it is now.
    #[serde(default)]
    pub(super) accept_changes: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "UserMessage")]
pub(crate) struct MessageRequest {
    /// The text that joins the chat before the next turn.
    pub(super) content: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct RunList {
    pub(super) runs: Vec<RunView>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Summary")]
pub(crate) struct RunView {
    pub(super) id: String,
    pub(super) team: String,
    /// The id of the user that the run is for.
    pub(super) user: Option<String>,
    /// The first 500 characters of the task, or all of it when a single run is read.
    pub(super) task: String,
    /// When the run started, in RFC 3339.
    pub(super) started: String,
    /// `queued`, `running`, `interrupted`, `overtaken`, or the kind of the run's stop.
    pub(super) status: String,
    pub(super) session: Option<String>,
    /// The id of the run that this one is a fork of.
    pub(super) forked_from: Option<String>,
    /// What the run's own model calls have used. A fork's kept turns are not counted.
    pub(super) usage: UsageView,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Detail")]
pub(crate) struct RunDetail {
    #[serde(flatten)]
    pub(super) summary: RunView,
    /// Whether the caller may change the run. This is false if it is only shared with them.
    pub(super) writable: bool,
    /// The users with whom the run is shared. A reader is not told.
    pub(super) readers: Vec<String>,
    /// The id of the run before this one in its session.
    pub(super) follows: Option<String>,
    /// The first turn that the run took itself, if it is a fork.
    pub(super) forked_at: Option<u32>,
    /// The ids of the run's latest 100 forks, newest first.
    pub(super) forks: Vec<String>,
    /// The last message of any agent that says more than a stop word.
    pub(super) answer: Option<String>,
    /// The `run_finished` event, if the run has stopped.
    pub(super) finished: Option<Value>,
    /// The open questions, in the form of `question` events.
    pub(super) questions: Vec<Value>,
    /// The files that the run's code has written.
    pub(super) files: Vec<String>,
    /// The parts of the team that have changed since the run used it.
    pub(super) changes: Vec<String>,
}

/// JSON Schema counts `3.0` as an integer, and serde does not.
fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let number = f64::deserialize(deserializer)?;
    let whole = number as u32;
    if f64::from(whole) != number {
        return Err(D::Error::custom("expected a whole number of turns"));
    }
    Ok(whole)
}
