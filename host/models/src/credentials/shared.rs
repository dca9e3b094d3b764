//! Helpers for all three clouds.

use std::{error::Error, iter};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

pub(super) fn insert_header(
    headers: &mut HeaderMap,
    name: &str,
    value: &str,
) -> Result<(), String> {
    let name = HeaderName::try_from(name).map_err(|error| error.to_string())?;
    headers.insert(name, header_value(value)?);
    Ok(())
}

pub(super) fn header_value(text: &str) -> Result<HeaderValue, String> {
    let value = HeaderValue::try_from(text).ok().filter(|value| value.to_str().is_ok());
    let mut value = value.ok_or("the credentials hold a character that no header may")?;
    value.set_sensitive(true);
    Ok(value)
}

/// Returns an error and its causes on one line. The clouds' crates spread the useful details over
/// the whole chain of causes.
pub(super) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut parts = Vec::<String>::new();
    for cause in iter::successors(Some(error), |error| (*error).source()) {
        let part = cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        if !parts.iter().any(|earlier| earlier.contains(&part)) {
            parts.push(part);
        }
    }
    parts.join(": ")
}
