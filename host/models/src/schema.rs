//! Makes a JSON Schema fit a provider, whatever it came from.
//!
//! One keyword that a server cannot read fails every request, so only those known to work are sent.
//! The rest are said in descriptions. A run checks arguments and answers against the whole schema.
//!
//! Any server may be llama.cpp, whichever API it speaks, so every dialect keeps to what that takes.

mod keywords;
mod structure;
mod words;

use folkmoot_core::types::ToolSpec;
use serde_json::{Map, Value, json};

use keywords::Subset;

/// A schema that is an object, as opposed to `true` or `false`.
type Node = Map<String, Value>;

/// Whose limits a schema is to keep to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

/// A tool as a provider is told of it.
pub(crate) struct Declaration {
    /// The tool's own, and then what is asked of its arguments as a whole.
    pub(crate) description: String,
    pub(crate) parameters: Value,
}

pub(crate) fn tool(dialect: Dialect, tool: &ToolSpec) -> Declaration {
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
        words::append(&mut description, &rules);
    }
    Declaration { description, parameters: parameters.into() }
}

/// The schema of an object as an answer is held to it, or `None` if the provider could do that
/// only by forbidding answers that pass.
pub(crate) fn answer(dialect: Dialect, schema: &Value) -> Option<Value> {
    let subset = match dialect {
        Dialect::OpenAi | Dialect::Ollama => Subset::Common,
        Dialect::Anthropic => Subset::AnthropicAnswer,
        Dialect::Gemini => Subset::Gemini,
    };
    let structure::Simplified { mut top, is_whole } =
        structure::simplify(schema, subset.has_references());
    if !is_whole {
        return None;
    }
    if !top.contains_key("properties") {
        // OpenAI needs `properties`, and llama.cpp then allows no others unless it is told to.
        top.insert("properties".into(), json!({}));
        top.entry("additionalProperties").or_insert(true.into());
    }
    keywords::restrict_top(&mut top, subset);
    if subset == Subset::AnthropicAnswer {
        close(&mut top)?;
    }
    Some(top.into())
}

/// Anthropic needs a type for every value, and every object closed to other properties.
fn close(node: &mut Node) -> Option<()> {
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
    children(node).into_iter().try_for_each(close)
}

fn has_type(node: &Node, name: &str) -> bool {
    node.get("type").is_some_and(|kind| kind == name || list(kind).iter().any(|kind| kind == name))
}

/// The schemas right inside one that has been simplified.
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

/// Nothing, for a value that is no array.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn required(node: &Node) -> &[Value] {
    node.get("required").map_or(&[], list)
}
