//! The schemas that real servers are known to refuse, so that the mocks can refuse them too.

use folkmoot_host::Provider;
use serde_json::Value;

const GEMINI_KEYWORDS: &str = "$id $defs $ref $anchor type format title description enum items \
    prefixItems minItems maxItems minimum maximum anyOf oneOf properties additionalProperties required";
const ANTHROPIC_KEYWORDS: &str =
    "$defs $ref type description enum const items anyOf properties additionalProperties required";

/// Checks the schemas in the body of a request, which may be in any provider's API.
pub(crate) fn check(provider: Provider, request: &Value) -> Result<(), String> {
    for schema in tool_schemas(request) {
        check_top(schema)?;
        check_all(provider, schema)?;
    }
    let Some(schema) = answer_schema(request) else { return Ok(()) };
    check_top(schema)?;
    check_all(provider, schema)?;
    if request.pointer("/output_config/format/schema").is_some() {
        subschemas(schema).into_iter().try_for_each(check_anthropic_answer)?;
    }
    Ok(())
}

pub(super) fn tool_schemas(request: &Value) -> Vec<&Value> {
    let pointers =
        ["/function/parameters", "/parameters", "/input_schema", "/parametersJsonSchema"];
    let tools = request.pointer("/tools/0/functionDeclarations").unwrap_or(&request["tools"]);
    let schemas =
        list(tools).iter().map(|tool| pointers.iter().find_map(|path| tool.pointer(path)));
    schemas.flatten().collect()
}

pub(super) fn answer_schema(request: &Value) -> Option<&Value> {
    let pointers = [
        "/response_format/json_schema/schema",
        "/text/format/schema",
        "/output_config/format/schema",
        "/generationConfig/responseJsonSchema",
        "/format",
    ];
    pointers.iter().find_map(|path| request.pointer(path)).filter(|schema| schema.is_object())
}

fn check_top(schema: &Value) -> Result<(), String> {
    let is_union = ["oneOf", "anyOf", "allOf", "enum", "const", "not"]
        .iter()
        .any(|keyword| schema.get(keyword).is_some());
    refuse_if(
        schema["type"] != "object" || is_union,
        "it must have type 'object' and no 'oneOf', 'anyOf', 'allOf', 'enum' or 'not' at the top level",
    )?;
    refuse_if(!schema["properties"].is_object(), "an object is missing properties")
}

fn check_all(provider: Provider, root: &Value) -> Result<(), String> {
    for schema in subschemas(root) {
        // Ollama and llama.cpp do not accept `true` or `false` as a schema.
        let keywords = schema.as_object().ok_or("Invalid schema: it is no object")?;
        refuse_if(has_type(schema, "array") && !schema["items"].is_object(), "no items")?;
        if let Some(reference) = schema["$ref"].as_str() {
            let target = reference.strip_prefix('#').filter(|path| !path.is_empty());
            refuse_if(target.and_then(|path| root.pointer(path)).is_none(), "unsupported ref")?;
        }
        if matches!(provider, Provider::Gemini | Provider::GeminiOpenAi) {
            check_keywords(schema, GEMINI_KEYWORDS)?;
            refuse_if(keywords.contains_key("$ref") && keywords.len() > 1, "$ref is not alone")?;
        } else {
            check_grammar(schema)?;
        }
    }
    Ok(())
}

/// Refuses what llama.cpp and LM Studio refuse. They may be serving under any other provider's name.
fn check_grammar(schema: &Value) -> Result<(), String> {
    if let Some(pattern) = schema["pattern"].as_str() {
        refuse_if(
            !pattern.starts_with('^') || !pattern.ends_with('$'),
            "Pattern must start with '^' and end with '$'",
        )?;
        let has_class = [r"\d", r"\w", r"\s", r"\b", r"\p"]
            .iter()
            .any(|class| pattern.to_lowercase().contains(class));
        refuse_if(has_class, "failed to parse grammar: unknown escape")?;
    }
    let counts = ["minLength", "maxLength", "minItems", "maxItems"];
    let is_long = counts.iter().any(|keyword| schema[keyword].as_u64() >= Some(2000));
    refuse_if(is_long, "failed to parse grammar: too many repetitions")?;
    refuse_if(
        schema["exclusiveMinimum"].is_boolean() || schema["exclusiveMaximum"].is_boolean(),
        "a bound must be a number",
    )
}

fn check_anthropic_answer(schema: &Value) -> Result<(), String> {
    check_keywords(schema, ANTHROPIC_KEYWORDS)?;
    let is_typed = ["type", "enum", "const", "anyOf", "$ref"]
        .iter()
        .any(|keyword| schema.get(keyword).is_some());
    refuse_if(!is_typed, "a value has no type")?;
    refuse_if(
        has_type(schema, "object") && schema["additionalProperties"] != false,
        "an object must have additionalProperties: false",
    )
}

fn check_keywords(schema: &Value, known: &str) -> Result<(), String> {
    schema.as_object().into_iter().flatten().try_for_each(|(keyword, _)| {
        refuse_if(!known.split(' ').any(|name| name == keyword), &format!("unknown name {keyword}"))
    })
}

/// Returns a schema and all the schemas inside it.
fn subschemas(schema: &Value) -> Vec<&Value> {
    let mut inner = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => {
                inner.extend(named.values());
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(each)) => {
                inner.extend(each);
            }
            ("items" | "additionalProperties" | "propertyNames" | "not", Value::Object(_)) => {
                inner.push(value);
            }
            _ => {}
        }
    }
    [schema].into_iter().chain(inner.into_iter().flat_map(subschemas)).collect()
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || list(&schema["type"]).iter().any(|kind| kind == name)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn refuse_if(is_wrong: bool, reason: &str) -> Result<(), String> {
    if is_wrong { Err(format!("Invalid schema: {reason}")) } else { Ok(()) }
}
