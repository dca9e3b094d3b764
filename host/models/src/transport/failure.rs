//! Sorts a provider's errors by what can be done about them.

use std::time::{Duration, SystemTime};

use folkmoot_core::types::{ModelError, ModelErrorKind as Kind, text::shorten};
use reqwest::{StatusCode, Url, header::HeaderMap};
use serde_json::Value;

use super::signs;
use crate::{ask::Remedy, assembly::items};

/// Why a call gave no reply, though it was tried as often as could help.
pub(crate) struct CallError {
    pub(crate) error: ModelError,
    /// The changes to the request that may help, the likeliest first.
    pub(crate) remedies: Vec<Remedy>,
}

/// One attempt's failure.
#[derive(Debug, thiserror::Error)]
#[error("{kind}: {detail}")]
pub(crate) struct Failure {
    pub(crate) kind: Kind,
    detail: String,
    /// Whether another attempt can help.
    pub(crate) retry: bool,
    /// How long the server asks us to wait.
    pub(crate) wait: Option<Duration>,
    pub(super) remedies: Vec<Remedy>,
}

impl Failure {
    pub(crate) fn new(kind: Kind, detail: impl Into<String>) -> Self {
        let retry =
            matches!(kind, Kind::RateLimited | Kind::Unavailable | Kind::TimedOut | Kind::Broken);
        Self { kind, detail: detail.into(), retry, wait: None, remedies: Vec::new() }
    }

    /// Marks it as not worth another attempt.
    pub(crate) fn for_good(self) -> Self {
        Self { retry: false, ..self }
    }

    pub(crate) fn from_response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let body = serde_json::from_slice(body)
            .unwrap_or_else(|_| String::from_utf8_lossy(body).trim().into());
        let mut failure = Self::classify(Some(status.as_u16()), &body);
        failure.detail = format!("HTTP {}: {}", status.as_u16(), failure.detail);
        if let Some(location) = header("location") {
            failure.detail += &format!(" (redirects are not followed; this one is to {location})");
        }
        failure.retry =
            header("x-should-retry").and_then(|flag| flag.parse().ok()).unwrap_or(failure.retry);
        failure.wait =
            requested_wait(header("retry-after-ms"), header("retry-after")).or(failure.wait);
        if let Some(wait) = failure.wait.filter(|wait| *wait > super::retry::LONGEST_WAIT) {
            failure.detail += &format!(" (the server asks for a wait of {} s)", wait.as_secs());
        }
        failure
    }

    /// An error that came in a reply with a success status.
    pub(crate) fn from_body(body: &Value) -> Self {
        Self::classify(None, body)
    }

    fn classify(status: Option<u16>, body: &Value) -> Self {
        let outer = error_in(body);
        let mut message = message_of(outer);
        // OpenRouter says only "Provider returned error", and has that error here, mostly as text.
        let raw = &outer["metadata"]["raw"];
        let wrapped = raw.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let inner = error_in(wrapped.as_ref().unwrap_or(raw));
        if !inner.is_null() {
            message += &format!(": {}", message_of(inner));
        }
        let codes = [outer, inner].map(|error| format!("{} {}", error["type"], error["code"]));
        let words = format!("{} {message}", codes.join(" ")).to_lowercase();
        let status = status.or_else(|| outer["code"].as_u64()?.try_into().ok());
        let details = items(&outer["details"]).iter().chain(items(&inner["details"]));
        let is_daily =
            details.clone().any(|detail| detail["violations"].to_string().contains("PerDay"));
        let kind = signs::kind(&words).unwrap_or_else(|| match status {
            Some(401 | 403) => Kind::Unauthorized,
            Some(402) => Kind::NoCredit,
            Some(404) => Kind::NotFound,
            Some(408) => Kind::TimedOut,
            Some(413) => Kind::ContextOverflow,
            Some(429) if can_never_fit(&words) == Some(true) => Kind::ContextOverflow,
            Some(429) => Kind::RateLimited,
            None if words.contains("\"invalid_request_error\"") => Kind::Rejected,
            None if words.contains("rate_limit") => Kind::RateLimited,
            Some(409 | 500..) | None => Kind::Unavailable,
            Some(_) => Kind::Rejected,
        });
        let mut remedies =
            if kind == Kind::Rejected { signs::remedies(&words) } else { Vec::new() };
        for remedy in &mut remedies {
            if let Remedy::FewerImages(limit @ None) = remedy {
                *limit = last_number(&message);
            }
        }
        // Gemini puts its wait in the body, and OpenAI in its words where a stream has no headers left.
        let in_words = message
            .split_once("try again in ")
            .and_then(|(_, rest)| rest.split_whitespace().next());
        let wait =
            details.filter_map(|detail| detail["retryDelay"].as_str()).chain(in_words).next();
        let wait = wait.and_then(|wait| humantime::parse_duration(wait.trim_end_matches('.')).ok());
        let failure = Self { wait, remedies, ..Self::new(kind, message) };
        if is_daily { failure.for_good() } else { failure }
    }

    /// The error for the user, with the place called and no trace of the key.
    pub(crate) fn into_error(self, url: &Url, keys: &[String]) -> ModelError {
        let detail = keys.iter().fold(self.detail, |detail, key| redact(&detail, key));
        let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let hint = match self.kind {
            Kind::Unauthorized if keys.is_empty() => "; no `api_key` is set",
            _ => "",
        };
        ModelError::new(self.kind, format!("{} (at {place}{hint})", shorten(&detail, 600)))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let kind =
            if error.is_body() || error.is_decode() { Kind::Broken } else { Kind::Unavailable };
        let failure = Self::new(kind, causes(error));
        match failure.detail.contains("certificate") {
            true => Self {
                detail: format!("{}; `ca_cert` trusts a private authority", failure.detail),
                ..failure
            }
            .for_good(),
            false => failure,
        }
    }
}

