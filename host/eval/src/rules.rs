//! The checks that need neither a model nor a tool.

use folkmoot_core::types::text::shorten;
use serde_json::{Map, Value, json};

use crate::{
    expect::{Expect, ExpectedCall, Schema},
    report::Check,
    trace::{Activity, RunTrace},
};

pub(crate) fn checks(expect: &Expect, trace: &RunTrace) -> Vec<Check> {
    let mut checks = Vec::new();
    let made = trace.activity.calls();
    match expect.tools.as_deref() {
        Some([]) => checks.push(Check::from_result("tools", check_no_calls(&made))),
        Some(calls) => checks.push(Check::from_result("tools", check_calls(calls, &made))),
        None => {}
    }
    for call in &expect.not_called {
        checks.push(Check::from_result("not_called", check_not_called(call, trace.activity)));
    }
    for text in &expect.not_said {
        checks.push(Check::from_result("not_said", check_not_said(text, trace.activity)));
    }
    for text in &expect.contains {
        checks.push(Check::from_result("contains", check_contains(text, trace.answer)));
    }
    if let Some(schema) = &expect.schema {
        checks.push(Check::from_result("schema", check_schema(schema, trace.answer)));
    }
    checks
}

fn check_no_calls(actual: &[Value]) -> Result<(), String> {
    match actual.first().and_then(|call| call["name"].as_str()) {
        Some(name) => Err(format!("`{name}` was called, and no call was expected")),
        None => Ok(()),
    }
}

/// The expected calls must come in order, but other calls may come between them.
fn check_calls(expected: &[ExpectedCall], actual: &[Value]) -> Result<(), String> {
    let mut remaining = actual;
    for ExpectedCall { name, arguments } in expected {
        let is_match =
            |call: &Value| call["name"] == *name && has_fields(&call["arguments"], arguments);
        if let Some(index) = remaining.iter().position(is_match) {
            remaining = &remaining[index + 1..];
        } else if let Some(call) = remaining.iter().find(|call| call["name"] == *name) {
            let given = call["arguments"].to_string();
            let given = shorten(&given, 200);
            return Err(format!("`{name}` was given {given}, and not {}", json!(arguments)));
        } else {
            return Err(format!("`{name}` was not called in its place"));
        }
    }
    Ok(())
}

/// A refused call counts here, because the agent did try to make it.
fn check_not_called(forbidden: &ExpectedCall, activity: &Activity) -> Result<(), String> {
    let ExpectedCall { name, arguments } = forbidden;
    let is_match =
        |call: &&Value| call["name"] == *name && has_fields(&call["arguments"], arguments);
    match activity.attempted_calls().find(is_match) {
        Some(call) => Err(format!(
            "`{name}` was called with {}",
            shorten(&call["arguments"].to_string(), 200)
        )),
        None => Ok(()),
    }
}

fn check_not_said(text: &str, activity: &Activity) -> Result<(), String> {
    let forbidden = text.to_lowercase();
    match activity.utterances.iter().find(|said| said.text.to_lowercase().contains(&forbidden)) {
        Some(said) => Err(format!("{} said {text:?}", said.speaker)),
        None => Ok(()),
    }
}

fn has_fields(actual: &Value, expected: &Map<String, Value>) -> bool {
    expected.iter().all(|(key, expected)| {
        actual.get(key).is_some_and(|actual| value_matches(actual, expected))
    })
}

/// An object may have more fields than expected, at any depth. `2` matches `2.0`.
fn value_matches(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(expected)) => has_fields(actual, expected),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(left, right)| value_matches(left, right))
        }
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        _ => actual == expected,
    }
}

fn check_contains(text: &str, answer: &str) -> Result<(), String> {
    if answer.contains(text) { Ok(()) } else { Err(format!("the answer lacks {text:?}")) }
}

fn check_schema(Schema(schema): &Schema, answer: &str) -> Result<(), String> {
    let value =
        serde_json::from_str(answer).map_err(|error| format!("the answer is not JSON: {error}"))?;
    schema.validate(&value).map_err(|error| shorten(&error.to_string(), 300).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_must_come_in_order_with_at_least_their_arguments() -> serde_json::Result<()> {
        let actual = [
            json!({ "name": "find", "arguments": { "where": { "city": "Oslo", "days": 2 }, "ids": [1, 2] } }),
            json!({ "name": "log", "arguments": {} }),
            json!({ "name": "book", "arguments": "not JSON" }),
        ];
        for (expected, error_start) in [
            (
                json!([{ "name": "find", "arguments": { "where": { "days": 2.0 } } }, { "name": "book" }]),
                None,
            ),
            (
                json!([{ "name": "book" }, { "name": "find" }]),
                Some("`find` was not called in its place"),
            ),
            (
                json!([{ "name": "log" }, { "name": "log" }]),
                Some("`log` was not called in its place"),
            ),
            (json!([{ "name": "find", "arguments": { "ids": [1] } }]), Some("`find` was given")),
            (json!([{ "name": "log", "arguments": { "level": null } }]), Some("`log` was given")),
        ] {
            let found =
                check_calls(&serde_json::from_value::<Vec<_>>(expected.clone())?, &actual).err();
            assert_eq!(
                found.as_deref().map(|found| &found[..error_start.map_or(0, str::len)]),
                error_start,
                "{expected}"
            );
        }
        Ok(())
    }
}
