//! The Chat Completions client, over HTTP. Its parser has unit tests in `host/models`.

use std::time::Duration;

use folkmoot_host::{Member, Provider, Remote, model::RemoteBuilder};
use serde_json::json;

use crate::support::*;

async fn run_with(
    server: &ModelServer,
    configure: impl FnOnce(RemoteBuilder) -> RemoteBuilder,
) -> CapturedRun {
    let model =
        configure(Remote::builder(Provider::OpenAi, "m").base_url(&server.url).api_key(KEY))
            .build()
            .expect("valid settings");
    run_team(team([Member::new("ann").with_model(model).with_tool(divide())]).max_turns(1)).await
}

#[tokio::test]
async fn streamed_and_unstreamed_runs_send_the_same_history() {
    let mut histories = Vec::new();
    for stream in [true, false] {
        let function = json!({ "name": "divide", "arguments": "{\"a\":6,\"b\":2}" });
        let calls = json!({ "tool_calls": [{ "function": function, "extra_content": { "signature": "c2ln" } }] });
        let server = ModelServer::new([Reply::Message(calls), Reply::text("三")]);
        let captured = run_with(&server, |model| model.stream(stream)).await;
        assert_eq!(
            (captured.said(), &captured.end()["usage"]),
            (vec!["三"], &json!({ "input_tokens": 20, "output_tokens": 10 }))
        );
        assert_eq!(
            captured.requests,
            server.requests(),
            "the inspector must see what the server gets"
        );
        let id = captured.texts("tool_call", "id")[0];
        histories.push(captured.requests[1]["messages"].to_string().replace(id, "ID"));
    }
    assert_eq!(histories[0], histories[1]);
    assert_has(&histories[0], r#""extra_content":{"signature":"c2ln"}"#);
}

#[tokio::test]
async fn only_settings_that_are_set_are_sent() {
    let server = ModelServer::new(["a", "b", "c"].map(Reply::text));
    let keys = || {
        let (headers, body) = server.next_request();
        assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
        body.as_object()
            .into_iter()
            .flatten()
            .map(|(key, _)| key.as_str())
            .filter(|key| !["model", "messages", "tools"].contains(key))
            .collect::<Vec<_>>()
            .join(" ")
    };
    run_with(&server, |model| model.stream(false)).await;
    assert_eq!(keys(), "");
    run_with(&server, |model| model.temperature(0.2).max_output_tokens(9)).await;
    assert_eq!(keys(), "stream stream_options temperature max_completion_tokens");
    run_with(&server, |model| model.stream(false).max_output_tokens(9).legacy_max_tokens(true))
        .await;
    assert_eq!(keys(), "max_tokens");
}

#[tokio::test]
async fn a_broken_stream_is_retried_and_a_retry_event_follows_its_text() {
    let server =
        ModelServer::new([Reply::Cut("It is no"), Reply::error(503, "busy"), Reply::text("ok")]);
    let captured = run_with(&server, |model| model).await;
    let streamed = captured
        .events
        .iter()
        .filter_map(|event| event["text"].as_str().or(event["attempt"].as_u64().map(|_| "retry")));
    assert_eq!(streamed.collect::<Vec<_>>(), ["It is no", "retry", "retry", "o", "k"]);
    assert_eq!(
        (captured.said(), &captured.all("model_retry")[1]["delay_ms"]),
        (vec!["ok"], &json!(1))
    );
}

#[tokio::test]
async fn retries_are_bounded_and_only_for_temporary_errors() {
    for (reply, attempts, reason) in [
        (
            (|| Reply::error(500, "down")) as fn() -> Reply,
            3,
            "the server is unavailable: HTTP 500: down",
        ),
        (|| Reply::error(404, "no model m"), 1, "no such model"),
        (|| Reply::error(400, "maximum context length is 8"), 1, "too long for the model"),
        (|| Reply::Status(429, &[("retry-after", "3600")], String::new()), 1, "a wait of 3600 s"),
        (|| Reply::Status(500, &[("x-should-retry", "false")], String::new()), 1, "HTTP 500"),
        (|| Reply::Status(307, &[("location", "/elsewhere")], String::new()), 1, "not followed"),
    ] {
        let server = ModelServer::new((0..5).map(|_| reply()));
        let captured = run_with(&server, |model| model.max_retries(2)).await;
        assert_eq!((captured.stop(), server.requests().len()), ("error", attempts), "{reason}");
        assert_has(captured.detail(), reason);
    }
}

#[tokio::test]
async fn no_reply_is_waited_for_or_buffered_without_bound() {
    let short = Duration::from_millis(100);
    let hour = Duration::from_secs(3600);
    for (reply, timeout, idle, reason) in [
        (Reply::Silence, hour, short, "`idle_timeout`"),
        (Reply::Endless(": keep-alive\n\n".into()), short, hour, "`timeout`"),
        (Reply::Endless("x".repeat(8 << 20)), hour, hour, "larger than 64 MiB"),
        (Reply::Status(200, &[], "<html>Sign in</html>".into()), hour, hour, "<html>Sign in"),
    ] {
        let captured = run_with(&ModelServer::new([reply]), |model| {
            model.timeout(timeout).idle_timeout(idle).max_retries(0)
        })
        .await;
        assert_has(captured.detail(), reason);
    }
}

#[test]
fn a_key_is_in_no_output_and_no_store_whoever_echoes_it() {
    let function = json!({ "name": KEY, "arguments": json!({ "key": KEY }).to_string() });
    let calls =
        json!({ "content": format!("Use {KEY}"), "tool_calls": [{ "function": function }] });
    let server = ModelServer::new([
        Reply::error(500, KEY),
        Reply::Message(calls),
        Reply::text(KEY),
        Reply::error(401, KEY),
    ]);
    let old = "sk-retired-9876543210";
    let project = Project::with_team(&server.team("", &format!("api_key = '{KEY}' # was {old}")));
    let output = project.cli(&["run", "team.toml", KEY, "--json", "--debug"]);
    assert_has(output.captured_run().detail(), "the key was refused: HTTP 401: [redacted]");

    let streamed = output.captured_run().texts("text_delta", "text").concat();
    assert_eq!(streamed, "Use [redacted][redacted]");
    let everything = format!("{output:?}{}", project.stored());
    assert!(!everything.contains(KEY) && !everything.contains(old));
}
