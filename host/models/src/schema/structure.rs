//! Rewrites a schema so that others nest in it only under `properties`, `additionalProperties`,
//! `items`, `anyOf` and `$defs`.

mod combine;

use std::ptr;

use serde_json::{Map, Value};

use super::{Node, list, words};
use combine::{either, flatten, merge};

/// References that refer to each other can grow without end as they are written out.
const INLINED_BYTES: usize = 256 << 10;
const INLINED_DEPTH: usize = 32;

pub(super) struct Simplified {
    /// It is no union and no reference, which OpenAI and Anthropic refuse there.
    pub(super) top: Node,
    /// False if a reference could be neither kept nor written out.
    pub(super) is_whole: bool,
}

pub(super) fn simplify(root: &Value, keeps_references: bool) -> Simplified {
    let mut simplifier = Simplifier {
        root,
        keeps_references,
        definitions: Vec::new(),
        inlining: vec![root],
        bytes_left: INLINED_BYTES,
        is_whole: true,
    };
    let mut top = simplifier.node(root, Position::Object, 0);
    // Each definition may lead to more.
    let mut definitions = Map::new();
    while let Some((name, target)) = simplifier.definitions.get(definitions.len()).cloned() {
        definitions.insert(name, simplifier.node(target, Position::Alone, 0).into());
    }
    if !definitions.is_empty() {
        top.insert("$defs".into(), definitions.into());
    }
    Simplified { top, is_whole: simplifier.is_whole }
}

/// What a schema is to become.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// The schema of a value, which may be a reference or a union.
    Alone,
    /// One to be merged with another, and so no reference.
    Part,
    /// One set of properties, and so no union either.
    Object,
}

struct Simplifier<'a> {
    root: &'a Value,
    keeps_references: bool,
    /// What the references that are kept refer to, by its name under `$defs`.
    definitions: Vec<(String, &'a Value)>,
    /// What is being written out, outermost first.
    inlining: Vec<&'a Value>,
    bytes_left: usize,
    is_whole: bool,
}

impl<'a> Simplifier<'a> {
    fn node(&mut self, schema: &'a Value, position: Position, depth: usize) -> Node {
        let depth = depth + 1;
        let mut node = self.own_keywords(schema, depth);
        self.add_items(&mut node, schema, depth);

        // llama.cpp reads a union and ignores the properties beside it.
        let parts = list(&schema["allOf"]);
        let has_properties = parts.iter().chain([schema]).any(|it| it["properties"].is_object());
        let position = if has_properties { Position::Object } else { position };
        let of_parts = if position == Position::Alone { Position::Part } else { position };

        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.follow(reference, position, depth);
            merge(&mut node, target);
        }
        for part in parts {
            merge(&mut node, self.node(part, of_parts, depth));
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches = list(&schema[keyword]).iter().filter(|branch| **branch != false);
            let branches: Vec<_> =
                branches.map(|branch| self.node(branch, position, depth)).collect();
            if position == Position::Object {
                flatten(&mut node, keyword, &branches);
            } else {
                merge(&mut node, either(branches));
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
            // No provider is sent those, so the names that they allow are now additional ones.
            let others = node.insert("additionalProperties".into(), true.into());
            if let Some(others) = others {
                words::tell(&mut node, "additionalProperties", &others);
            }
        }
        node
    }

    /// A tuple becomes a list of any of its items. OpenAI refuses `prefixItems` without `items`,
    /// and given both, llama.cpp reads only `items`.
    fn add_items(&mut self, node: &mut Node, schema: &'a Value, depth: usize) {
        let (leading, rest) = match &schema["items"] {
            Value::Array(leading) => (leading.as_slice(), &schema["additionalItems"]),
            rest => (list(&schema["prefixItems"]), rest),
        };
        let mut items: Vec<_> =
            leading.iter().map(|item| self.node(item, Position::Alone, depth)).collect();
        if items.iter().any(|item| *item != items[0]) {
            words::tell_order(node, &items);
        }
        let is_full = schema["maxItems"].as_u64().is_some_and(|most| most <= leading.len() as u64);
        if *rest == false && !is_full {
            node.insert("maxItems".into(), leading.len().into());
        } else if !rest.is_null() && !is_full {
            items.push(self.node(rest, Position::Alone, depth));
        }
        if !items.is_empty() {
            node.insert("items".into(), either(items).into());
        }
    }

    fn follow(&mut self, reference: &str, position: Position, depth: usize) -> Node {
        let root = self.root;
        let name = reference.rsplit('/').next().unwrap_or_default();
        let Some(target) = reference.strip_prefix('#').and_then(|path| root.pointer(path)) else {
            return self.leave_out(name, &Value::Null);
        };
        if self.keeps_references && position == Position::Alone {
            let reference = format!("#/$defs/{}", self.define(name, target));
            return Node::from_iter([("$ref".into(), reference.into())]);
        }
        let is_recursive = self.inlining.iter().any(|outer| ptr::eq(*outer, target));
        if is_recursive || depth > INLINED_DEPTH || self.bytes_left == 0 {
            return self.leave_out(name, target);
        }
        self.bytes_left = self.bytes_left.saturating_sub(target.to_string().len());
        self.inlining.push(target);
        let node = self.node(target, position, depth);
        self.inlining.pop();
        node
    }

    /// Gives the target's name under `$defs`, since the place where it stood may be gone.
    fn define(&mut self, name: &str, target: &'a Value) -> String {
        if let Some((name, _)) = self.definitions.iter().find(|(_, it)| ptr::eq(*it, target)) {
            return name.clone();
        }
        let mut name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        while name.is_empty() || self.definitions.iter().any(|(taken, _)| *taken == name) {
            name += &self.definitions.len().to_string();
        }
        self.definitions.push((name.clone(), target));
        name
    }

    fn leave_out(&mut self, name: &str, target: &Value) -> Node {
        self.is_whole = false;
        let mut node = Node::from_iter(target.get("type").map(|it| ("type".into(), it.clone())));
        words::tell_reference(&mut node, name);
        node
    }
}