/// What happened, without the URL, which may hold a secret.
pub(super) fn causes(error: reqwest::Error) -> String {
    folkmoot_core::types::text::root_cause(&error.without_url()).to_string()
}

/// Gemini wraps its error in a list; vLLM and Mistral do not wrap theirs at all.
fn error_in(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").filter(|error| !error.is_null()).unwrap_or(body)
}

fn message_of(error: &Value) -> String {
    match error.get("message").or(error.get("detail")).unwrap_or(error) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Servers name their limit last, as in "52 images, exceeding the maximum of 50".
fn last_number(message: &str) -> Option<usize> {
    message.rsplit(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// Whether "Limit 30000, Requested 45000" asks for more than any wait would allow.
fn can_never_fit(message: &str) -> Option<bool> {
    let number_after = |label| {
        let (_, rest) = message.rsplit_once(label)?;
        rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    Some(number_after("requested ")? > number_after(": limit ")?)
}

fn requested_wait(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let scaled =
        |text: &str, scale| Duration::try_from_secs_f64(text.parse::<f64>().ok()? / scale).ok();
    let until = |date| {
        Some(
            httpdate::parse_http_date(date)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    let precise = milliseconds.and_then(|text| scaled(text, 1000.0));
    precise.or_else(|| seconds_or_date.and_then(|text| scaled(text, 1.0).or_else(|| until(text))))
}

/// Masks the key, and the words in which a provider echoes a part of it.
fn redact(text: &str, key: &str) -> String {
    let start = key.get(..10).unwrap_or(key);
    let gives_away = |word: &str| match key.len() {
        ..8 => word.trim_matches(|letter: char| !letter.is_alphanumeric()) == key,
        _ => word.contains(start) || word.contains("***"),
    };
    let text = if key.len() < 8 { text.into() } else { text.replace(key, "[redacted]") };
    text.split(' ')
        .map(|word| if gives_away(word) { "[redacted]" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn errors_are_sorted_by_what_can_be_done() {
        let said = |message: &str| json!({ "error": { "message": message } });
        for (status, body, kind, retry) in [
            (401, said("bad key"), Kind::Unauthorized, false),
            (402, said("empty balance"), Kind::NoCredit, false),
            (404, json!({ "detail": "Not Found" }), Kind::NotFound, false),
            (400, json!({ "object": "error", "message": "bad request" }), Kind::Rejected, false),
            (400, json!({ "error": { "code": "content_filter" } }), Kind::Filtered, false),
            (
                400,
                json!({ "error": { "code": 400, "type": "exceed_context_size_error" } }),
                Kind::ContextOverflow,
                false,
            ),
            (
                400,
                json!([said("The input token count (9) exceeds the maximum")]),
                Kind::ContextOverflow,
                false,
            ),
            (429, said("slow down"), Kind::RateLimited, true),
            (429, json!({ "error": { "type": "insufficient_quota" } }), Kind::NoCredit, false),
            (
                429,
                said("Request too large (TPM): Limit 30000, Requested 45000."),
                Kind::ContextOverflow,
                false,
            ),
            (
                429,
                said("Request too large (TPM): Limit 30000, Requested 2000."),
                Kind::RateLimited,
                true,
            ),
            (500, said("tools param requires --jinja flag"), Kind::Rejected, false),
            (503, json!("<html>down</html>"), Kind::Unavailable, true),
            (409, Value::Null, Kind::Unavailable, true),
            (429, said("Free allocated quota exceeded."), Kind::NoCredit, false),
            (429, said("It would exceed your monthly spend limit."), Kind::NoCredit, false),
            (
                400,
                said("invalid params, context window exceeds limit"),
                Kind::ContextOverflow,
                false,
            ),
            (500, said("too many images in the message, max allowed is 16"), Kind::Rejected, false),
            (503, said("the image server is down"), Kind::Unavailable, true),
        ] {
            let failure = Failure::classify(Some(status), &body);
            assert_eq!((failure.kind, failure.retry), (kind, retry), "{status} {body}");
        }
    }

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        assert_eq!(requested_wait(Some("250"), Some("9")), Some(Duration::from_millis(250)));
        assert_eq!(requested_wait(None, Some("1.5")), Some(Duration::from_millis(1500)));
        assert_eq!(
            requested_wait(None, Some("Sun, 06 Nov 1994 08:49:37 GMT")),
            Some(Duration::ZERO)
        );
        for nonsense in ["-1", "NaN", "1e400", "soon"] {
            assert_eq!(requested_wait(Some(nonsense), Some(nonsense)), None);
        }
    }

    #[test]
    fn a_wait_in_the_body_is_taken_unless_the_quota_is_the_days() {
        let gemini = |quota| json!({ "error": { "code": 429, "details": [{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "12.5s" }] } });
        let openai = json!({ "code": "rate_limit_exceeded", "message": "Please try again in 250ms. Visit us." });
        for (body, wait, retry) in [
            (gemini("PerMinute"), 12_500, true),
            (gemini("RequestsPerDayPerModel"), 12_500, false),
            (openai, 250, true),
        ] {
            let failure = Failure::from_body(&body);
            assert_eq!(
                (failure.kind, failure.wait, failure.retry),
                (Kind::RateLimited, Some(Duration::from_millis(wait)), retry)
            );
        }
    }

    #[test]
    fn no_part_of_a_key_is_repeated() {
        let key = "sk-proj-abcdefghijklmnop";
        for echo in [key, "sk-proj-********mnop.", "sk-proj-abcd..."] {
            assert_eq!(redact(&format!("Incorrect key: {echo}"), key), "Incorrect key: [redacted]");
        }
        assert_eq!(redact("the key 'x' has expired", "x"), "the key [redacted] has expired");
    }
}
