//! The tools that `#[tool]` has registered, and the functions that its generated code calls.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Content;

/// Information about the current call. A tool receives it by having a `&ToolCall` parameter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolCall {
    /// The name of the member that made the call.
    pub caller: String,
    /// A key that is unique to this call of this run. It stays the same if the call is repeated.
    pub idempotency_key: String,
    /// Whom the run is for. No model can change this.
    pub user: Option<String>,
    /// The id of the run's conversation.
    pub session: Option<String>,
}

/// A tool as a model sees it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The tool's name.
    pub name: String,
    /// What the tool is for.
    pub description: String,
    /// The JSON Schema of the tool's arguments.
    pub parameters: Value,
}

/// A function that `#[tool]` has registered.
#[derive(Debug)]
pub struct RegisteredTool {
    /// The function's name.
    pub name: &'static str,
    /// The function's doc comment.
    pub description: &'static str,
    /// Returns the JSON Schema of the arguments.
    pub schema: fn() -> Value,
    /// Calls the function with arguments in JSON.
    pub run: fn(&ToolCall, &str) -> Result<Content, String>,
}

inventory::collect!(RegisteredTool);

/// Returns this plugin's tools, sorted by name.
pub(crate) fn definitions() -> Vec<ToolDefinition> {
    let define = |tool: &RegisteredTool| ToolDefinition {
        name: tool.name.into(),
        description: tool.description.into(),
        parameters: (tool.schema)(),
    };
    let mut definitions: Vec<_> = inventory::iter::<RegisteredTool>().map(define).collect();
    definitions.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    definitions
}

pub(crate) fn run(name: &str, arguments: &str, call: &ToolCall) -> Result<Content, String> {
    match inventory::iter::<RegisteredTool>().find(|tool| tool.name == name) {
        Some(tool) => (tool.run)(call, arguments),
        None => Err(format!("There is no tool `{name}`.")),
    }
}

/// Returns the JSON Schema of a tool's arguments.
///
/// Some providers refuse `$ref`, so subschemas are inlined, unless a type is recursive.
pub fn schema<Arguments: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::default();
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<Arguments>();
    schema.remove("title");
    schema.to_value()
}

/// Parses a tool's arguments. The error is worded for the model.
pub fn parse_arguments<Arguments: DeserializeOwned>(json: &str) -> Result<Arguments, String> {
    serde_json::from_str(json).map_err(|error| format!("Invalid arguments: {error}"))
}
