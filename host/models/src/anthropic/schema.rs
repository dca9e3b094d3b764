//! The part of JSON Schema that Anthropic takes. A run checks answers and arguments against the whole.

use serde_json::{Map, Value};

/// A tool's schema may not be a union at its top.
pub(super) fn of_tool(parameters: &Value) -> Value {
    let mut parameters = parameters.clone();
    let is_union = |keyword: &str| ["oneOf", "anyOf", "allOf"].contains(&keyword);
    parameters
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|keyword, _| !is_union(keyword)));
    parameters
}

/// An answer's schema with its objects closed and its bounds left out, or `None` if that would
/// forbid what the schema asks for.
pub(super) fn closed(schema: &Value) -> Option<Value> {
    let each = |schemas: &Value| {
        schemas
            .as_object()?
            .iter()
            .map(|(name, inner)| Some((name.clone(), closed(inner)?)))
            .collect::<Option<Map<_, _>>>()
    };
    let mut kept = Map::new();
    for (keyword, value) in schema.as_object()? {
        let (keyword, value) = match keyword.as_str() {
            "type" | "enum" | "const" | "required" | "description" | "$ref" => {
                (&**keyword, value.clone())
            }
            "items" => ("items", closed(value)?),
            "properties" | "$defs" => (&**keyword, each(value)?.into()),
            "anyOf" | "oneOf" => {
                ("anyOf", value.as_array()?.iter().map(closed).collect::<Option<_>>()?)
            }
            "allOf" | "patternProperties" | "prefixItems" | "definitions" => return None,
            "additionalProperties" if *value != false => return None,
            _ => continue,
        };
        kept.insert(keyword.into(), value);
    }
    let is_object = |kind: &Value| {
        kind == "object" || kind.as_array().is_some_and(|kinds| kinds.contains(&"object".into()))
    };
    if is_object(&schema["type"]) {
        let properties =
            schema["properties"].as_object().filter(|properties| !properties.is_empty())?;
        let mut required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        required.all(|name| properties.contains_key(name)).then_some(())?;
        kept.insert("additionalProperties".into(), false.into());
    }
    ["type", "enum", "const", "anyOf", "$ref"]
        .iter()
        .any(|keyword| kept.contains_key(*keyword))
        .then(|| kept.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_is_closed_only_if_its_answers_stay_possible() {
        let score = |score| json!({ "type": "object", "properties": { "score": score } });
        let expected = json!({ "type": "object", "properties": { "score": { "type": "integer" } }, "additionalProperties": false });
        assert_eq!(closed(&score(json!({ "type": "integer", "minimum": 1 }))), Some(expected));
        for open in [
            score(json!({})),
            score(json!({ "type": "object" })),
            json!({ "type": "object", "required": ["score"] }),
        ] {
            assert_eq!(closed(&open), None, "{open}");
        }
    }
}
