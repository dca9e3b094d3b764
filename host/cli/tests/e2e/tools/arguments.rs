//! What a tool gets of the arguments that a model sent.

use serde_json::{Value, json};

use crate::{schemas::Echo, support::*};

/// The text of the arguments that the tool got, or why it was not called.
async fn received(schema: Value, arguments: Value) -> String {
    let ann = super::caller([call("echo", arguments)]).with_tool(Echo::new(schema));
    super::turn(ann).await.results()[0].into()
}

/// The same for one argument, `x`.
async fn received_as(schema: &Value, sent: &Value) -> String {
    let point = json!({ "type": "object", "properties": { "n": { "type": "integer" } } });
    let schema = json!({ "properties": { "x": schema }, "$defs": { "Point": point } });
    received(schema, json!({ "x": sent })).await
}

fn of(kind: &str) -> Value {
    json!({ "type": kind })
}

#[tokio::test]
async fn a_slip_is_mended_where_only_one_reading_fits() {
    let point = json!({ "$ref": "#/$defs/Point" });
    let tagged = |tag: &str, kind: &str| json!({ "properties": { "kind": { "const": tag }, "value": of(kind) } });
    let either = json!({ "oneOf": [tagged("count", "integer"), tagged("name", "string")] });
    let pair = json!({ "prefixItems": [of("string"), of("integer")] });
    for (schema, sent, expected) in [
        (of("number"), json!("7"), json!(7)),
        (of("number"), json!(" 10.0 "), json!(10.0)),
        (of("integer"), json!("7.0"), json!(7)),
        (of("integer"), json!(2.0), json!(2)),
        (of("integer"), json!("18446744073709551615"), json!(u64::MAX)),
        (of("boolean"), json!("false"), json!(false)),
        (json!({ "enum": [1, 2] }), json!("2"), json!(2)),
        (json!({ "type": ["integer", "null"] }), json!("null"), json!(null)),
        (json!({ "type": "array", "items": of("integer") }), json!(r#"["1", 2.0]"#), json!([1, 2])),
        (json!({ "anyOf": [point, of("null")] }), json!(r#"{"n":"1"}"#), json!({ "n": 1 })),
        (json!({ "items": { "allOf": [point] } }), json!([{ "n": "1" }]), json!([{ "n": 1 }])),
        (json!({ "additionalProperties": of("number") }), json!({ "a": "1" }), json!({ "a": 1 })),
        (pair, json!(["1", "1"]), json!(["1", 1])),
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
    let schema = json!({ "properties": { "x": of("integer") } });
    assert_eq!(received(schema, json!(r#"{"x":"1"}"#)).await, r#"{"x":1}"#);
}

#[tokio::test]
async fn any_other_value_arrives_as_it_was_sent() {
    for (schema, sent) in [
        (of("number"), json!(10.0)),
        (json!({ "anyOf": [of("integer"), of("number")] }), json!(10.0)),
        (json!({}), json!([10.0, "7", "[1]", 1e300, u64::MAX])),
        (of("string"), json!("7")),
        (json!({ "type": ["string", "null"] }), json!("null")),
        (json!({ "anyOf": [of("integer"), of("string")] }), json!("7")),
    ] {
        assert_eq!(received_as(&schema, &sent).await, json!({ "x": sent }).to_string(), "{schema}");
    }
}

#[tokio::test]
async fn what_has_no_such_reading_goes_back_to_the_model() {
    let deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
    for (schema, sent, reason) in [
        (of("integer"), json!("7.5"), r#""7.5" is not of type "integer""#),
        (of("integer"), json!("123456789012345678901234567890"), "is not of type"),
        (of("number"), json!("1,5"), "is not of type"),
        (of("boolean"), json!("1"), "is not of type"),
        (of("array"), json!("a"), "is not of type"),
        (of("string"), json!(7), "is not of type"),
        (json!({ "type": "integer", "maximum": 5 }), json!("7"), "7 is greater than the maximum"),
        (of("array"), json!(deep), "nested at most 64 deep"),
    ] {
        assert_has(received_as(&schema, &sent).await, reason);
    }
}

#[test]
fn an_approval_stored_with_a_float_as_an_integer_still_holds() {
    let project = Project::scripted(
        "max_turns = 1
         agents = [{ name = 'ann', tools = ['set_state'], approve = ['set_state'], after_tools = 'result' }]",
        "replies = [{ agent = 'ann', calls = [{ name = 'set_state', arguments = { key = 'k', value = 10.0 } }] }]",
    );
    let parked = project.run();
    assert_eq!(parked.all("question")[0]["arguments"]["value"], json!(10.0));
    // As revision 0 stored it.
    let update = r#"UPDATE records SET body = replace(body, '"value":10.0', '"value":10')
                    WHERE body LIKE '%"asked"%'"#;
    project.alter(update, update);
    let stored = project.events(&["runs", "show", parked.run()]);
    assert_eq!(stored.all("question")[0]["arguments"]["value"], json!(10));
    assert_eq!(project.events(&["resume", parked.run(), "--approve"]).stop(), "turns");
}
