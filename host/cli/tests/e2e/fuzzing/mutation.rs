//! Changes a piece of JSON in a few places.

use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestCaseResult, TestRunner},
};
use serde_json::{Value, json};

/// What is done, where, and with what.
type Mutation = (u8, Index, Index);

/// Panics with the smallest change that makes `check` fail.
pub(super) fn fuzz(sound: &Value, check: impl Fn(&Value) -> TestCaseResult) {
    let setting =
        |name, usual| std::env::var(name).map_or(usual, |text| text.parse().expect("a number"));
    let config = Config {
        cases: setting("FUZZ_CASES", 64),
        rng_seed: RngSeed::Fixed(setting("FUZZ_SEED", 1).into()),
        failure_persistence: None,
        ..Config::default()
    };
    let changed = vec((0..8_u8, any::<Index>(), any::<Index>()), 1..5)
        .prop_map(|mutations| mutations.into_iter().fold(sound.clone(), mutate).to_string());
    if let Err(failure) = TestRunner::new(config).run(&changed, |text| check(&text.parse()?)) {
        panic!("{failure}");
    }
}

fn mutate(mut whole: Value, (kind, place, choice): Mutation) -> Value {
    let places = pointers(&whole, "");
    let other = whole.pointer(choice.get::<String>(&places)).cloned().unwrap_or_default();
    let deep = (0..25).fold(Value::Null, |inner, _| json!([inner]));
    let odd = [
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
    let scraps = [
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
    let Some(target) = whole.pointer_mut(place.get::<String>(&places)) else { return whole };
    match (kind, target) {
        (0..=2, Value::String(text)) => {
            let at = text.floor_char_boundary(place.index(text.len() + 1));
            if kind == 0 {
                text.truncate(at)
            } else {
                text.insert_str(at, choice.get::<&str>(&scraps))
            }
        }
        (0..=1, Value::Array(items)) if !items.is_empty() => {
            drop(items.remove(choice.index(items.len())))
        }
        (2..=3, Value::Array(items)) if !items.is_empty() => {
            items.insert(place.index(items.len()), choice.get(items).clone())
        }
        (0..=3, Value::Object(fields)) if !fields.is_empty() => {
            let key = fields.keys().nth(choice.index(fields.len())).cloned().unwrap_or_default();
            fields.remove(&key);
        }
        (4..=5, target) => *target = other,
        (_, target) => *target = choice.get(&odd).clone(),
    }
    whole
}

/// The JSON pointer of everything within a value, and of itself.
fn pointers(value: &Value, start: &str) -> Vec<String> {
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    let fields = value.as_object().into_iter().flatten().map(|(key, item)| (key.clone(), item));
    let below =
        items.chain(fields).flat_map(|(step, item)| pointers(item, &format!("{start}/{step}")));
    below.chain([start.into()]).collect()
}
