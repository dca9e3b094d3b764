//! Responses that are not valid JSON-RPC, on each transport.

use std::{convert::Infallible, time::Duration};

use axum::{body::Body, response::IntoResponse as _};
use folkmoot_host::McpServer;
use futures_util::{StreamExt as _, stream};

use super::{
    mock::{Mock, page},
    run_calls,
};
use crate::support::{Project, assert_has};

const UNREADABLE: &str = "cannot be read, so the request may have run";

/// Returns pairs of a server's output, with `ID` for the request's id, and a part of the result
/// that the model must get.
fn cases() -> Vec<(String, &'static str)> {
    let id_first = |result: &str| format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{result}}}"#);
    let id_last = |result: &str| format!(r#"{{"result":{result},"jsonrpc":"2.0","id":ID}}"#);
    let text = |text: &str| format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#);
    let valid = id_first(&text("fine"));
    let deep = "[".repeat(200) + &"]".repeat(200);
    vec![
        (id_last(&text(r"\ud83d\ude00 day \ud83d")), "😀 day \u{fffd}"),
        (id_first(&text(r"\ude00 C:\\ud83d")), "\u{fffd} C:\\ud83d"),
        (format!("Loading...{valid}"), "fine"),
        (format!("[{valid}]"), "fine"),
        (id_first(r#"{"structuredContent":{"mean":NaN}}"#), UNREADABLE),
        (id_last(&text("a\tb")), UNREADABLE),
        (id_last(&format!(r#"{{"structuredContent":{deep}}}"#)), UNREADABLE),
        (r#"{"jsonrpc":"2.0","id":ID,"error":"no"}"#.into(), UNREADABLE),
        (r#"{"jsonrpc":"2.0","id":ID}"#.into(), UNREADABLE),
        (r#"{"result":{"content":[{"type":"te"#.into(), UNREADABLE),
        // These are logs, which must not be taken for the response that follows them.
        (format!("{{\"level\":\"error\",\"id\":ID}}\n{{\"error\":\"disk\"}}\n{valid}"), "fine"),
        (format!("upstream: {}\n{valid}", id_first(r#""0x12""#)), "fine"),
    ]
}

#[cfg(unix)]
#[tokio::test]
async fn on_stdio_a_malformed_response_is_repaired_or_fails_its_call_at_once() {
    let folder = Project::new();
    folder.write("server.sh", super::stdio::SCRIPT);
    let server = McpServer::command("/bin/sh").args(["server.sh"]).folder(folder.path(""));
    let server = server.timeout(Duration::from_secs(20)).connect("sh").await.unwrap();
    let cut_utf8 = b"{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"day \xf0\x9f\"}]}}";
    let cases = cases().into_iter().map(|(written, expected)| (written.into_bytes(), expected));
    for (written, expected) in cases.chain([(cut_utf8.to_vec(), "day \u{fffd}")]) {
        folder.write("answer", [&written[..], b"\n"].concat());
        let captured = run_calls(&server, &["recite", "look"]).await;
        assert_has(captured.results()[0], expected);
        assert_has(captured.results()[1], "key=");
    }
}

/// Returns a server that answers a call with these bytes. If they are events, it keeps the stream
/// open after them.
fn answering(content_type: &'static str, written: Vec<u8>) -> Mock {
    Mock::new(page(&["a"]), move |request, _| {
        let body = match str::from_utf8(&written) {
            Ok(text) => text.replace("ID", &request["id"].to_string()).into_bytes(),
            Err(_) => written.clone(),
        };
        let body = if content_type == "text/event-stream" {
            Body::from_stream(stream::iter([Ok::<_, Infallible>(body)]).chain(stream::pending()))
        } else {
            Body::from(body)
        };
        ([("content-type", content_type)], body).into_response()
    })
}

async fn result_from(mock: &Mock) -> String {
    let server = McpServer::url(mock.url()).timeout(Duration::from_secs(20));
    let captured = run_calls(&server.connect("mock").await.unwrap(), &["a"]).await;
    assert_eq!(mock.state.lock().unwrap().calls, ["a"]);
    captured.results()[0].into()
}

#[tokio::test]
async fn in_a_stream_a_malformed_response_is_repaired_or_fails_its_call_at_once() {
    for (written, expected) in cases() {
        let events: String =
            written.lines().map(|line| format!("id: 1\ndata: {line}\n\n")).collect();
        assert_has(result_from(&answering("text/event-stream", events.into())).await, expected);
    }
    for events in [&b"data: \"\xf0\x9f\"\n\n"[..], b"no field\n\n"] {
        assert_has(result_from(&answering("text/event-stream", events.into())).await, UNREADABLE);
    }
}

#[tokio::test]
async fn in_a_json_body_a_malformed_response_fails_its_call_at_once() {
    let (half_an_emoji, _) = cases().remove(0);
    let mock = answering("application/json", half_an_emoji.into());
    assert_has(result_from(&mock).await, "could not parse");
}
