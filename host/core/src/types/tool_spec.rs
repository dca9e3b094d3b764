//! How a tool is described to a model.

use serde_json::Value;

/// A tool's name, purpose and parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    name: String,
    wire_name: String,
    description: String,
    parameters: Value,
}

impl ToolSpec {
    /// `name` may be any text. `parameters` is the JSON Schema of an object.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        mut parameters: Value,
    ) -> Self {
        if let Some(schema) = parameters.as_object_mut() {
            // Both are optional in JSON Schema. Whoever reads a tool's parameters may count on them.
            schema.entry("type").or_insert_with(|| "object".into());
            schema.entry("properties").or_insert_with(|| Value::Object(Default::default()));
        }
        let name = name.into();
        Self { wire_name: wire_name(&name), name, description: description.into(), parameters }
    }

    /// Its name in team files and events.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name for models, which matches `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
    pub fn wire_name(&self) -> &str {
        &self.wire_name
    }

    /// What it is for.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments.
    pub fn parameters(&self) -> &Value {
        &self.parameters
    }
}

/// The name itself if every provider accepts it, or else what is left of it and a hash.
pub(crate) fn wire_name(name: &str) -> String {
    let fits = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    let starts = |letter: char| letter.is_ascii_alphabetic() || letter == '_';
    if name.len() <= 64 && name.starts_with(starts) && name.chars().all(fits) {
        return name.into();
    }
    let words: Vec<&str> =
        name.split(|letter| !fits(letter)).filter(|word| !word.is_empty()).collect();
    let slug = words.join("_");
    let slug = match slug.trim_start_matches(|letter| !starts(letter)) {
        "" => "tool",
        slug => slug,
    };
    format!("{slug:.55}_{:.8}", blake3::hash(name.as_bytes()).to_hex().as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_name_gets_a_distinct_wire_name_that_providers_accept() {
        assert_eq!(wire_name("get-weather_2"), "get-weather_2");
        let long = "x".repeat(65);
        let names = ["搜索工具", "翻译工具", "", "2fa", "a.b", "a b", &long, &format!("{long}y")];
        let encoded: std::collections::HashSet<_> = names.map(wire_name).into();
        assert_eq!(encoded.len(), names.len());
        for name in encoded {
            assert_eq!(wire_name(&name), name, "{name} does not fit");
        }
    }

    #[test]
    fn a_schema_without_properties_gets_them() {
        let spec = ToolSpec::new("now", "", json!({ "type": "object" }));
        assert_eq!(spec.parameters(), &json!({ "type": "object", "properties": {} }));
    }
}
