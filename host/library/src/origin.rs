//! What a run stores about the files that its team was loaded from.
//!
//! Journals hold this as JSON. You may add fields, but never rename one.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// All that is needed to load a run's team again. Except in `path`, a file is named by its path
/// from the outermost team's folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The file that the user named, as an absolute path.
    pub(crate) path: String,
    /// The model that replaced the file's own models.
    pub(crate) model: Option<String>,
    /// The outermost team's file.
    pub(crate) root: String,
    /// The text of every team file and output schema, with its secrets redacted.
    pub(crate) files: BTreeMap<String, String>,
    /// The agent and selector plugins, and the modules that those in Python import.
    pub(crate) plugins: BTreeSet<String>,
    /// The tools that each team file names. Those of the outermost file are under the empty path.
    pub(crate) tools: BTreeMap<String, Vec<StoredTool>>,
    /// What those tools add to a system prompt. The texts are kept apart from the tools because all
    /// the tools of an MCP server share one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tool_instructions: Vec<String>,
    /// The MCP prompts that each team file names, in the order of its agents. The keys are as in `tools`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) prompts: BTreeMap<String, Vec<String>>,
}

/// All that a replay needs to know about a tool.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredTool {
    /// The plugin or server that it came from.
    pub(crate) source: String,
    name: String,
    description: String,
    parameters: Value,
    /// An index into [`Origin::tool_instructions`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instructions: Option<usize>,
}

impl Origin {
    /// Reads only [`model`](Self::model) from a stored origin.
    #[cfg(feature = "temporal")]
    pub(crate) fn model_in(stored: &Value) -> Option<&str> {
        stored["model"].as_str()
    }

    pub(crate) fn folder(&self) -> &Path {
        Path::new(&self.path).parent().unwrap_or(Path::new(""))
    }

    /// Returns the stored form of a tool, and adds the tool's instructions if they are new.
    pub(crate) fn store_tool(&mut self, source: &str, tool: &dyn Tool) -> StoredTool {
        let spec = tool.spec();
        StoredTool {
            source: source.into(),
            name: spec.name().into(),
            description: spec.description().into(),
            parameters: spec.parameters().clone(),
            instructions: tool.instructions().map(|text| self.store_instructions(text)),
        }
    }

    pub(crate) fn replay_tool(&self, tool: &StoredTool) -> ReplayTool {
        let spec = ToolSpec::new(&tool.name, &tool.description, tool.parameters.clone());
        let instructions = tool.instructions.and_then(|index| self.tool_instructions.get(index));
        ReplayTool { spec, instructions: instructions.cloned() }
    }

    fn store_instructions(&mut self, text: &str) -> usize {
        if let Some(index) = self.tool_instructions.iter().position(|known| known == text) {
            return index;
        }
        self.tool_instructions.push(text.into());
        self.tool_instructions.len() - 1
    }
}

/// A tool that can be described but not called, for a team that is only replayed or inspected.
pub(crate) struct ReplayTool {
    spec: ToolSpec,
    instructions: Option<String>,
}

impl ReplayTool {
    /// Makes one for a tool of which only the name is known.
    pub(crate) fn named(name: &str) -> Self {
        Self { spec: ToolSpec::new(name, "", json!({})), instructions: None }
    }
}

#[async_trait]
impl Tool for ReplayTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    async fn call(&self, _: Value, _: &ToolContext) -> ToolOutput {
        ToolOutput::error("This team was not loaded to be run, and its tools cannot be called.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A renamed field would be refused, or silently dropped.
    #[test]
    fn every_stored_name_is_read_and_written_back_the_same() -> serde_json::Result<()> {
        let tool = json!({
            "source": "files", "name": "read", "description": "Reads.", "parameters": {},
            "instructions": 0,
        });
        let stored = json!({
            "path": "/teams/a/team.toml", "model": "openai/m", "root": "team.toml",
            "files": { "team.toml": "" }, "plugins": ["plugins/flow.wasm"], "tools": { "": [tool] },
            "tool_instructions": ["Read first."], "prompts": { "": ["Be brief."] },
        });
        assert_eq!(json!(Origin::deserialize(&stored)?), stored);
        Ok(())
    }
}
