//! Makes one simplified schema of several.

use serde_json::{Map, Value};

use crate::schema::{Node, required, words};

/// A schema for the values that pass any of these.
pub(super) fn either(branches: Vec<Node>) -> Node {
    let mut distinct = Vec::new();
    for branch in branches {
        if !distinct.contains(&branch) {
            distinct.push(branch);
        }
    }
    if distinct.len() <= 1 {
        return distinct.pop().unwrap_or_default();
    }
    Node::from_iter([("anyOf".into(), distinct.into())])
}

/// Adds what `other` asks for. Where both have a keyword, the other's is said in words.
pub(super) fn merge(node: &mut Node, other: Node) {
    for (keyword, value) in other {
        let Some(own) = node.get_mut(&keyword) else {
            node.insert(keyword, value);
            continue;
        };
        match (keyword.as_str(), own, value) {
            (_, own, value) if *own == value => {}
            ("description", Value::String(own), Value::String(more)) => words::append(own, &more),
            ("items", Value::Object(own), Value::Object(more)) => merge(own, more),
            ("required", Value::Array(own), Value::Array(mut more)) => {
                more.retain(|name| !own.contains(name));
                own.extend(more);
            }
            ("properties", Value::Object(own), Value::Object(more)) => merge_properties(own, more),
            (_, _, value) => words::tell(node, &keyword, &value),
        }
    }
}

fn merge_properties(properties: &mut Map<String, Value>, more: Map<String, Value>) {
    for (name, property) in more {
        match (properties.get_mut(&name), property) {
            (Some(Value::Object(own)), Value::Object(other)) => merge(own, other),
            (_, property) => _ = properties.insert(name, property),
        }
    }
}

/// Gives an object the properties of all the branches of a union, and says which go together.
pub(super) fn flatten(node: &mut Node, keyword: &str, branches: &[Node]) {
    let Some(first) = branches.first() else { return };
    let properties = || branches.iter().filter_map(|branch| branch.get("properties")?.as_object());

    let mut offered = Map::new();
    for name in properties().flat_map(Map::keys) {
        let is_own = node.get("properties").is_some_and(|own| own.get(name).is_some());
        if !is_own && !offered.contains_key(name) {
            let forms = properties().filter_map(|named| named.get(name)?.as_object().cloned());
            offered.insert(name.clone(), either(forms.collect()).into());
        }
    }
    let mut common = Node::new();
    if !offered.is_empty() {
        common.insert("properties".into(), offered.into());
    }
    let mut always = required(first).to_vec();
    always.retain(|name| branches.iter().all(|branch| required(branch).contains(name)));
    if !always.is_empty() {
        common.insert("required".into(), always.into());
    }
    merge(node, common);
    words::tell_forms(node, keyword, branches);
}
