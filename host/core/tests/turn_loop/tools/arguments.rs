//! How the arguments that a model sent are coerced to a tool's schema.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};
use serde_json::{Value, json};

use super::{caller, run_one_turn};
use crate::support::*;

#[tokio::test]
async fn a_value_is_coerced_when_only_one_interpretation_fits_the_schema() {
    let point = json!({ "$ref": "#/$defs/Point" });
    let tagged = |tag: &str, value_type: &str| {
        let properties = json!({ "kind": { "const": tag }, "value": of_type(value_type) });
        json!({ "properties": properties })
    };
    let either = json!({ "oneOf": [tagged("count", "integer"), tagged("name", "string")] });
    let tuple = json!({ "prefixItems": [of_type("string"), of_type("integer")] });
    for (schema, sent, expected) in [
        (of_type("number"), json!("7"), json!(7)),
        (of_type("number"), json!(" 10.0 "), json!(10.0)),
        (of_type("integer"), json!("7.0"), json!(7)),
        (of_type("integer"), json!(2.0), json!(2)),
        (of_type("integer"), json!("18446744073709551615"), json!(u64::MAX)),
        (of_type("boolean"), json!("false"), json!(false)),
        (json!({ "enum": [1, 2] }), json!("2"), json!(2)),
        (json!({ "type": ["integer", "null"] }), json!("null"), json!(null)),
        (
            json!({ "type": "array", "items": of_type("integer") }),
            json!(r#"["1", 2.0]"#),
            json!([1, 2]),
        ),
        (json!({ "anyOf": [point, of_type("null")] }), json!(r#"{"n":"1"}"#), json!({ "n": 1 })),
        (json!({ "items": { "allOf": [point] } }), json!([{ "n": "1" }]), json!([{ "n": 1 }])),
        (
            json!({ "additionalProperties": of_type("number") }),
            json!({ "a": "1" }),
            json!({ "a": 1 }),
        ),
        (tuple, json!(["1", "1"]), json!(["1", 1])),
        (
            either.clone(),
            json!({ "kind": "count", "value": "1" }),
            json!({ "kind": "count", "value": 1 }),
        ),
        (either, json!({ "kind": "name", "value": "1" }), json!({ "kind": "name", "value": "1" })),
    ] {
        let expected = json!({ "x": expected }).to_string();
        assert_eq!(received_as(&schema, &sent).await, expected, "{schema}");
    }
    let schema = json!({ "properties": { "x": of_type("integer") } });
    assert_eq!(received(schema, json!(r#"{"x":"1"}"#)).await, r#"{"x":1}"#);
}

#[tokio::test]
async fn any_other_value_arrives_as_it_was_sent() {
    for (schema, sent) in [
        (of_type("number"), json!(10.0)),
        (json!({ "anyOf": [of_type("integer"), of_type("number")] }), json!(10.0)),
        (json!({}), json!([10.0, "7", "[1]", 1e300, u64::MAX])),
        (of_type("string"), json!("7")),
        (json!({ "type": ["string", "null"] }), json!("null")),
        (json!({ "anyOf": [of_type("integer"), of_type("string")] }), json!("7")),
    ] {
        assert_eq!(received_as(&schema, &sent).await, json!({ "x": sent }).to_string(), "{schema}");
    }
}

#[tokio::test]
async fn a_value_that_cannot_be_coerced_goes_back_to_the_model() {
    let deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
    for (schema, sent, reason) in [
        (of_type("integer"), json!("7.5"), r#""7.5" is not of type "integer""#),
        (of_type("integer"), json!("123456789012345678901234567890"), "is not of type"),
        (of_type("number"), json!("1,5"), "is not of type"),
        (of_type("boolean"), json!("1"), "is not of type"),
        (of_type("array"), json!("a"), "is not of type"),
        (of_type("string"), json!(7), "is not of type"),
        (json!({ "type": "integer", "maximum": 5 }), json!("7"), "7 is greater than the maximum"),
        (of_type("array"), json!(deep), "nested at most 64 deep"),
    ] {
        assert_has(received_as(&schema, &sent).await, reason);
    }
}

/// Returns the arguments that a tool with this schema received, or the reason why it was not called.
async fn received(schema: Value, arguments: Value) -> String {
    let echo = Echo(ToolSpec::new("echo", "Echoes.", schema));
    run_one_turn(caller([call("echo", arguments)]).with_tool(echo)).await.results()[0].into()
}

/// Calls [`received`] for a tool whose one parameter, `x`, has this schema.
async fn received_as(schema: &Value, sent: &Value) -> String {
    let point = json!({ "type": "object", "properties": { "n": { "type": "integer" } } });
    let schema = json!({ "properties": { "x": schema }, "$defs": { "Point": point } });
    received(schema, json!({ "x": sent })).await
}

fn of_type(name: &str) -> Value {
    json!({ "type": name })
}

struct Echo(ToolSpec);

#[async_trait]
impl Tool for Echo {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> ToolOutput {
        ToolOutput::ok(arguments.to_string())
    }
}
