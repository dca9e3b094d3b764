//! Fills in a form, with one line for each field.

use anyhow::{anyhow, bail};
use folkmoot_host::{Answer, QuestionKind};
use serde_json::{Map, Value, json};

pub(super) struct Form {
    schema: Value,
    values: Map<String, Value>,
    /// How many fields have been asked for.
    position: usize,
}

impl Form {
    pub(super) fn new(schema: Value) -> Self {
        Self { schema, values: Map::new(), position: 0 }
    }

    /// Returns what to ask next, unless the form is complete.
    pub(super) fn prompt(&self) -> Option<String> {
        let (name, field) = self.next_field()?;
        Some(format!("{}:", describe_field(&self.schema, name, field)))
    }

    /// Takes a line for the next field. An empty one leaves the field out, or takes its default.
    pub(super) fn enter(&mut self, line: &str) -> anyhow::Result<()> {
        let Some((name, field)) = self.next_field() else { return Ok(()) };
        if !line.is_empty() {
            let schema = json!({ "type": "object", "properties": { name: field } });
            let alone = QuestionKind::form("", schema).map_err(|reason| anyhow!(reason))?;
            let answer = Answer::Text(json!({ name: parse(field, line) }).to_string().into());
            if let Some(Value::Object(values)) = alone.form_values(&answer)? {
                self.values.extend(values);
            }
        } else if is_required(&self.schema, name) && field["default"].is_null() {
            bail!("This needs a value.");
        }
        self.position += 1;
        Ok(())
    }

    pub(super) fn answer(&self) -> Answer {
        Answer::Text(json!(self.values).to_string().into())
    }

    fn next_field(&self) -> Option<(&String, &Value)> {
        self.schema["properties"].as_object()?.iter().nth(self.position)
    }
}

/// Returns a line about each of a form's fields.
pub(super) fn describe_fields(schema: &Value) -> impl Iterator<Item = String> {
    let fields = schema["properties"].as_object().into_iter().flatten();
    fields.map(|(name, field)| describe_field(schema, name, field))
}

/// Returns a text such as `seats (How many?; integer; default 2)`.
fn describe_field(schema: &Value, name: &str, field: &Value) -> String {
    let mut notes: Vec<String> = Vec::new();
    notes.extend(field["description"].as_str().or(field["title"].as_str()).map(Into::into));
    match field["type"].as_str() {
        Some("boolean") => notes.push("y or n".into()),
        Some("array") => notes.push(format!("any of {}", choices(&field["items"]).join(", "))),
        _ if !choices(field).is_empty() => {
            notes.push(format!("one of {}", choices(field).join(", ")))
        }
        Some("string") | None => notes.extend(field["format"].as_str().map(Into::into)),
        Some(other) => notes.push(other.into()),
    }
    if !field["default"].is_null() {
        notes.push(format!("default {}", field["default"]));
    } else if !is_required(schema, name) {
        notes.push("optional".into());
    }
    if notes.is_empty() { name.into() } else { format!("{name} ({})", notes.join("; ")) }
}

fn choices(field: &Value) -> Vec<String> {
    let listed = ["enum", "oneOf", "anyOf"].into_iter().find_map(|key| field[key].as_array());
    let describe = |choice: &Value| match (choice["const"].as_str(), choice["title"].as_str()) {
        (Some(value), Some(title)) => Some(format!("{value} = {title}")),
        (value, _) => value.or(choice.as_str()).map(Into::into),
    };
    listed.into_iter().flatten().filter_map(describe).collect()
}

/// A number stays text here. The form's check converts it.
fn parse(field: &Value, line: &str) -> Value {
    match (field["type"].as_str(), line.to_lowercase().as_str()) {
        (Some("boolean"), "y" | "yes") => true.into(),
        (Some("boolean"), "n" | "no") => false.into(),
        (Some("array"), _) => {
            line.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
        }
        _ => line.into(),
    }
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
}
