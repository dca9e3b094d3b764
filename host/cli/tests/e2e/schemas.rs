//! Schemas as each provider is sent them.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

pub(crate) mod refusals;
mod sdk_types;

use folkmoot_host::{Member, Provider, Tool, ToolContext, ToolOutput, ToolSpec, async_trait};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    providers::mock::{Answer, Mock, say},
    support::*,
};

/// One provider for each API, including Gemini's OpenAI-compatible one.
const PROVIDERS: [Provider; 6] = [
    Provider::OpenAi,
    Provider::OpenAiResponses,
    Provider::Anthropic,
    Provider::Gemini,
    Provider::GeminiOpenAi,
    Provider::Ollama,
];

/// A valid schema that some real server refuses.
#[derive(Deserialize)]
pub(crate) struct Awkward {
    pub(crate) name: String,
    pub(crate) schema: Value,
    valid: Vec<Value>,
    /// Texts that the request must still contain, so that the model learns the schema's rules.
    mentions: Vec<String>,
}

pub(crate) fn awkward() -> Vec<Awkward> {
    serde_json::from_str(include_str!("schemas/awkward.json")).unwrap()
}

/// A tool of any schema, which returns its arguments.
pub(crate) struct Echo(ToolSpec);

impl Echo {
    pub(crate) fn new(schema: Value) -> Self {
        Self::named("echo", schema)
    }

    pub(crate) fn named(name: &str, schema: Value) -> Self {
        Self(ToolSpec::new(name, "Echoes.", schema))
    }
}

#[async_trait]
impl Tool for Echo {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> ToolOutput {
        ToolOutput::ok(arguments.to_string())
    }
}

/// Runs one turn, checks that the mock accepted its only request, and returns that request.
async fn request(provider: Provider, configure: impl FnOnce(Member) -> Member) -> Value {
    let mock = Mock::new(provider, [say("{}")]);
    let ann = configure(mock.member("ann", |model| model)).max_repairs(0);
    let captured = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(captured.all("model_reply").len(), 1, "{provider}: {captured:?}");
    let [request] = mock.requests().try_into().unwrap();
    assert_eq!(refusals::check(provider, &request), Ok(()), "{provider}: {request}");
    request
}

async fn as_parameters(provider: Provider, schema: Value) -> Value {
    let request = request(provider, |ann| ann.with_tool(Echo::new(schema))).await;
    refusals::tool_schemas(&request)[0].clone()
}

async fn as_answer(provider: Provider, schema: Value) -> Option<Value> {
    let request = request(provider, |ann| ann.with_output_schema(schema)).await;
    refusals::answer_schema(&request).cloned()
}

fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

#[test]
fn the_mocks_refuse_each_awkward_schema_as_it_is_written() {
    for Awkward { name, schema, .. } in awkward() {
        let request = json!({ "tools": [{ "function": { "parameters": schema } }] });
        assert!(refusals::check(Provider::OpenAi, &request).is_err(), "{name}");
    }
}

#[tokio::test]
async fn any_tool_is_accepted_with_its_valid_calls_allowed_and_its_rules_described() {
    for provider in PROVIDERS {
        for Awkward { name, schema, valid, mentions } in awkward() {
            let tool = Echo::new(schema.clone());
            let request = request(provider, |ann| ann.with_tool(tool)).await;
            let sent = refusals::tool_schemas(&request)[0];
            for arguments in &valid {
                assert!(jsonschema::is_valid(&schema, arguments), "{name}: {arguments}");
                assert!(jsonschema::is_valid(sent, arguments), "{provider} {name}: {sent}");
            }
            for text in &mentions {
                assert_has(request["tools"].to_string(), text);
            }
        }
    }
}

