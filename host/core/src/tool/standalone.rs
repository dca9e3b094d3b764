//! Calls a tool outside any run.

use std::{path::Path, sync::Arc};

use serde_json::Value;

use super::{Action, Tool, ToolContext, ToolOutput, ToolSpec, Toolbox};
use crate::{Level, context::contain};

/// A tool with its schema compiled, for a caller that is not a team. Cloning it copies nothing.
#[derive(Clone)]
pub struct StandaloneTool {
    tool: Arc<dyn Tool>,
    toolbox: Arc<Toolbox>,
}

/// What stands in for the run.
pub struct Outside<'a> {
    /// Unique to this call.
    pub idempotency_key: &'a str,
    /// The folder for a tool that runs code.
    pub workspace: &'a Path,
    /// Takes the tool's log.
    pub log: &'a (dyn Fn(Level, &str) + Sync),
}

impl StandaloneTool {
    /// Fails if the tool's schema is invalid.
    #[doc(hidden)]
    pub fn new(tool: Arc<dyn Tool>) -> Result<Self, String> {
        let toolbox = Toolbox::new(vec![(tool.spec().clone(), Action::Tool(Arc::clone(&tool)))]);
        Ok(Self { tool, toolbox: Arc::new(toolbox.map_err(|(_, fault)| fault)?) })
    }

    /// Its name, purpose and parameters.
    pub fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    /// Checks the arguments as a run would, and calls it.
    #[doc(hidden)]
    pub async fn call(&self, arguments: &Value, outside: &Outside<'_>) -> ToolOutput {
        let called = match self.toolbox.prepare(self.spec().name(), arguments) {
            Ok((_, arguments)) => {
                contain(self.tool.call(arguments, &ToolContext::outside(outside))).await
            }
            Err(refusal) => Err(refusal),
        };
        called.unwrap_or_else(ToolOutput::error)
    }
}
