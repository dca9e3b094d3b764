//! Remote A2A agents, including those that answer with too much, or never.

mod python_sdk;

use std::{
    convert::Infallible,
    sync::{Arc, Barrier, mpsc},
};

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, header::CONTENT_TYPE},
    response::{IntoResponse as _, Response},
    routing::get,
};
use serde_json::{Value, json};

use crate::support::*;

/// Starts a remote agent that answers each call with `reply`.
fn peer(reply: impl Fn(Value) -> Response + Clone + Send + Sync + 'static) -> HttpServer {
    let card = async |headers: HeaderMap| {
        let url = format!("http://{}/", headers["host"].to_str().expect("a host"));
        Json(json!({
            "name": "p", "description": "p", "version": "1", "capabilities": {},
            "skills": [{ "id": "untagged", "name": "s", "description": null }],
            "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
            "supportedInterfaces": [{ "url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0" }],
        }))
    };
    let calls = async move |Json(call): Json<Value>| reply(call);
    HttpServer::new(Router::new().route("/.well-known/agent-card.json", get(card)).fallback(calls))
}

fn result(call: &Value, result: Value) -> Response {
    Json(json!({ "jsonrpc": "2.0", "id": call["id"], "result": result })).into_response()
}

fn endless(content_type: &'static str) -> Response {
    let chunks = futures_util::stream::repeat(Ok::<_, Infallible>("data: x\n\n".repeat(10_000)));
    ([(CONTENT_TYPE, content_type)], Body::from_stream(chunks)).into_response()
}

fn project(site: &HttpServer, more: &str) -> Project {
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
    let site = HttpServer::new(Router::new().fallback(async || endless("application/json")));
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
    let captured = project(&HttpServer::new(Router::new()), "").run();
    assert!(
        captured.said()[0].contains("404") && !captured.said()[0].contains("key="),
        "{captured:?}"
    );
}

#[test]
fn cancelling_a_run_cancels_the_remote_task() {
    let (sender, calls) = mpsc::channel();
    let site = peer(move |call| {
        _ = sender.send(format!("{} {}", call["method"], call["params"]["id"]));
        let task =
            json!({ "id": "t", "contextId": "c", "status": { "state": "TASK_STATE_WORKING" } });
        result(&call, if call["method"] == "SendMessage" { json!({ "task": task }) } else { task })
    });
    let project = project(&site, "");
    let mut run = Daemon::start(&mut project.command(&["run", ".", "Begin."]));
    assert!(wait_until(|| calls.try_iter().any(|call| call == r#""GetTask" "t""#)));
    run.signal("INT");
    assert_eq!(run.wait().code(), Some(130));
    assert!(calls.try_iter().any(|call| call == r#""CancelTask" "t""#));
}

#[test]
fn a_task_is_cancelled_even_if_its_id_comes_after_the_run_has_ended() {
    let (sender, calls) = mpsc::channel();
    let run_has_ended = Arc::new(Barrier::new(2));
    let hold = Arc::clone(&run_has_ended);
    let site = peer(move |call| {
        _ = sender.send(format!("{} {}", call["method"], call["params"]["id"]));
        if call["method"] == "SendMessage" {
            hold.wait();
        }
        let task =
            json!({ "id": "t", "contextId": "c", "status": { "state": "TASK_STATE_WORKING" } });
        result(&call, json!({ "task": task }))
    });
    let project = project(&site, "");
    let mut run = Daemon::start(&mut project.command(&["run", ".", "Begin.", "--json"]));
    assert!(wait_until(|| calls.try_recv().is_ok()));
    run.signal("INT");
    run.wait_for_output("run_finished");
    run_has_ended.wait();
    assert_eq!(run.wait().code(), Some(130));
    assert!(calls.try_iter().any(|call| call == r#""CancelTask" "t""#));
}

#[test]
fn a_reply_with_half_an_emoji_is_still_read() {
    let site = peer(|_| {
        let message = r#"{"messageId":"1","role":"ROLE_AGENT","parts":[{"text":"day \ud83d"}]}"#;
        format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"message":{message}}}}}"#).into_response()
    });
    assert_eq!(project(&site, "").run().said(), ["day \u{fffd}"]);
}

#[test]
fn chunks_of_an_image_are_joined_and_two_images_are_not() {
    let site = peer(|call| {
        let (start, end) = PIXEL.split_at(40);
        let parts = json!([{ "raw": start }, { "raw": end }, { "raw": PIXEL }]);
        let task = json!({
            "id": "t", "contextId": "c", "status": { "state": "TASK_STATE_COMPLETED" },
            "artifacts": [{ "artifactId": "a", "parts": parts }],
        });
        result(&call, json!({ "task": task }))
    });
    assert_eq!(project(&site, "").run().said(), ["[An image.]\n[An image.]"]);
}
