//! Reads the times by which people filter runs.

use std::time::SystemTime;

/// Reads an age such as `7days`, or a date or a time in UTC, for [`RunQuery::since`](super::RunQuery::since).
///
/// # Errors
///
/// Says which forms are understood.
pub fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    if let Ok(age) = humantime::parse_duration(text) {
        return Ok(SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH));
    }
    let midnight = humantime::parse_rfc3339(&format!("{text}T00:00:00Z"));
    midnight.or_else(|_| humantime::parse_rfc3339_weak(text)).map_err(
        |_| "expected an age such as 7days, a date such as 2026-03-31, or a time such as 2026-03-31T14:00:00Z",
    )
}
