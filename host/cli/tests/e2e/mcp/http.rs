//! The client, on streamable HTTP.

use std::time::Duration;

use axum::{
    body::Body,
    http::StatusCode,
    response::{IntoResponse as _, Redirect},
};
use folkmoot_host::McpServer;
use futures_util::stream;
use serde_json::json;

use super::{
    mock::{Mock, error_without_id, page, result, text, tool},
    names, run_calls,
};
use crate::support::{KEY, assert_has};

#[tokio::test]
async fn pages_are_followed_until_a_cursor_repeats() {
    let first = json!({ "tools": [tool("a")], "nextCursor": "1" });
    for (last_cursor, warnings) in [(None, 0), (Some("1"), 1)] {
        let pages = json!([first, { "tools": [tool("a"), tool("b")], "nextCursor": last_cursor }]);
        let server = Mock::new(pages, |request, _| text(request, "")).connect().await;
        assert_eq!(names(&server), ["a", "b"]);
        assert_eq!(server.warnings().len(), warnings);
        assert!(server.warnings().iter().all(|warning| warning.contains("repeated a cursor")));
    }
}

#[tokio::test]
async fn a_schema_without_properties_has_them_on_the_wire() {
    let pages = json!([{ "tools": [{ "name": "now", "inputSchema": { "type": "object" } }] }]);
    let mock = Mock::new(pages, |request, _| text(request, "noon"));
    let captured = run_calls(&mock.connect().await, &["now"]).await;
    assert_eq!(captured.results(), ["noon"]);
    assert_has(captured.requests[0].to_string(), r#"{"type":"object","properties":{}}"#);
}

#[tokio::test]
async fn an_unusable_schema_removes_only_its_own_tool() {
    let dangling = json!({ "type": "object", "properties": { "a": { "$ref": "#/$defs/gone" } } });
    let pages = json!([{ "tools": [
        { "name": "bad_input", "inputSchema": dangling },
        { "name": "no_input", "inputSchema": 7 },
        { "name": "bad_output", "inputSchema": {}, "outputSchema": dangling },
        tool("valid"),
    ] }]);
    let mock = Mock::new(pages, |request, _| text(request, "fine"));
    let server = mock.connect().await;
    assert_eq!(names(&server), ["bad_output", "valid"]);
    assert_has(&server.warnings()[0], "`bad_input`");
    assert_has(&server.warnings()[1], "`no_input`");
    assert_eq!(run_calls(&server, &["bad_output", "valid"]).await.results(), ["fine", "fine"]);
}

#[tokio::test]
async fn an_http_error_fails_the_call_with_its_status_and_is_not_resent() {
    for status in [401, 403, 429, 500] {
        let mock = Mock::new(page(&["a"]), move |_, state| {
            let token = state.authorization.trim_start_matches("Bearer ");
            (StatusCode::from_u16(status).unwrap(), format!("{token} may not")).into_response()
        });
        let server = McpServer::url(mock.url()).header("Authorization", format!("Bearer {KEY}"));
        let captured = run_calls(&server.connect("mock").await.unwrap(), &["a"]).await;
        assert_has(captured.results()[0], &format!("the MCP server `mock` failed: HTTP {status}"));
        assert!(!captured.results()[0].contains(KEY));
        let state = mock.state.lock().unwrap();
        assert_eq!((state.calls.len(), &state.authorization), (1, &format!("Bearer {KEY}")));
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let other = Mock::with_tool("a", "");
    let elsewhere = other.url();
    let mock = Mock::new(page(&["a"]), move |_, _| Redirect::temporary(&elsewhere).into_response());
    let server = McpServer::url(mock.url().replace("/mcp", "/moved")).header("Authorization", KEY);
    let captured = run_calls(&server.connect("mock").await.unwrap(), &["a"]).await;
    assert_has(captured.results()[0], "HTTP 307");
    assert_eq!(mock.state.lock().unwrap().authorization, KEY);
}

#[tokio::test]
async fn an_expired_session_is_reopened_and_the_call_runs_once() {
    let mock = Mock::new(page(&["a"]), |request, state| {
        text(request, &format!("session {}", state.session.take().unwrap()))
    });
    let captured = run_calls(&mock.connect().await, &["a", "a"]).await;
    assert_eq!(captured.results(), ["session 1", "session 2"]);
    assert_eq!(mock.state.lock().unwrap().calls, ["a", "a"]);
}

#[tokio::test]
async fn an_error_with_no_request_id_fails_the_call_and_the_next_call_reconnects() {
    let mock = Mock::new(page(&["a"]), |request, state| match state.handshakes {
        1 => error_without_id(StatusCode::BAD_REQUEST, "No valid session"),
        _ => text(request, "fine"),
    });
    let captured = run_calls(&mock.connect().await, &["a", "a"]).await;
    assert_has(captured.results()[0], "No valid session");
    assert_eq!(captured.results()[1], "fine");
}

#[tokio::test]
async fn a_stream_that_ends_or_stalls_fails_the_call_and_is_not_resent() {
    let mock = Mock::new(page(&["end", "stall"]), |request, _| {
        let body = match request["params"]["name"].as_str() {
            Some("end") => Body::from(": working\n\n"),
            _ => Body::from_stream(stream::pending::<std::io::Result<String>>()),
        };
        ([("content-type", "text/event-stream")], body).into_response()
    });
    assert_has(run_calls(&mock.connect().await, &["end"]).await.results()[0], "closed");
    assert_eq!(mock.state.lock().unwrap().calls, ["end"]);
    let server = McpServer::url(mock.url()).timeout(Duration::from_millis(50));
    let captured = run_calls(&server.connect("mock").await.unwrap(), &["stall"]).await;
    assert_has(captured.results()[0], "did not answer within 50ms, so the call may have run");
}

#[tokio::test]
async fn a_message_over_the_limit_fails_only_its_own_call() {
    let mock = Mock::new(page(&["big", "small"]), |request, state| {
        text(request, &"x".repeat(if state.calls.len() == 1 { 2000 } else { 1 }))
    });
    let server = McpServer::url(mock.url()).max_message(1000).connect("mock").await.unwrap();
    let captured = run_calls(&server, &["big", "small"]).await;
    assert_has(captured.results()[0], "1000 bytes");
    assert_eq!(captured.results()[1], "x");
}

#[tokio::test]
async fn every_kind_of_result_becomes_text() {
    let mock = Mock::new(page(&["a"]), |request, state| {
        let results = json!([
            { "content": [
                { "type": "image", "data": "AAAA", "mimeType": "image/png" },
                { "type": "resource", "resource": { "uri": "note:1", "text": "a note" } },
            ] },
            { "content": [], "structuredContent": { "sum": 5 } },
            { "content": [{ "type": "text", "text": "no such city" }], "isError": true },
        ]);
        result(request, results[state.calls.len() - 1].clone())
    });
    let captured = run_calls(&mock.connect().await, &["a", "a", "a"]).await;
    assert_eq!(
        captured.results(),
        ["[image/png left out]\na note", r#"{"sum":5}"#, "no such city"]
    );
    let failed: Vec<_> =
        captured.all("tool_result").iter().map(|result| result["is_error"] == true).collect();
    assert_eq!(failed, [false, false, true]);
}

#[tokio::test]
async fn structured_content_is_added_unless_the_text_holds_it() {
    for (texts, data, is_added) in [
        (vec!["2 orders"], json!({ "orders": ["a", "b"] }), true),
        (vec!["Took 2 s."], json!({ "result": 2 }), true),
        (vec!["5"], json!({ "celsius": 5 }), true),
        (vec![r#"{"a":1}"#], json!({ "a": 1, "b": 2 }), true),
        (vec!["a"], json!({ "result": ["a", "b"] }), true),
        (vec![], json!({ "result": [] }), true),
        (vec!["Done.", r#"{ "b": 2, "a": 1 }"#], json!({ "a": 1, "b": 2 }), false),
        (vec![r#"Found: {"a":1}"#], json!({ "a": 1 }), false),
        (vec!["a", "2"], json!({ "result": ["a", 2] }), false),
        (vec!["a"], json!({ "content": "a" }), false),
        (vec!["a"], json!({ "content": [{ "type": "text", "text": "a" }] }), false),
        (vec!["a"], json!(null), false),
    ] {
        let blocks: Vec<_> =
            texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
        let answer = json!({ "content": blocks, "structuredContent": data });
        let mock = Mock::new(page(&["a"]), move |request, _| result(request, answer.clone()));
        let mut lines: Vec<String> = texts.into_iter().map(String::from).collect();
        if is_added {
            lines.push(data.to_string());
        }
        assert_eq!(run_calls(&mock.connect().await, &["a"]).await.results(), [lines.join("\n")]);
    }
}
