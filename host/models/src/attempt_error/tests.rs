use serde_json::json;

use super::*;

#[test]
fn errors_are_classified_by_what_can_be_done() {
    let body_with = |message: &str| json!({ "error": { "message": message } });
    for (status, body, kind, is_retryable) in [
        (401, body_with("bad key"), Kind::Unauthorized, false),
        (402, body_with("empty balance"), Kind::NoCredit, false),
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
            json!([body_with("The input token count (9) exceeds the maximum")]),
            Kind::ContextOverflow,
            false,
        ),
        (429, body_with("slow down"), Kind::RateLimited, true),
        (429, json!({ "error": { "type": "insufficient_quota" } }), Kind::NoCredit, false),
        (
            429,
            body_with("Request too large (TPM): Limit 30000, Requested 45000."),
            Kind::ContextOverflow,
            false,
        ),
        (
            429,
            body_with("Request too large (TPM): Limit 30000, Requested 2000."),
            Kind::RateLimited,
            true,
        ),
        (500, body_with("tools param requires --jinja flag"), Kind::Rejected, false),
        (503, json!("<html>down</html>"), Kind::Unavailable, true),
        (409, Value::Null, Kind::Unavailable, true),
        (429, body_with("Free allocated quota exceeded."), Kind::NoCredit, false),
        (429, body_with("It would exceed your monthly spend limit."), Kind::NoCredit, false),
        (
            400,
            body_with("invalid params, context window exceeds limit"),
            Kind::ContextOverflow,
            false,
        ),
        (
            500,
            body_with("too many images in the message, max allowed is 16"),
            Kind::Rejected,
            false,
        ),
        (503, body_with("the image server is down"), Kind::Unavailable, true),
    ] {
        let error = AttemptError::classify(Some(status), &body);
        assert_eq!((error.kind, error.is_retryable), (kind, is_retryable), "{status} {body}");
    }
}

#[test]
fn a_wait_is_read_in_each_of_its_forms() {
    assert_eq!(wait_in_headers(Some("250"), Some("9")), Some(Duration::from_millis(250)));
    assert_eq!(wait_in_headers(None, Some("1.5")), Some(Duration::from_millis(1500)));
    assert_eq!(wait_in_headers(None, Some("Sun, 06 Nov 1994 08:49:37 GMT")), Some(Duration::ZERO));
    for nonsense in ["-1", "NaN", "1e400", "soon"] {
        assert_eq!(wait_in_headers(Some(nonsense), Some(nonsense)), None);
    }
}

#[test]
fn a_wait_in_the_body_is_read_and_a_daily_quota_is_not_retried() {
    let gemini = |quota| json!({ "error": { "code": 429, "details": [{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "12.5s" }] } });
    let openai =
        json!({ "code": "rate_limit_exceeded", "message": "Please try again in 250ms. Visit us." });
    for (body, wait, is_retryable) in [
        (gemini("PerMinute"), 12_500, true),
        (gemini("RequestsPerDayPerModel"), 12_500, false),
        (openai, 250, true),
    ] {
        let error = AttemptError::from_body(&body);
        assert_eq!(
            (error.kind, error.wait, error.is_retryable),
            (Kind::RateLimited, Some(Duration::from_millis(wait)), is_retryable)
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
