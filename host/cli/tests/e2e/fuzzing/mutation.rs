//! Changes a piece of JSON in a few all_pointers.

use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestCaseResult, TestRunner},
};
use serde_json::{Value, json};

#[derive(Debug)]
struct Mutation {
    /// Selects what is done, from 0 to 7.
    kind: u8,
    /// Selects the value that is changed, and the position inside it.
    position: Index,
    /// Selects what is inserted or removed there.
    choice: Index,
}

/// Panics with the smallest change that makes `check` fail.
pub(super) fn fuzz(valid: &Value, check: impl Fn(&Value) -> TestCaseResult) {
    let variable =
        |name, default| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let config = Config {
        cases: variable("FUZZ_CASES", 64),
        rng_seed: RngSeed::Fixed(variable("FUZZ_SEED", 1).into()),
        failure_persistence: None,
        ..Config::default()
    };
    let mutation = (0..8_u8, any::<Index>(), any::<Index>())
        .prop_map(|(kind, position, choice)| Mutation { kind, position, choice });
    let changed = vec(mutation, 1..5)
        .prop_map(|mutations| mutations.into_iter().fold(valid.clone(), mutate).to_string());
    if let Err(failure) = TestRunner::new(config).run(&changed, |text| check(&text.parse()?)) {
        panic!("{failure}");
    }
}

fn mutate(mut whole: Value, Mutation { kind, position, choice }: Mutation) -> Value {
    let all_pointers = pointers(&whole, "");
    let other = whole.pointer(choice.get::<String>(&all_pointers)).cloned().unwrap_or_default();
    let deep = (0..25).fold(Value::Null, |inner, _| json!([inner]));
    let edge_cases = [
        json!(null),
        json!(true),
        json!(0),
        json!(-1),
        json!(0.5),
        json!(1e300),
        json!(u64::MAX),
        json!(i64::MIN),
        json!(""),
        json!([]),
        json!({}),
        deep,
    ];
    let fragments = [
        "\0",
        "é你\u{1f600}",
        "\"",
        "\\",
        "\r\n",
        "\'\'\'",
        "${",
        "{",
        "}",
        "../",
        "/",
        " ",
        "</think>",
        "user",
        "\u{feff}",
    ];
    let Some(target) = whole.pointer_mut(position.get::<String>(&all_pointers)) else {
        return whole;
    };
    match (kind, target) {
        (0..=2, Value::String(text)) => {
            let at = text.floor_char_boundary(position.index(text.len() + 1));
            if kind == 0 {
                text.truncate(at)
            } else {
                text.insert_str(at, choice.get::<&str>(&fragments))
            }
        }
        (0..=1, Value::Array(items)) if !items.is_empty() => {
            drop(items.remove(choice.index(items.len())))
        }
        (2..=3, Value::Array(items)) if !items.is_empty() => {
            items.insert(position.index(items.len()), choice.get(items).clone())
        }
        (0..=3, Value::Object(fields)) if !fields.is_empty() => {
            let key = fields.keys().nth(choice.index(fields.len())).cloned().unwrap_or_default();
            fields.remove(&key);
        }
        (4..=5, target) => *target = other,
        (_, target) => *target = choice.get(&edge_cases).clone(),
    }
    whole
}

/// Returns the JSON pointers of everything inside a value, and then of the value itself.
fn pointers(value: &Value, start: &str) -> Vec<String> {
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    let fields = value.as_object().into_iter().flatten().map(|(key, item)| (key.clone(), item));
    let below =
        items.chain(fields).flat_map(|(step, item)| pointers(item, &format!("{start}/{step}")));
    below.chain([start.into()]).collect()
}
