//! Checks what a person has entered in a form.

use serde_json::{Map, Value};

use crate::types::{ArgumentValidator, schema_violations};

pub(super) fn check_schema(schema: &Value) -> Result<(), String> {
    match ArgumentValidator::new(schema) {
        Ok(_) => Ok(()),
        Err(reason) => Err(format!("its form's schema is invalid: {reason}")),
    }
}

/// Adds the defaults to a JSON object, and checks it as a tool's arguments are checked.
pub(super) fn fill(schema: &Value, json: &str) -> Result<Value, String> {
    let mut values: Map<String, Value> = serde_json::from_str(json)
        .map_err(|error| format!("they are not a JSON object: {error}"))?;
    let no_fields = Map::new();
    let fields = schema["properties"].as_object().unwrap_or(&no_fields);
    // A misspelt name must not lead to the field's default being sent.
    if let Some(name) = values.keys().find(|name| !fields.contains_key(*name)) {
        return Err(format!("it has no field `{name}`"));
    }
    for (name, field) in fields {
        if let Some(default) = field.get("default").filter(|default| !default.is_null()) {
            values.entry(name).or_insert_with(|| default.clone());
        }
    }
    let values = ArgumentValidator::new(schema)?.check(&values.into())?;

    // Unlike a tool's arguments, a form's values must also have their `format`, such as `email`.
    let validator = jsonschema::options().should_validate_formats(true).build(schema);
    match schema_violations(&validator.map_err(|error| error.to_string())?, &values) {
        Some(violations) => Err(violations),
        None => Ok(values),
    }
}
