//! The request and response bodies of the routes for runs.
//!
//! Their doc comments and their `schemars` names are published in `/openapi.json`. Generated
//! clients use those names, so they must not change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Start")]
pub(crate) struct StartRequest {
    pub(super) team: String,
    /// Defaults to the team's own task.
    pub(super) task: Option<String>,
    /// The id of the session to continue or begin.
    pub(super) session: Option<String>,
    /// The id of the user that the run is for.
    pub(super) user: Option<String>,
    #[serde(default)]
    pub(super) files: Vec<Upload>,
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
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Detail")]
pub(crate) struct RunDetail {
    #[serde(flatten)]
    pub(super) summary: RunView,
    pub(super) session: Option<String>,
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
