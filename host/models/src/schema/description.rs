//! Writes the constraints that a provider cannot be sent as keywords into the schema's description.

use serde_json::{Map, Value};

use super::{Node, required};
use crate::json;

/// Keywords that a model needs to know about, and that have no sentence of their own. They are
/// quoted as JSON.
const OTHER_RULES: [&str; 22] = [
    "type",
    "anyOf",
    "not",
    "if",
    "then",
    "else",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "contains",
    "minContains",
    "maxContains",
    "unevaluatedItems",
    "minProperties",
    "maxProperties",
    "patternProperties",
    "propertyNames",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "contentEncoding",
    "contentMediaType",
    "deprecated",
];

/// Describes a keyword, unless it makes no difference to a model, as with `$schema`.
pub(super) fn add_keyword(node: &mut Node, keyword: &str, value: &Value) {
    let text = value.as_str().unwrap_or_default();
    let sentence = match keyword {
        "pattern" => format!("It must match the regular expression `{text}`."),
        "format" => format!("Its format is {text}."),
        "minLength" => format!("Its length must be at least {value}."),
        "maxLength" => format!("Its length must be at most {value}."),
        "minItems" => format!("The number of its items must be at least {value}."),
        "maxItems" => format!("The number of its items must be at most {value}."),
        "minimum" => format!("It must be at least {value}."),
        "maximum" => format!("It must be at most {value}."),
        "exclusiveMinimum" if value.is_number() => format!("It must be more than {value}."),
        "exclusiveMaximum" if value.is_number() => format!("It must be less than {value}."),
        "multipleOf" => format!("It must be a multiple of {value}."),
        "uniqueItems" if *value == true => "Its items must all differ.".into(),
        "const" => format!("It must be {value}."),
        "enum" => format!("It must be one of {value}."),
        "default" => format!("The default is {value}."),
        "examples" => format!("Examples: {value}."),
        "additionalProperties" if value.is_object() => {
            format!("Any other field must pass the schema {value}.")
        }
        _ if OTHER_RULES.contains(&keyword) => {
            format!("Its schema also has \"{keyword}\": {value}.")
        }
        _ => return,
    };
    add_sentence(node, &sentence);
}

/// Describes the order of a tuple whose items differ.
pub(super) fn add_item_order(node: &mut Node, items: &[Node]) {
    let name = |item: &Node| {
        let naming = ["title", "const", "enum", "type", "$ref"];
        match naming.into_iter().find_map(|keyword| item.get(keyword)) {
            Some(Value::String(name)) => name.clone(),
            Some(names) => names.to_string(),
            None => "a value".into(),
        }
    };
    let names: Vec<_> = items.iter().map(name).collect();
    add_sentence(node, &format!("Its items are, in order: {}.", names.join(", ")));
}

/// Describes a reference that is not inlined.
pub(super) fn add_reference(node: &mut Node, name: &str) {
    match name {
        "#" => add_sentence(node, "It has the same form as the whole."),
        _ => add_sentence(node, &format!("It is a {name}, of the same form as any around it.")),
    }
}

/// Describes the branches of a union that has been flattened into one object.
pub(super) fn add_branches(node: &mut Node, keyword: &str, branches: &[Node]) {
    let count = if keyword == "oneOf" { "exactly" } else { "at least" };
    let forms: String =
        branches.iter().map(|branch| format!("\n- {}", branch_fields(branch))).collect();
    add_sentence(node, &format!("Give {count} one of these sets of fields:{forms}"));
}

/// Returns a branch's fields, such as `kind = "circle", radius, label (optional)`.
fn branch_fields(branch: &Node) -> String {
    let none = Map::new();
    let properties = branch.get("properties").and_then(Value::as_object).unwrap_or(&none);
    let required: Vec<_> = required(branch).iter().filter_map(Value::as_str).collect();
    let optional = properties.keys().map(String::as_str).filter(|name| !required.contains(name));
    let field = |name: &str| {
        let property = properties.get(name).unwrap_or(&Value::Null);
        match (property.get("const"), json::items(&property["enum"])) {
            (Some(only), _) | (None, [only]) => format!("{name} = {only}"),
            (None, []) => name.into(),
            (None, _) => format!("{name} in {}", property["enum"]),
        }
    };
    let mut fields: Vec<_> = required.iter().copied().map(field).collect();
    fields.extend(optional.map(|name| format!("{} (optional)", field(name))));
    let fields = if fields.is_empty() { "none".into() } else { fields.join(", ") };
    match branch.get("description").and_then(Value::as_str) {
        Some(description) => format!("{fields}: {description}"),
        None => fields,
    }
}

fn add_sentence(node: &mut Node, sentence: &str) {
    match node.get_mut("description") {
        Some(Value::String(description)) => append(description, sentence),
        _ => _ = node.insert("description".into(), sentence.into()),
    }
}

/// Adds a line to a description, unless the description already contains it.
pub(super) fn append(description: &mut String, more: &str) {
    if description.contains(more) {
        return;
    }
    if !description.is_empty() {
        description.push('\n');
    }
    description.push_str(more);
}
