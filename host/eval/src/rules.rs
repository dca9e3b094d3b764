//! The checks that need neither a model nor a tool.

use folkmoot_core::types::text::shorten;
use serde_json::{Map, Value, json};

use crate::{
    Check, Conduct,
    case::{Call, Expect, Schema},
};

pub(crate) fn checks(expect: &Expect, conduct: &Conduct) -> Vec<Check> {
    let has = |point: &String| {
        conduct
            .answer
            .contains(point)
            .then_some(())
            .ok_or_else(|| format!("the answer lacks {point:?}"))
    };
    let tools = expect.tools.iter().map(|wanted| match &wanted[..] {
        [] => Check::verdict("tools", none_made(conduct.calls)),
        wanted => Check::verdict("tools", in_order(wanted, conduct.calls)),
    });
    let points = expect.contains.iter().map(|point| Check::verdict("contains", has(point)));
    let schema =
        expect.schema.iter().map(|schema| Check::verdict("schema", passes(schema, conduct.answer)));
    tools.chain(points).chain(schema).collect()
}

fn none_made(made: &[Value]) -> Result<(), String> {
    match made.first().and_then(|call| call["name"].as_str()) {
        Some(name) => Err(format!("`{name}` was called, and no call was expected")),
        None => Ok(()),
    }
}

/// Other calls may come between.
fn in_order(wanted: &[Call], mut made: &[Value]) -> Result<(), String> {
    for Call { name, arguments } in wanted {
        let is_named = |call: &&Value| call["name"] == *name;
        let found =
            made.iter().position(|call| is_named(&call) && has_all(&call["arguments"], arguments));
        let Some(place) = found else {
            return Err(match made.iter().find(is_named) {
                Some(call) => format!(
                    "`{name}` was given {}, and not {}",
                    shorten(&call["arguments"].to_string(), 200),
                    json!(arguments)
                ),
                None => format!("`{name}` was not called in its place"),
            });
        };
        made = &made[place + 1..];
    }
    Ok(())
}

fn has_all(given: &Value, wanted: &Map<String, Value>) -> bool {
    wanted.iter().all(|(key, wanted)| given.get(key).is_some_and(|given| fits(given, wanted)))
}

fn fits(given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::Object(_), Value::Object(wanted)) => has_all(given, wanted),
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len()
                && given.iter().zip(wanted).all(|(given, wanted)| fits(given, wanted))
        }
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        _ => given == wanted,
    }
}

fn passes(Schema(schema): &Schema, answer: &str) -> Result<(), String> {
    let value =
        serde_json::from_str(answer).map_err(|error| format!("the answer is not JSON: {error}"))?;
    schema.validate(&value).map_err(|error| shorten(&error.to_string(), 300).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_must_come_in_order_with_at_least_their_arguments() -> serde_json::Result<()> {
        let made = [
            json!({ "name": "find", "arguments": { "where": { "city": "Oslo", "days": 2 }, "ids": [1, 2] } }),
            json!({ "name": "log", "arguments": {} }),
            json!({ "name": "book", "arguments": "not JSON" }),
        ];
        for (wanted, fault) in [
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
            let found = in_order(&serde_json::from_value::<Vec<_>>(wanted.clone())?, &made).err();
            assert_eq!(
                found.as_deref().map(|found| &found[..fault.map_or(0, str::len)]),
                fault,
                "{wanted}"
            );
        }
        Ok(())
    }
}
