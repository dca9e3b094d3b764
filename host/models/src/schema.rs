//! Fits any JSON Schema to what a provider accepts.
//!
//! One keyword that a server cannot read would fail every request, so only keywords that are known
//! to work are sent. The others are written into descriptions. The run still checks arguments and
//! answers against the original schema.
//!
//! Any server may be llama.cpp, whichever API it implements, so every dialect keeps to what
//! llama.cpp accepts.

mod description;
mod keywords;
mod structure;

use folkmoot_core::types::ToolSpec;
use serde_json::{Map, Value, json};

use crate::json::items;
use keywords::Subset;

/// A schema that is an object, as opposed to `true` or `false`.
type Node = Map<String, Value>;

/// The provider whose limits a schema must keep to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

/// A tool as it is declared to a provider.
pub(crate) struct Declaration<'a> {
    pub(crate) name: &'a str,
    /// The tool's own description, followed by the description at the top of its schema.
    pub(crate) description: String,
    pub(crate) parameters: Value,
}

pub(crate) fn declare_tool(dialect: Dialect, tool: &ToolSpec) -> Declaration<'_> {
    let subset = match dialect {
        Dialect::OpenAi | Dialect::Anthropic => Subset::Common,
        Dialect::Gemini => Subset::Gemini,
        Dialect::Ollama => Subset::OllamaTool,
    };
    let mut parameters = structure::simplify(tool.parameters(), subset.has_references()).top;
    keywords::restrict_top(&mut parameters, subset);

    // Ollama and many chat templates do not show a model the description at a schema's top.
    let mut description = tool.description().to_owned();
    if let Some(Value::String(rules)) = parameters.shift_remove("description") {
        description::append(&mut description, &rules);
    }
    Declaration { name: tool.wire_name(), description, parameters: parameters.into() }
}

/// Fits the schema of a structured answer, which must be an object. Returns `None` if the provider
/// could enforce it only by forbidding some valid answers.
pub(crate) fn fit_output(dialect: Dialect, schema: &Value) -> Option<Value> {
    let subset = match dialect {
        Dialect::OpenAi | Dialect::Ollama => Subset::Common,
        Dialect::Anthropic => Subset::AnthropicAnswer,
        Dialect::Gemini => Subset::Gemini,
    };
    let structure::Simplified { mut top, is_complete } =
        structure::simplify(schema, subset.has_references());
    if !is_complete {
        return None;
    }
    if !top.contains_key("properties") {
        // OpenAI requires `properties`. Once it is there, llama.cpp allows other properties only if
        // `additionalProperties` says so.
        top.insert("properties".into(), json!({}));
        top.entry("additionalProperties").or_insert(true.into());
    }
    keywords::restrict_top(&mut top, subset);
    if subset == Subset::AnthropicAnswer {
        close_objects(&mut top)?;
    }
    Some(top.into())
}

/// Forbids additional properties in every object, as Anthropic requires. Returns `None` if a value
/// has no type, or an object needs its additional properties.
fn close_objects(node: &mut Node) -> Option<()> {
    if !["type", "enum", "const", "anyOf"].iter().any(|keyword| node.contains_key(*keyword)) {
        return None;
    }
    if has_type(node, "object") {
        let is_map = node.get("additionalProperties").is_some_and(|others| *others != false);
        if is_map || node.get("properties")?.as_object()?.is_empty() {
            return None;
        }
        node.insert("additionalProperties".into(), false.into());
    }
    children(node).into_iter().try_for_each(close_objects)
}

fn has_type(node: &Node, name: &str) -> bool {
    node.get("type").is_some_and(|kind| kind == name || items(kind).iter().any(|kind| kind == name))
}

/// Returns the schemas that are nested directly in a simplified schema.
fn children(node: &mut Node) -> Vec<&mut Node> {
    let mut children = Vec::new();
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => {
                children.extend(named.values_mut().filter_map(Value::as_object_mut));
            }
            ("anyOf", Value::Array(branches)) => {
                children.extend(branches.iter_mut().filter_map(Value::as_object_mut));
            }
            ("items" | "additionalProperties", Value::Object(child)) => children.push(child),
            _ => {}
        }
    }
    children
}

fn required(node: &Node) -> &[Value] {
    node.get("required").map_or(&[], items)
}
