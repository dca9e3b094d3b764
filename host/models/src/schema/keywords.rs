//! Which keywords each provider is sent.

use std::mem;

use serde_json::{Value, json};

use super::{Node, children, has_type, list, required, words};

/// llama.cpp refuses a grammar that repeats something 2,000 times.
const MOST_REPETITIONS: u64 = 1000;
/// A bound past this only says that a number has 64 bits, and llama.cpp overflows on some.
const LARGEST_BOUND: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A part of JSON Schema that some providers take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subset {
    /// What OpenAI, Anthropic's tools and llama.cpp all take.
    Common,
    /// What Gemini's SDK lists as supported.
    Gemini,
    /// What every Ollama keeps of a tool. All but the newest drop the rest without a word.
    OllamaTool,
    /// What Anthropic holds an answer to.
    AnthropicAnswer,
}

impl Subset {
    /// Gemini and Anthropic take a reference only in some places, and Ollama drops it.
    pub(super) fn has_references(self) -> bool {
        self == Self::Common
    }

    fn takes(self, keyword: &str, value: &Value) -> bool {
        let is_common = self == Self::Common;
        let has_bounds = is_common || self == Self::Gemini;
        let is_few = || value.as_u64().is_some_and(|count| count <= MOST_REPETITIONS);
        match keyword {
            "type" | "description" | "properties" | "required" | "items" | "anyOf" => true,
            "$ref" | "$defs" => self.has_references(),
            "additionalProperties" => self != Self::OllamaTool,
            "enum" => list(value).iter().all(|option| self.takes_option(option)),
            "minimum" | "maximum" => has_bounds,
            "minItems" | "maxItems" => has_bounds && is_few(),
            "minLength" | "maxLength" => is_common && is_few(),
            // In draft 4 these are booleans.
            "exclusiveMinimum" | "exclusiveMaximum" => is_common && value.is_number(),
            "format" => is_common || (self == Self::Gemini && value == "date-time"),
            "pattern" => is_common && value.as_str().is_some_and(is_plain),
            "title" | "default" | "examples" | "const" | "multipleOf" | "uniqueItems"
            | "minProperties" | "maxProperties" => is_common,
            _ => false,
        }
    }

    fn takes_option(self, option: &Value) -> bool {
        match self {
            Self::Common | Self::OllamaTool => true,
            Self::Gemini => option.is_string() || option.is_number(),
            Self::AnthropicAnswer => !option.is_array() && !option.is_object(),
        }
    }
}

/// Makes a simplified schema keep to the subset.
pub(super) fn restrict_top(top: &mut Node, subset: Subset) {
    // OpenAI refuses these at the top.
    for keyword in ["enum", "const"] {
        if let Some(value) = top.shift_remove(keyword) {
            words::tell(top, keyword, &value);
        }
    }
    restrict(top, subset);
}

fn restrict(node: &mut Node, subset: Subset) {
    if subset != Subset::Common
        && let Some(constant) = node.shift_remove("const")
    {
        node.insert("enum".into(), json!([constant]));
    }
    add_implied(node);

    let mut refused = Vec::new();
    for (keyword, value) in mem::take(node) {
        if is_vast_bound(&keyword, &value) {
            continue;
        }
        if subset.takes(&keyword, &value) {
            node.insert(keyword, value);
        } else {
            refused.push((keyword, value));
        }
    }
    for (keyword, value) in refused {
        words::tell(node, &keyword, &value);
    }
    if node.is_empty() {
        // llama.cpp takes an empty schema for that of an object.
        node.insert("description".into(), "Any JSON value.".into());
    }
    children(node).into_iter().for_each(|child| restrict(child, subset));
}

/// Spells out what JSON Schema leaves unsaid, and some server needs.
fn add_implied(node: &mut Node) {
    if has_type(node, "array") {
        node.entry("items").or_insert_with(|| json!({}));
    }
    if node.get("enum").is_some_and(|options| list(options).iter().all(Value::is_string)) {
        node.entry("type").or_insert_with(|| "string".into());
    }
    let required = required(node).to_vec();
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        for name in required.iter().filter_map(Value::as_str) {
            properties.entry(name).or_insert_with(|| json!({}));
        }
    }
}

fn is_vast_bound(keyword: &str, value: &Value) -> bool {
    matches!(keyword, "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum")
        && value.as_f64().is_some_and(|bound| bound.abs() > LARGEST_BOUND)
}

/// Whether llama.cpp makes a sound grammar of a regular expression. It needs both anchors, knows
/// no class such as `\d` and no lookaround, and lets `.` and `[^a]` run past the closing quote.
fn is_plain(pattern: &str) -> bool {
    let Some(inner) = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')) else {
        return false;
    };
    let is_known =
        |letter: char| letter.is_ascii_alphanumeric() || "[]{}()|,+*?-_ ".contains(letter);
    let mut numbers = inner.split(|letter: char| !letter.is_ascii_digit());
    !inner.is_empty()
        && inner.chars().all(is_known)
        && !inner.contains("(?")
        && numbers.all(|number| number.len() <= 2)
}
