use std::fmt::Display;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// The circumstances of one call. A tool gets them by taking a `&ToolCall`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolCall {
    /// The member that calls.
    pub caller: String,
    /// Unique to this call of this run, and the same if the call is made again.
    pub idempotency_key: String,
}

/// What a model is told about a tool.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A function that `#[tool]` has registered.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: fn() -> Value,
    pub run: fn(&ToolCall, &str) -> Result<String, String>,
}

inventory::collect!(Tool);

/// This plugin's tools, by name.
pub(crate) fn definitions() -> Vec<ToolDefinition> {
    let define = |tool: &Tool| ToolDefinition {
        name: tool.name.into(),
        description: tool.description.into(),
        parameters: (tool.schema)(),
    };
    let mut definitions: Vec<_> = inventory::iter::<Tool>().map(define).collect();
    definitions.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    definitions
}

pub(crate) fn run(name: &str, arguments: &str, call: &ToolCall) -> Result<String, String> {
    let tool = inventory::iter::<Tool>().find(|tool| tool.name == name);
    (tool.ok_or_else(|| format!("There is no tool `{name}`."))?.run)(call, arguments)
}

/// With no references, which some providers refuse, unless a type holds itself.
pub fn schema<Arguments: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::default();
    (settings.meta_schema, settings.inline_subschemas) = (None, true);
    let mut schema = settings.into_generator().into_root_schema_for::<Arguments>();
    schema.remove("title");
    schema.to_value()
}

pub fn arguments<Arguments: DeserializeOwned>(json: &str) -> Result<Arguments, String> {
    serde_json::from_str(json).map_err(|error| format!("Invalid arguments: {error}"))
}

pub fn output(value: impl Serialize) -> Result<String, String> {
    match serde_json::to_value(value).map_err(|error| error.to_string())? {
        Value::String(text) => Ok(text),
        other => Ok(other.to_string()),
    }
}

// A function may return a `Result` or a plain value, and a `Result` is a plain value too. Method
// lookup tells them apart: `(&output).kind()` finds `Fallible` first, which needs no further `&`.

pub trait Fallible {
    fn kind(&self) -> IsResult {
        IsResult
    }
}

impl<T, E> Fallible for Result<T, E> {}

pub trait Infallible {
    fn kind(&self) -> IsPlain {
        IsPlain
    }
}

impl<T> Infallible for &T {}

pub struct IsResult;

impl IsResult {
    pub fn into_result<T>(self, output: Result<T, impl Display>) -> Result<T, String> {
        output.map_err(|error| format!("{error:#}"))
    }
}

pub struct IsPlain;

impl IsPlain {
    pub fn into_result<T>(self, output: T) -> Result<T, String> {
        Ok(output)
    }
}
