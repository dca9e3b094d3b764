//! The tool role.

mod arguments;
mod function;
mod spec;
mod toolbox;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use function::FnTool;
pub use spec::ToolSpec;
pub(crate) use toolbox::Toolbox;

use crate::{Content, Level, journal::Key, run::Recorder};

/// Something that a member can call. The calls of one reply run side by side.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Its name, purpose and parameters.
    fn spec(&self) -> &ToolSpec;

    /// Runs it. The arguments are an object that has passed the schema.
    async fn call(&self, arguments: Value, context: &ToolContext<'_>) -> ToolOutput;
}

#[async_trait]
impl<T: Tool + ?Sized> Tool for std::sync::Arc<T> {
    fn spec(&self) -> &ToolSpec {
        T::spec(self)
    }

    async fn call(&self, arguments: Value, context: &ToolContext<'_>) -> ToolOutput {
        T::call(self, arguments, context).await
    }
}

/// The circumstances of one tool call.
pub struct ToolContext<'a> {
    pub(crate) recorder: &'a Recorder,
    pub(crate) key: &'a Key,
    pub(crate) caller: &'a str,
}

impl ToolContext<'_> {
    /// The member that calls.
    pub fn caller(&self) -> &str {
        self.caller
    }

    /// Unique to this call of this run, and the same if the call is made again.
    pub fn idempotency_key(&self) -> String {
        format!("{}-{}", self.recorder.run(), self.key.call_id())
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        self.recorder.log(self.key, Some(self.caller), level, text).await;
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
}

impl ToolOutput {
    /// A success.
    pub fn ok(content: impl Into<Content>) -> Self {
        Self { content: content.into(), is_error: false }
    }

    /// A failure.
    pub fn error(reason: impl Into<Content>) -> Self {
        Self { content: reason.into(), is_error: true }
    }
}
