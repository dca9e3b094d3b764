//! Remote agents that answer with too much, or never.

use std::{convert::Infallible, sync::mpsc};

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, header::CONTENT_TYPE},
    response::{IntoResponse as _, Response},
    routing::get,
};
use serde_json::{Value, json};

use crate::support::*;

/// An agent that gives this reply to each call.
fn peer(reply: impl Fn(Value) -> Response + Clone + Send + Sync + 'static) -> Site {
    let card = async |headers: HeaderMap| {
        let url = format!("http://{}/", headers["host"].to_str().expect("a host"));
        Json(json!({
            "name": "p", "description": "p", "version": "1", "capabilities": {}, "skills": [],
            "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
            "supportedInterfaces": [{ "url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0" }],
        }))
    };
    let calls = async move |Json(call): Json<Value>| reply(call);
    Site::new(Router::new().route("/.well-known/agent-card.json", get(card)).fallback(calls))
}

fn result(call: &Value, result: Value) -> Response {
    Json(json!({ "jsonrpc": "2.0", "id": call["id"], "result": result })).into_response()
}

fn endless(content_type: &'static str) -> Response {
    let chunks = futures_util::stream::repeat(Ok::<_, Infallible>("data: x\n\n".repeat(10_000)));
    ([(CONTENT_TYPE, content_type)], Body::from_stream(chunks)).into_response()
}

fn project(site: &Site, more: &str) -> Project {
    Project::with_team(&format!(
        "max_turns = 1\nagents = [{{ name = 'far', a2a = 'p' }}]\n[a2a.p]\nurl = 'http://{}/?key=in-the-url'\n{more}",
        site.address
    ))
}

#[test]
fn a_card_a_reply_or_a_stream_without_end_is_cut_off() {
    for content_type in ["application/json", "text/event-stream"] {
        let site = peer(move |_| endless(content_type));
        assert_has(project(&site, "").run().said()[0], "limit of 16.0 MiB (`max_reply`)");
    }
    let site = Site::new(Router::new().fallback(async || endless("application/json")));
    assert_has(project(&site, "").run().said()[0], "its card is larger than 4 MiB");
}

#[test]
fn a_text_file_in_a_reply_is_read_unless_the_reply_is_too_large() {
    let site = peer(|call| {
        let parts = json!([{ "text": "x".repeat(2000) }, { "raw": "YSxiCjEsMg==" }]);
        let message = json!({ "messageId": "1", "role": "ROLE_AGENT", "parts": parts });
        result(&call, json!({ "message": message }))
    });
    assert!(project(&site, "").run().said()[0].ends_with("x\na,b\n1,2"));
    assert_has(project(&site, "max_reply = '1KiB'").run().said()[0], "limit of 1.0 KiB");
}

#[test]
fn an_error_does_not_show_the_url() {
    let story = project(&Site::new(Router::new()), "").run();
    assert!(story.said()[0].contains("404") && !story.said()[0].contains("key="), "{story:?}");
}

#[test]
fn cancelling_a_run_cancels_the_remote_task() {
    let (tell, told) = mpsc::channel();
    let site = peer(move |call| {
        _ = tell.send(format!("{} {}", call["method"], call["params"]["id"]));
        let task =
            json!({ "id": "t", "contextId": "c", "status": { "state": "TASK_STATE_WORKING" } });
        result(&call, if call["method"] == "SendMessage" { json!({ "task": task }) } else { task })
    });
    let project = project(&site, "");
    let mut run = Daemon::start(&mut project.command(&["run", ".", "Begin."]));
    assert!(comes_true(|| told.try_iter().any(|call| call == r#""GetTask" "t""#)));
    run.signal("INT");
    assert_eq!(run.wait().code(), Some(130));
    assert!(told.try_iter().any(|call| call == r#""CancelTask" "t""#));
}
