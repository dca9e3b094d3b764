//! Assertions that return the broken rule instead of panicking, so that every case gets to run.

use std::fmt::Debug;

use folkmoot_core::journal::StoreError;

/// A value that is printed in a message is cut to this many characters.
const SHOWN_CHARACTERS: usize = 600;

pub(super) type CaseResult<T = ()> = Result<T, BrokenRule>;

pub(super) struct BrokenRule {
    pub(super) rule: &'static str,
    pub(super) detail: String,
}

impl From<StoreError> for BrokenRule {
    fn from(error: StoreError) -> Self {
        Self { rule: "a valid call succeeds", detail: format!("got {}", show(&error)) }
    }
}

pub(super) fn expect_eq<A, E>(rule: &'static str, actual: A, expected: E) -> CaseResult
where
    A: PartialEq<E> + Debug,
    E: Debug,
{
    if actual == expected {
        return Ok(());
    }
    Err(BrokenRule { rule, detail: format!("expected {}, got {}", show(&expected), show(&actual)) })
}

pub(super) fn expect_empty(rule: &'static str, actual: Vec<impl Debug>) -> CaseResult {
    if actual.is_empty() {
        return Ok(());
    }
    Err(BrokenRule { rule, detail: format!("expected nothing, got {}", show(&actual)) })
}

pub(super) fn expect_ok<T>(rule: &'static str, result: Result<T, StoreError>) -> CaseResult<T> {
    result.map_err(|error| BrokenRule { rule, ..error.into() })
}

/// The error must be the same variant with the same run, because callers act on both.
pub(super) fn expect_error<T>(
    rule: &'static str,
    result: Result<T, StoreError>,
    expected: StoreError,
) -> CaseResult {
    let actual = match result {
        Ok(_) => "success".to_owned(),
        Err(error) => show(&error),
    };
    let expected = show(&expected);
    if actual == expected {
        return Ok(());
    }
    Err(BrokenRule { rule, detail: format!("expected {expected}, got {actual}") })
}

fn show(value: &impl Debug) -> String {
    let text = format!("{value:?}");
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
