//! Holds a member's message to a JSON Schema.

use std::sync::Arc;

use serde_json::Value;

use crate::types::{Content, schema_violations};

pub(crate) struct OutputSchema {
    pub(crate) schema: Arc<Value>,
    validator: jsonschema::Validator,
}

impl OutputSchema {
    pub(crate) fn new(schema: Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(&schema).map_err(|error| error.to_string())?;
        Ok(Self { schema: Arc::new(schema), validator })
    }

    pub(crate) fn instruction(&self) -> String {
        format!("Answer with nothing but JSON that passes this JSON Schema:\n{}", self.schema)
    }

    /// The JSON of an answer, without any fence around it, or what is wrong with it.
    pub(crate) fn check(&self, answer: &Content) -> Result<Content, String> {
        let text = answer.text().trim();
        let fenced =
            text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
        let json = fenced.map_or(text, |(_language, json)| json.trim());
        let value: Value =
            serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
        match schema_violations(&self.validator, &value) {
            Some(violations) => Err(violations),
            None => Ok(json.into()),
        }
    }
}
