//! What a run stores of where its team came from. Journals hold this: add to it, and never rename.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
}

/// All that a replay needs of a tool.
#[derive(Serialize, Deserialize)]
pub(super) struct Described {
    pub(super) source: String,
    name: String,
    description: String,
    parameters: Value,
}

impl Described {
    pub(super) fn new(source: &str, spec: &ToolSpec) -> Self {
        let (name, description) = (spec.name().into(), spec.description().into());
        Self { source: source.into(), name, description, parameters: spec.parameters().clone() }
    }

    pub(super) fn stand_in(&self) -> Arc<dyn Tool> {
        Arc::new(StandIn(ToolSpec::new(&self.name, &self.description, self.parameters.clone())))
    }
}

pub(super) struct StandIn(pub(super) ToolSpec);

#[async_trait]
impl Tool for StandIn {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn call(&self, _: Value, _: &ToolContext<'_>) -> ToolOutput {
        ToolOutput::error("This team was not loaded to be run, and its tools cannot be called.")
    }
}
