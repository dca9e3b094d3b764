//! The result of a tool call.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Changes, Content};

/// What a tool call gave. A failure goes back to the model like any other result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolOutput {
    /// The result, or the reason for the failure.
    pub content: Content,
    /// Whether the call failed.
    pub is_error: bool,
    /// The paths in the workspace that it made or changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// What it changed of the shared state.
    #[serde(default, skip_serializing_if = "Changes::is_empty")]
    pub(crate) shared: Changes,
    /// All of the result's text, if `content` has only its start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) whole_text: Option<Arc<str>>,
}

impl ToolOutput {
    /// A success.
    pub fn ok(content: impl Into<Content>) -> Self {
        Self {
            content: content.into(),
            is_error: false,
            files: Vec::new(),
            shared: Changes::new(),
            whole_text: None,
        }
    }

    /// A failure.
    pub fn error(reason: impl Into<Content>) -> Self {
        Self { is_error: true, ..Self::ok(reason) }
    }
}
