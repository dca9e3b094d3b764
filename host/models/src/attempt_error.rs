//! Classifies a provider's errors by what can be done about them.

mod phrases;
mod redact;
#[cfg(test)]
mod tests;
mod wait;

use std::time::Duration;

use folkmoot_core::types::{
    ModelError, ModelErrorKind as Kind,
    text::{root_cause, shorten},
};
use reqwest::{StatusCode, Url, header::HeaderMap};
use serde_json::Value;

use crate::{adjustments::Workaround, json::items};
use redact::redact;
pub(crate) use wait::MAX_WAIT;
use wait::{wait_in_body, wait_in_headers};

/// Why one attempt at a call failed. Its detail may still hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("{kind}: {detail}")]
pub(crate) struct AttemptError {
    pub(crate) kind: Kind,
    detail: String,
    /// Whether sending the same request again may help.
    pub(crate) is_retryable: bool,
    /// How long the server asks us to wait before that.
    pub(crate) wait: Option<Duration>,
    /// Changes to the request that may help, with the likeliest first.
    pub(crate) workarounds: Vec<Workaround>,
}

impl AttemptError {
    pub(crate) fn new(kind: Kind, detail: impl Into<String>) -> Self {
        let is_retryable =
            matches!(kind, Kind::RateLimited | Kind::Unavailable | Kind::TimedOut | Kind::Broken);
        Self { kind, detail: detail.into(), is_retryable, wait: None, workarounds: Vec::new() }
    }

    /// Marks the error as not worth another attempt.
    pub(crate) fn permanent(self) -> Self {
        Self { is_retryable: false, ..self }
    }

    /// Classifies a response that has an error status.
    pub(crate) fn from_response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let body = serde_json::from_slice(body)
            .unwrap_or_else(|_| String::from_utf8_lossy(body).trim().into());
        let mut error = Self::classify(Some(status.as_u16()), &body);
        error.detail = format!("HTTP {}: {}", status.as_u16(), error.detail);
        if let Some(location) = header("location") {
            error.detail += &format!(" (redirects are not followed; this one is to {location})");
        }
        if let Some(Ok(should_retry)) = header("x-should-retry").map(str::parse) {
            error.is_retryable = should_retry;
        }
        error.wait =
            wait_in_headers(header("retry-after-ms"), header("retry-after")).or(error.wait);
        if let Some(wait) = error.wait
            && wait > MAX_WAIT
        {
            error.detail += &format!(" (the server asks for a wait of {} s)", wait.as_secs());
        }
        error
    }

    /// Classifies an error that came inside a response with a success status.
    pub(crate) fn from_body(body: &Value) -> Self {
        Self::classify(None, body)
    }

    fn classify(status: Option<u16>, body: &Value) -> Self {
        let outer = error_in(body);
        let mut message = message_of(outer);
        // OpenRouter's message is only "Provider returned error". The provider's own error is in
        // this field, usually as JSON text.
        let raw = &outer["metadata"]["raw"];
        let parsed = raw.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let inner = error_in(parsed.as_ref().unwrap_or(raw));
        if !inner.is_null() {
            message += &format!(": {}", message_of(inner));
        }

        let codes = [outer, inner].map(|error| format!("{} {}", error["type"], error["code"]));
        let text = format!("{} {message}", codes.join(" ")).to_lowercase();
        let status = status.or_else(|| outer["code"].as_u64()?.try_into().ok());
        let kind = phrases::kind(&text).unwrap_or_else(|| kind_of_status(status, &text));

        let mut workarounds =
            if kind == Kind::Rejected { phrases::workarounds(&text) } else { Vec::new() };
        for workaround in &mut workarounds {
            if let Workaround::FewerImages(limit @ None) = workaround {
                *limit = last_number(&message);
            }
        }

        let details: Vec<_> =
            items(&outer["details"]).iter().chain(items(&inner["details"])).collect();
        let wait = wait_in_body(&details, &message);
        let is_daily_quota =
            details.iter().any(|detail| detail["violations"].to_string().contains("PerDay"));
        let error = Self { wait, workarounds, ..Self::new(kind, message) };
        if is_daily_quota { error.permanent() } else { error }
    }

    /// Returns the error for the user, which names the URL and has no part of any secret.
    pub(crate) fn into_model_error(self, url: &Url, secrets: &[String]) -> ModelError {
        let mut detail = self.detail;
        for secret in secrets {
            detail = redact(&detail, secret);
        }
        let location = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let has_no_key = self.kind == Kind::Unauthorized && secrets.is_empty();
        let hint = if has_no_key { "; no `api_key` is set" } else { "" };
        ModelError::new(self.kind, format!("{} (at {location}{hint})", shorten(&detail, 600)))
    }
}

impl From<reqwest::Error> for AttemptError {
    fn from(error: reqwest::Error) -> Self {
        let kind =
            if error.is_body() || error.is_decode() { Kind::Broken } else { Kind::Unavailable };
        let cause = cause_without_url(error);
        if cause.contains("certificate") {
            Self::new(kind, format!("{cause}; `ca_cert` trusts a private authority")).permanent()
        } else {
            Self::new(kind, cause)
        }
    }
}

/// Returns an error's root cause. The URL is left out, since it may hold a secret.
pub(crate) fn cause_without_url(error: reqwest::Error) -> String {
    root_cause(&error.without_url()).to_string()
}

/// Classifies an error that has no known phrase. `text` is in lower case.
fn kind_of_status(status: Option<u16>, text: &str) -> Kind {
    match status {
        Some(401 | 403) => Kind::Unauthorized,
        Some(402) => Kind::NoCredit,
        Some(404) => Kind::NotFound,
        Some(408) => Kind::TimedOut,
        Some(413) => Kind::ContextOverflow,
        Some(429) if exceeds_whole_rate_limit(text) => Kind::ContextOverflow,
        Some(429) => Kind::RateLimited,
        None if text.contains("\"invalid_request_error\"") => Kind::Rejected,
        None if text.contains("rate_limit") => Kind::RateLimited,
        Some(409 | 500..) | None => Kind::Unavailable,
        Some(_) => Kind::Rejected,
    }
}

/// Finds the error object. Gemini wraps it in a list, and vLLM and Mistral do not wrap it at all.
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

/// Returns whether a text such as "limit 30000, requested 45000" shows that no wait can help.
fn exceeds_whole_rate_limit(text: &str) -> bool {
    let number_after = |label| {
        let (_, rest) = text.rsplit_once(label)?;
        rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    match (number_after("requested "), number_after(": limit ")) {
        (Some(requested), Some(limit)) => requested > limit,
        _ => false,
    }
}
