//! The tool role.

mod arguments;
mod caller;
mod context;
mod function;
mod handoff;
mod shared_state;
mod spec;
mod standalone;
mod subagent;
mod toolbox;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use arguments::faults;
pub(crate) use caller::{Call, Caller, OUTCOME_UNKNOWN};
pub use context::ToolContext;
pub use function::FnTool;
pub use handoff::Handoff;
pub use shared_state::{GetState, SetState};
pub use spec::ToolSpec;
pub(crate) use spec::wire_name;
pub use standalone::{Outside, StandaloneTool};
pub use subagent::Subagent;
pub(crate) use toolbox::{Action, Toolbox};

use crate::{Content, journal::Changes};

/// Something that a member can call. The calls of one reply run side by side.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Its name, purpose and parameters.
    fn spec(&self) -> &ToolSpec;

    /// Runs it. The arguments are an object that has passed the schema.
    async fn call(&self, arguments: Value, context: &ToolContext<'_>) -> ToolOutput;

    /// Text for the system prompt of each member that has it. Tools that belong together may give
    /// the same text, which is then added once.
    fn instructions(&self) -> Option<&str> {
        None
    }

    /// Whether it runs code. Such a tool gets the run a workspace, and code cannot call it.
    fn runs_code(&self) -> bool {
        false
    }

    /// Whether it may leave files in the run's workspace.
    #[doc(hidden)]
    fn writes_files(&self) -> bool {
        self.runs_code()
    }

    /// Whether a call may be made again when a run is resumed, if it began and never finished.
    fn is_repeatable(&self) -> bool {
        false
    }
}

#[async_trait]
impl<T: Tool + ?Sized> Tool for std::sync::Arc<T> {
    fn spec(&self) -> &ToolSpec {
        T::spec(self)
    }

    async fn call(&self, arguments: Value, context: &ToolContext<'_>) -> ToolOutput {
        T::call(self, arguments, context).await
    }

    fn instructions(&self) -> Option<&str> {
        T::instructions(self)
    }

    fn runs_code(&self) -> bool {
        T::runs_code(self)
    }

    fn writes_files(&self) -> bool {
        T::writes_files(self)
    }

    fn is_repeatable(&self) -> bool {
        T::is_repeatable(self)
    }
}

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
}

impl ToolOutput {
    /// A success.
    pub fn ok(content: impl Into<Content>) -> Self {
        Self { content: content.into(), is_error: false, files: Vec::new(), shared: Changes::new() }
    }

    /// A failure.
    pub fn error(reason: impl Into<Content>) -> Self {
        Self { is_error: true, ..Self::ok(reason) }
    }
}
