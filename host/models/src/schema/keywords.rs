//! Decides which keywords each provider is sent.

use std::mem;

use serde_json::{Value, json};

use super::{Node, children, description, has_type, required};
use crate::json;

/// llama.cpp refuses a grammar that repeats something 2,000 times.
const MAX_REPETITIONS: u64 = 1000;
/// A larger bound only says that a number has 64 bits, and some of those overflow in llama.cpp.
const MAX_BOUND: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A subset of JSON Schema that some providers accept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subset {
    /// The keywords that OpenAI, llama.cpp and Anthropic's tools all accept.
    Common,
    /// The keywords that Gemini's SDK lists as supported.
    Gemini,
    /// The keywords of a tool that every version of Ollama keeps. All but the newest silently drop
    /// the others.
    OllamaTool,
    /// The keywords that Anthropic enforces in a structured answer.
    AnthropicAnswer,
}

impl Subset {
    /// Returns whether `$ref` is sent. Gemini and Anthropic accept it only in some places, and
    /// Ollama drops it.
    pub(super) fn has_references(self) -> bool {
        self == Self::Common
    }

    fn accepts(self, keyword: &str, value: &Value) -> bool {
        let is_common = self == Self::Common;
        let has_bounds = is_common || self == Self::Gemini;
        let is_small_count = || value.as_u64().is_some_and(|count| count <= MAX_REPETITIONS);
        match keyword {
            "type" | "description" | "properties" | "required" | "items" | "anyOf" => true,
            "$ref" | "$defs" => self.has_references(),
            "additionalProperties" => self != Self::OllamaTool,
            "enum" => json::items(value).iter().all(|option| self.accepts_option(option)),
            "minimum" | "maximum" => has_bounds,
            "minItems" | "maxItems" => has_bounds && is_small_count(),
            "minLength" | "maxLength" => is_common && is_small_count(),
            // In draft 4 these are booleans.
            "exclusiveMinimum" | "exclusiveMaximum" => is_common && value.is_number(),
            "format" => is_common || (self == Self::Gemini && value == "date-time"),
            "pattern" => is_common && value.as_str().is_some_and(is_supported_pattern),
            "title" | "default" | "examples" | "const" | "multipleOf" | "uniqueItems"
            | "minProperties" | "maxProperties" => is_common,
            _ => false,
        }
    }

    fn accepts_option(self, option: &Value) -> bool {
        match self {
            Self::Common | Self::OllamaTool => true,
            Self::Gemini => option.is_string() || option.is_number(),
            Self::AnthropicAnswer => !option.is_array() && !option.is_object(),
        }
    }
}

/// Restricts a simplified schema to the subset, and moves the other keywords into descriptions.
pub(super) fn restrict_top(top: &mut Node, subset: Subset) {
    // OpenAI refuses these at the top.
    for keyword in ["enum", "const"] {
        if let Some(value) = top.shift_remove(keyword) {
            description::add_keyword(top, keyword, &value);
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

    let mut unsupported = Vec::new();
    for (keyword, value) in mem::take(node) {
        if is_huge_bound(&keyword, &value) {
            continue;
        }
        if subset.accepts(&keyword, &value) {
            node.insert(keyword, value);
        } else {
            unsupported.push((keyword, value));
        }
    }
    for (keyword, value) in unsupported {
        description::add_keyword(node, &keyword, &value);
    }
    if node.is_empty() {
        // llama.cpp treats an empty schema as that of an object.
        node.insert("description".into(), "Any JSON value.".into());
    }
    for child in children(node) {
        restrict(child, subset);
    }
}

/// Adds keywords that JSON Schema implies, and that some servers require.
fn add_implied(node: &mut Node) {
    if has_type(node, "array") {
        node.entry("items").or_insert_with(|| json!({}));
    }
    if node.get("enum").is_some_and(|options| json::items(options).iter().all(Value::is_string)) {
        node.entry("type").or_insert_with(|| "string".into());
    }
    let required = required(node).to_vec();
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        for name in required.iter().filter_map(Value::as_str) {
            properties.entry(name).or_insert_with(|| json!({}));
        }
    }
}

fn is_huge_bound(keyword: &str, value: &Value) -> bool {
    matches!(keyword, "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum")
        && value.as_f64().is_some_and(|bound| bound.abs() > MAX_BOUND)
}

/// Returns whether llama.cpp turns a regular expression into a correct grammar. It needs both
/// anchors, and supports neither classes such as `\d` nor lookaround. It also lets `.` and `[^a]`
/// match past the string's closing quote.
fn is_supported_pattern(pattern: &str) -> bool {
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
