//! Reads how long a server asks us to wait before the next attempt.

use std::time::{Duration, SystemTime};

use serde_json::Value;

/// If a server asks for a longer wait than this, the call is not retried.
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(120);

/// Reads the values of `retry-after-ms` and `retry-after`. The first is preferred.
pub(super) fn wait_in_headers(
    milliseconds: Option<&str>,
    seconds_or_date: Option<&str>,
) -> Option<Duration> {
    if let Some(wait) = milliseconds.and_then(|text| parse_number(text, 1000.0)) {
        return Some(wait);
    }
    let text = seconds_or_date?;
    if let Some(wait) = parse_number(text, 1.0) {
        return Some(wait);
    }
    let date = httpdate::parse_http_date(text).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

/// Gemini puts its wait in the error's `details`. OpenAI puts it in the message, since a stream
/// has already sent its headers.
pub(super) fn wait_in_body(details: &[&Value], message: &str) -> Option<Duration> {
    let text = match details.iter().find_map(|detail| detail["retryDelay"].as_str()) {
        Some(delay) => delay,
        None => message.split_once("try again in ")?.1.split_whitespace().next()?,
    };
    humantime::parse_duration(text.trim_end_matches('.')).ok()
}

fn parse_number(text: &str, units_per_second: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse::<f64>().ok()? / units_per_second).ok()
}
