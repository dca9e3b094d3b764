//! Checks a call's arguments against the tool's schema.

mod coerce;

use serde_json::Value;

use super::{storable, text::shorten};

/// A schema with any of these keywords may allow arguments that `properties` does not name.
const RULES_FOR_OTHERS: [&str; 9] = [
    "additionalProperties",
    "patternProperties",
    "unevaluatedProperties",
    "dependentSchemas",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "$ref",
];
const REASONS_SHOWN: usize = 5;

/// A tool's compiled schema.
pub(crate) struct ArgumentValidator {
    schema: Value,
    validator: jsonschema::Validator,
    /// The arguments to keep, or `None` to keep all.
    declared: Option<Vec<String>>,
}

impl ArgumentValidator {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        if schema["type"] != "object" {
            return Err("it must describe an object".into());
        }
        let validator = jsonschema::validator_for(schema).map_err(|error| error.to_string())?;
        let named = schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|properties| properties.keys().cloned());
        let required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let has_no_rule_for_others = RULES_FOR_OTHERS.iter().all(|rule| schema.get(rule).is_none());
        let declared =
            has_no_rule_for_others.then(|| named.chain(required.map(Into::into)).collect());
        Ok(Self { schema: schema.clone(), validator, declared })
    }

    /// The arguments to call with, or what to tell the model.
    pub(crate) fn check(&self, arguments: &Value) -> Result<Value, String> {
        let mut arguments = match arguments {
            // The object may have been written as a string.
            Value::String(text) => {
                serde_json::from_str(text).map_err(|error| format!("they are not JSON: {error}"))?
            }
            other => other.clone(),
        };
        let fields = arguments.as_object_mut().ok_or("they must be a JSON object")?;
        if let Some(declared) = &self.declared {
            fields.retain(|name, _| declared.contains(name));
        }
        let arguments = storable(coerce::coerce(&self.schema, &arguments));
        if !arguments.is_object() {
            return Err("they must be a JSON object, nested at most 64 deep".into());
        }
        match schema_violations(&self.validator, &arguments) {
            Some(violations) => Err(violations),
            None => Ok(arguments),
        }
    }
}

/// Why a value does not pass a schema, in few enough words for a model.
pub(crate) fn schema_violations(
    validator: &jsonschema::Validator,
    value: &Value,
) -> Option<String> {
    let reasons = validator.iter_errors(value).take(REASONS_SHOWN).map(|error| {
        let value = error.instance().to_string();
        let reason = error.masked_with(shorten(&value, 80).into_owned()).to_string();
        match error.instance_path().to_string().strip_prefix('/') {
            Some(path) => format!("`{path}`: {reason}"),
            None => reason,
        }
    });
    reasons.reduce(|all, reason| format!("{all}; {reason}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(rule: Option<bool>, arguments: Value) -> Result<Value, String> {
        let mut schema = json!({
            "type": "object", "required": ["a"],
            "properties": { "a": { "type": "integer", "maximum": 255 } },
        });
        if let Some(allowed) = rule {
            schema["additionalProperties"] = allowed.into();
        }
        ArgumentValidator::new(&schema)?.check(&arguments)
    }

    #[test]
    fn undeclared_arguments_are_dropped_unless_the_schema_has_a_rule_for_them() {
        let given = json!({ "a": 1, "extra": 2 });
        assert_eq!(check(None, given.clone()), Ok(json!({ "a": 1 })));
        assert_eq!(check(Some(true), given.clone()), Ok(given.clone()));
        assert!(check(Some(false), given).is_err_and(|reason| reason.contains("extra")));
    }

    #[test]
    fn a_reason_names_the_argument_and_the_rule() {
        for (arguments, reason) in [
            (json!({ "a": 256 }), "`a`: 256 is greater than the maximum of 255"),
            (json!({}), "\"a\" is a required property"),
            (json!([1]), "they must be a JSON object"),
            (json!("{\"a\":"), "they are not JSON: EOF while parsing a value at line 1 column 5"),
        ] {
            assert_eq!(check(None, arguments), Err(reason.into()));
        }
    }

    #[test]
    fn a_huge_value_is_not_repeated_to_the_model() {
        assert!(
            check(None, json!({ "a": "x".repeat(100_000) }))
                .is_err_and(|reason| reason.len() < 200)
        );
    }

    #[test]
    fn a_schema_cannot_reach_outside_itself() {
        let schema =
            json!({ "type": "object", "properties": { "a": { "$ref": "file:///schema.json" } } });
        assert!(ArgumentValidator::new(&schema).is_err());
    }
}