#[tokio::test]
async fn any_output_schema_is_accepted_and_forbids_no_valid_answer() {
    for provider in PROVIDERS {
        let mut withheld = Vec::new();
        for Awkward { name, schema, valid, .. } in awkward() {
            let Some(sent) = as_answer(provider, schema).await else {
                withheld.push(name);
                continue;
            };
            let allows = |answer| jsonschema::is_valid(&sent, answer);
            assert!(valid.iter().all(allows), "{provider} {name}: {sent}");
        }
        let expected: &[&str] = match provider {
            Provider::Anthropic => &["tuples", "recursive", "open"],
            Provider::Gemini | Provider::GeminiOpenAi => &["recursive"],
            _ => &[],
        };
        assert_eq!(withheld, expected, "{provider}");
    }
}

#[tokio::test]
async fn a_schema_that_servers_accept_is_sent_as_it_is() {
    let mut schema = object(json!({
        "count": { "type": "integer", "minimum": 1, "default": 5, "description": "How many." },
        "code": { "type": "string", "pattern": "^[A-Z]{3}$", "maxLength": 3 },
        "places": { "type": "array", "items": { "$ref": "#/$defs/Place" } },
    }));
    schema["$defs"] = json!({ "Place": object(json!({ "name": { "type": "string" } })) });
    assert_eq!(as_parameters(Provider::OpenAi, schema.clone()).await, schema);
    assert_eq!(as_answer(Provider::Ollama, schema.clone()).await, Some(schema));
}

#[tokio::test]
async fn nothing_is_sent_that_llama_cpp_would_read_as_another_type_or_range() {
    let schema = object(json!({
        "any": {},
        "id": { "type": "integer", "minimum": 0, "maximum": u64::MAX },
        "point": { "type": "array", "prefixItems": [{ "type": "number" }], "items": {}, "maxItems": 1 },
    }));
    let expected = object(json!({
        "any": { "description": "Any JSON value." },
        "id": { "type": "integer", "minimum": 0 },
        "point": { "type": "array", "items": { "type": "number" }, "maxItems": 1 },
    }));
    assert_eq!(as_parameters(Provider::OpenAi, schema).await, expected);
    let open = as_answer(Provider::OpenAi, json!({ "type": "object" })).await.unwrap();
    assert_eq!(open["additionalProperties"], true);
}

#[tokio::test]
async fn what_ollama_drops_and_anthropic_refuses_is_put_in_a_description() {
    let schema = object(json!({ "score": { "type": "integer", "minimum": 1 } }));
    let mut expected =
        object(json!({ "score": { "type": "integer", "description": "It must be at least 1." } }));
    assert_eq!(as_parameters(Provider::Ollama, schema.clone()).await, expected);
    expected["additionalProperties"] = false.into();
    assert_eq!(as_answer(Provider::Anthropic, schema).await, Some(expected));
}

#[tokio::test]
async fn references_that_multiply_are_inlined_only_up_to_a_limit() {
    let level = |number: u32| {
        let next = json!({ "$ref": format!("#/$defs/{}", number + 1) });
        (number.to_string(), object(json!({ "left": next, "right": next })))
    };
    let mut definitions: Map<_, _> = (0..30).map(level).collect();
    definitions.insert("30".into(), json!({ "type": "string" }));
    let schema = json!({ "$ref": "#/$defs/0", "$defs": definitions });
    assert!(as_parameters(Provider::Gemini, schema).await.to_string().len() < 1 << 20);
}

#[tokio::test]
async fn arguments_are_still_checked_against_what_was_not_sent() {
    let calls = ["2027", "soon"].map(|year| ("echo", json!({ "year": year })));
    let mock = Mock::new(Provider::OpenAi, [Answer::Say("", calls.into()), say("Done.")]);
    let schema = object(json!({ "year": { "type": "string", "pattern": r"\d{4}" } }));
    let ann = mock.member("ann", |model| model).with_tool(Echo::new(schema)).max_parallel_calls(1);
    let captured = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(captured.results()[0], r#"{"year":"2027"}"#);
    assert_has(captured.results()[1], "does not match");
}
