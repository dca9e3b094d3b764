//! What a run stores of where its team came from. Journals hold this: add to it, and never rename.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Tool, ToolContext, ToolOutput, ToolSpec};

/// Files go by their paths from the outermost team's folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The file that the user named, as an absolute path.
    pub(crate) path: String,
    /// The model that replaced the file's own.
    pub(super) model: Option<String>,
    /// The outermost team's file.
    pub(super) root: String,
    /// Every team file and schema, without its keys.
    pub(super) files: BTreeMap<String, String>,
    /// The agent and selector plugins.
    pub(crate) plugins: BTreeSet<String>,
    /// The tools that each team file names. The outermost one's are under the empty path.
    pub(super) tools: BTreeMap<String, Vec<Described>>,
    /// What those tools add to a system prompt. All the tools of an MCP server share one text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tool_instructions: Vec<String>,
}

impl Origin {
    /// The model that replaced the file's own, in one that is stored.
    #[cfg(feature = "temporal")]
    pub(crate) fn model_in(stored: &serde_json::Value) -> Option<&str> {
        stored["model"].as_str()
    }

    pub(crate) fn folder(&self) -> &Path {
        Path::new(&self.path).parent().unwrap_or(Path::new(""))
    }

    pub(super) fn describe(&mut self, source: &str, tool: &dyn Tool) -> Described {
        let texts = &mut self.tool_instructions;
        let instructions = tool.instructions().map(|text| {
            texts.iter().position(|known| known == text).unwrap_or_else(|| {
                texts.push(text.into());
                texts.len() - 1
            })
        });
        let spec = tool.spec();
        Described {
            source: source.into(),
            name: spec.name().into(),
            description: spec.description().into(),
            parameters: spec.parameters().clone(),
            instructions,
        }
    }

    pub(super) fn stand_in(&self, tool: &Described) -> Arc<dyn Tool> {
        let spec = ToolSpec::new(&tool.name, &tool.description, tool.parameters.clone());
        let instructions = tool.instructions.and_then(|index| self.tool_instructions.get(index));
        Arc::new(StandIn { spec, instructions: instructions.cloned() })
    }
}

/// All that a replay needs of a tool.
#[derive(Serialize, Deserialize)]
pub(super) struct Described {
    pub(super) source: String,
    name: String,
    description: String,
    parameters: Value,
    /// An index into [`Origin::tool_instructions`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instructions: Option<usize>,
}

pub(super) struct StandIn {
    spec: ToolSpec,
    instructions: Option<String>,
}

impl StandIn {
    /// For a tool of which nothing else is known.
    pub(super) fn named(name: &str) -> Self {
        Self { spec: ToolSpec::new(name, "", json!({})), instructions: None }
    }
}

#[async_trait]
impl Tool for StandIn {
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
