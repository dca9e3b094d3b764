//! Rewrites a schema so that other schemas are nested in it only under `properties`,
//! `additionalProperties`, `items`, `anyOf` and `$defs`.

mod combine;

use std::ptr;

use serde_json::{Map, Value};

use super::{Node, description};
use crate::json;
use combine::{any_of, flatten, merge};

/// Limits on inlining, since references that refer to each other can grow without end.
const MAX_INLINED_BYTES: usize = 256 << 10;
const MAX_INLINED_DEPTH: usize = 32;

pub(super) struct Simplified {
    /// The top is never a union or a reference, which OpenAI and Anthropic reject there.
    pub(super) top: Node,
    /// False if a reference could be neither kept nor inlined.
    pub(super) is_complete: bool,
}

pub(super) fn simplify(root: &Value, keeps_references: bool) -> Simplified {
    let mut simplifier = Simplifier {
        root,
        keeps_references,
        definitions: Vec::new(),
        inlining: vec![root],
        bytes_left: MAX_INLINED_BYTES,
        is_complete: true,
    };
    let mut top = simplifier.node(root, Position::Object, 0);
    // Simplifying a definition may add more definitions.
    let mut definitions = Map::new();
    while let Some((name, target)) = simplifier.definitions.get(definitions.len()).cloned() {
        definitions.insert(name, simplifier.node(target, Position::Alone, 0).into());
    }
    if !definitions.is_empty() {
        top.insert("$defs".into(), definitions.into());
    }
    Simplified { top, is_complete: simplifier.is_complete }
}

/// Where a schema is used, which limits the forms that it may take.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// The schema of a value, which may be a reference or a union.
    Alone,
    /// A schema that will be merged with another, so it cannot be a reference.
    Part,
    /// A single set of properties, so it can be neither a reference nor a union.
    Object,
}

struct Simplifier<'a> {
    root: &'a Value,
    keeps_references: bool,
    /// The targets of the references that are kept, each with its name under `$defs`.
    definitions: Vec<(String, &'a Value)>,
    /// The schemas that are being inlined, with the outermost first.
    inlining: Vec<&'a Value>,
    bytes_left: usize,
    is_complete: bool,
}

impl<'a> Simplifier<'a> {
    fn node(&mut self, schema: &'a Value, position: Position, depth: usize) -> Node {
        let depth = depth + 1;
        let mut node = self.own_keywords(schema, depth);
        self.add_items(&mut node, schema, depth);

        // llama.cpp reads a union and ignores the properties beside it.
        let parts = json::items(&schema["allOf"]);
        let has_properties =
            parts.iter().chain([schema]).any(|part| part["properties"].is_object());
        let position = if has_properties { Position::Object } else { position };
        let part_position = if position == Position::Alone { Position::Part } else { position };

        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.resolve_reference(reference, position, depth);
            merge(&mut node, target);
        }
        for part in parts {
            merge(&mut node, self.node(part, part_position, depth));
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches = json::items(&schema[keyword]).iter().filter(|branch| **branch != false);
            let branches: Vec<_> =
                branches.map(|branch| self.node(branch, position, depth)).collect();
            if position == Position::Object {
                flatten(&mut node, keyword, &branches);
            } else {
                merge(&mut node, any_of(branches));
            }
        }
        node
    }

    fn own_keywords(&mut self, schema: &'a Value, depth: usize) -> Node {
        let mut node = Node::new();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let value = match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => properties
                    .iter()
                    .filter(|(_, property)| **property != false)
                    .map(|(name, property)| (name, self.node(property, Position::Alone, depth)))
                    .collect(),
                ("additionalProperties", Value::Object(_)) => {
                    self.node(value, Position::Alone, depth).into()
                }
                ("$ref" | "$defs" | "definitions" | "allOf" | "anyOf" | "oneOf", _) => continue,
                ("items" | "prefixItems" | "additionalItems", _) => continue,
                _ => value.clone(),
            };
            node.insert(keyword.clone(), value);
        }
        if node.contains_key("patternProperties") {
            // No provider is sent `patternProperties`, so the names that it allows must count as
            // additional properties.
            let others = node.insert("additionalProperties".into(), true.into());
            if let Some(others) = others {
                description::add_keyword(&mut node, "additionalProperties", &others);
            }
        }
        node
    }

    /// Turns a tuple into a list whose items may be any of the tuple's. OpenAI rejects
    /// `prefixItems` without `items`, and llama.cpp reads only `items` if it gets both.
    fn add_items(&mut self, node: &mut Node, schema: &'a Value, depth: usize) {
        let (leading, rest) = match &schema["items"] {
            Value::Array(leading) => (leading.as_slice(), &schema["additionalItems"]),
            rest => (json::items(&schema["prefixItems"]), rest),
        };
        let mut items: Vec<_> =
            leading.iter().map(|item| self.node(item, Position::Alone, depth)).collect();
        if items.iter().any(|item| *item != items[0]) {
            description::add_item_order(node, &items);
        }
        let is_full = schema["maxItems"].as_u64().is_some_and(|most| most <= leading.len() as u64);
        if *rest == false && !is_full {
            node.insert("maxItems".into(), leading.len().into());
        } else if !rest.is_null() && !is_full {
            items.push(self.node(rest, Position::Alone, depth));
        }
        if !items.is_empty() {
            node.insert("items".into(), any_of(items).into());
        }
    }

    fn resolve_reference(&mut self, reference: &str, position: Position, depth: usize) -> Node {
        let root = self.root;
        let name = reference.rsplit('/').next().unwrap_or_default();
        let Some(target) = reference.strip_prefix('#').and_then(|path| root.pointer(path)) else {
            return self.omit_reference(name, &Value::Null);
        };
        if self.keeps_references && position == Position::Alone {
            let reference = format!("#/$defs/{}", self.define(name, target));
            return Node::from_iter([("$ref".into(), reference.into())]);
        }
        let is_recursive = self.inlining.iter().any(|outer| ptr::eq(*outer, target));
        if is_recursive || depth > MAX_INLINED_DEPTH || self.bytes_left == 0 {
            return self.omit_reference(name, target);
        }
        self.bytes_left = self.bytes_left.saturating_sub(target.to_string().len());
        self.inlining.push(target);
        let node = self.node(target, position, depth);
        self.inlining.pop();
        node
    }

    /// Adds a target to `$defs` and returns its name there. Its original location may no longer
    /// exist.
    fn define(&mut self, name: &str, target: &'a Value) -> String {
        if let Some((name, _)) = self.definitions.iter().find(|(_, known)| ptr::eq(*known, target))
        {
            return name.clone();
        }
        let mut name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        while name.is_empty() || self.definitions.iter().any(|(taken, _)| *taken == name) {
            name += &self.definitions.len().to_string();
        }
        self.definitions.push((name.clone(), target));
        name
    }

    fn omit_reference(&mut self, name: &str, target: &Value) -> Node {
        self.is_complete = false;
        let mut node = Node::new();
        if let Some(kind) = target.get("type") {
            node.insert("type".into(), kind.clone());
        }
        description::add_reference(&mut node, name);
        node
    }
}
