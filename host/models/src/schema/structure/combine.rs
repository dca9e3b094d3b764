//! Combines several simplified schemas into one.

use serde_json::{Map, Value};

use crate::schema::{Node, description, required};

/// Returns a schema for the values that match any of the branches.
pub(super) fn any_of(branches: Vec<Node>) -> Node {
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

/// Adds the constraints of `other`. If both have a keyword that cannot be merged, the value from
/// `other` goes into the description.
pub(super) fn merge(node: &mut Node, other: Node) {
    for (keyword, value) in other {
        let Some(own) = node.get_mut(&keyword) else {
            node.insert(keyword, value);
            continue;
        };
        match (keyword.as_str(), own, value) {
            (_, own, value) if *own == value => {}
            ("description", Value::String(own), Value::String(more)) => {
                description::append(own, &more)
            }
            ("items", Value::Object(own), Value::Object(more)) => merge(own, more),
            ("required", Value::Array(own), Value::Array(mut more)) => {
                more.retain(|name| !own.contains(name));
                own.extend(more);
            }
            ("properties", Value::Object(own), Value::Object(more)) => merge_properties(own, more),
            (_, _, value) => description::add_keyword(node, &keyword, &value),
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

/// Adds the properties of every branch of a union to an object, and describes which of them go
/// together.
pub(super) fn flatten(node: &mut Node, keyword: &str, branches: &[Node]) {
    let Some(first) = branches.first() else { return };
    let properties = || branches.iter().filter_map(|branch| branch.get("properties")?.as_object());

    let mut offered = Map::new();
    for name in properties().flat_map(Map::keys) {
        let is_own = node.get("properties").is_some_and(|own| own.get(name).is_some());
        if !is_own && !offered.contains_key(name) {
            let forms = properties().filter_map(|named| named.get(name)?.as_object().cloned());
            offered.insert(name.clone(), any_of(forms.collect()).into());
        }
    }
    let mut common = Node::new();
    if !offered.is_empty() {
        common.insert("properties".into(), offered.into());
    }
    let mut always_required = required(first).to_vec();
    always_required.retain(|name| branches.iter().all(|branch| required(branch).contains(name)));
    if !always_required.is_empty() {
        common.insert("required".into(), always_required.into());
    }
    merge(node, common);
    description::add_branches(node, keyword, branches);
}
