//! The tools by which a model reaches the state that a run shares.

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};

/// The tool `get_state`.
#[derive(Clone, Copy, Debug, Default)]
pub struct GetState;

/// The tool `set_state`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SetState;

#[async_trait]
impl Tool for GetState {
    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| {
            let key = json!({ "type": "string", "description": "Leave it out to read every key." });
            ToolSpec::new(
                "get_state",
                "Reads the state that the whole team shares.",
                json!({ "properties": { "key": key } }),
            )
        });
        &SPEC
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let value = match arguments["key"].as_str() {
            Some(key) => context.shared(key).unwrap_or_default(),
            None => json!(context.all_shared()),
        };
        ToolOutput::ok(value.to_string())
    }
}

#[async_trait]
impl Tool for SetState {
    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| {
            let value = json!({ "description": "Any JSON value. null removes the key." });
            let parameters = json!({
                "properties": { "key": { "type": "string" }, "value": value },
                "required": ["key", "value"],
            });
            ToolSpec::new(
                "set_state",
                "Sets one key of the state that the whole team shares.",
                parameters,
            )
        });
        &SPEC
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, mut arguments: Value, context: &ToolContext) -> ToolOutput {
        let value = arguments["value"].take();
        match context.set_shared(arguments["key"].as_str().unwrap_or_default(), value) {
            Ok(()) => ToolOutput::ok("Set."),
            Err(error) => ToolOutput::error(format!("Not set: {error}")),
        }
    }
}
