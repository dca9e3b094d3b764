//! What a tool can do in every language.

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    routing::{any, get},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::sample::Sample;
use crate::support::*;

/// Runs a team whose agent makes these calls, one after another. `keys` go at the top of its file.
pub(super) fn run_calls(sample: &Sample, keys: &str, calls: &[(&str, Value)]) -> CapturedRun {
    let replies = calls.iter().map(|(name, arguments)| {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        Reply::Message(json!({ "tool_calls": [{ "function": function }] }))
    });
    let model = ModelServer::new(replies.chain([Reply::text("Done.")]));
    let tools = json!(["echo", "configured", "swap", "report", "send", "download", "crash"]);
    let team = format!("max_turns = 1\nagents = [{{ name = 'ann', tools = {tools} }}]\n{keys}");
    let project = sample.project(&team, &model);
    let captured = project.events(&["run", ".", "Begin.", "--user", "ada"]);
    CapturedRun { requests: model.requests(), ..captured }
}

#[track_caller]
pub(super) fn parse(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| panic!("this is not JSON: {text}"))
}

pub(super) fn tools(sample: &Sample) {
    let text = "é 你 🦀 \"a\"\\\n";
    let calls = [("echo", json!({ "text": text })), ("echo", json!({ "text": "" }))];
    let captured = run_calls(sample, "", &calls);
    let echoed =
        json!({ "text": text, "caller": "ann", "user": "ada", "session": null, "keyed": true });
    assert_eq!(parse(captured.results()[0]), echoed);
    assert_eq!(captured.results()[1], "no text");
    assert_eq!(captured.all("tool_result")[1]["is_error"], true);
    assert_eq!(captured.log(), "");

    let offered = captured.requests[0]["tools"].as_array().expect("tools");
    let echo = offered.iter().map(|tool| &tool["function"]).find(|tool| tool["name"] == "echo");
    let echo = echo.expect("echo is offered");
    assert_eq!(echo["description"], "Says who called.");
    assert_eq!(echo["parameters"]["required"], json!(["text"]));
    let parameter = &echo["parameters"]["properties"]["text"];
    assert_eq!(parameter["type"], "string");
    assert_eq!(parameter["description"], "What to say back.");
}

pub(super) fn settings(sample: &Sample) {
    let calls = [("configured", json!({}))];
    let keys = "plugins.sample.settings = { mask = 'é', sizes = [1, 2.5], deep = { on = true } }";
    let settings = json!({ "mask": "é", "sizes": [1, 2.5], "deep": { "on": true } });
    assert_eq!(parse(run_calls(sample, keys, &calls).results()[0]), settings);
    assert_eq!(parse(run_calls(sample, "", &calls).results()[0]), json!({}));
}

pub(super) fn shared_state(sample: &Sample) {
    let swap = |value| ("swap", json!({ "key": "count", "value": value }));
    let captured = run_calls(sample, "", &[swap(7), swap(8)]);
    let results: Vec<_> = captured.results().into_iter().map(parse).collect();
    assert_eq!(results, [json!({ "was": null }), json!({ "was": 7 })]);
}

pub(super) fn logs(sample: &Sample) {
    let captured = run_calls(sample, "", &[("report", json!({ "text": "100%s é" }))]);
    assert_eq!(captured.results(), ["logged"]);
    assert_eq!(captured.texts("log", "level"), ["debug", "info", "warn", "error"]);
    assert_eq!(captured.texts("log", "text"), ["100%s é"; 4]);
}

pub(super) fn http(sample: &Sample) {
    let mirror = async |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let answer = format!("{method} {uri} {}", headers["x-question"].to_str().unwrap_or("?"));
        (StatusCode::CREATED, [("x-answer", answer)], body)
    };
    let site = HttpServer::new(Router::new().route("/mirror", any(mirror)));
    let other_site = HttpServer::new(Router::new());
    let send = |method, site: &HttpServer, path, body: &str| {
        let url = format!("http://{}{path}", site.address);
        ("send", json!({ "method": method, "url": url, "body": body }))
    };
    // One write to a WASI stream takes 4096 bytes at most.
    let long = "é".repeat(5000);
    let calls = [
        send("PUT", &site, "/mirror?a=b%20c", &long),
        send("GET", &site, "/missing", ""),
        send("GET", &other_site, "/", ""),
    ];
    let captured =
        run_calls(sample, &format!("plugins.sample.http = ['{}']", site.address), &calls);
    let results = captured.results();
    let answer = "PUT /mirror?a=b%20c why";
    assert_eq!(parse(results[0]), json!({ "status": 201, "answer": answer, "body": long }));
    assert_eq!(parse(results[1]), json!({ "status": 404, "answer": null, "body": "" }));
    assert_eq!(captured.all("tool_result")[2]["is_error"], true);
    assert_has(results[2], "is not granted");
}

pub(super) fn images(sample: &Sample) {
    let png = async || ([("content-type", "image/png")], pixel());
    let site = HttpServer::new(Router::new().route("/", get(png)));
    let calls = [("download", json!({ "url": format!("http://{}/", site.address) }))];
    let captured =
        run_calls(sample, &format!("plugins.sample.http = ['{}']", site.address), &calls);
    assert_eq!(captured.results(), ["downloaded"]);
    assert_eq!(captured.all("tool_result")[0]["images"], pixel_in_events());
}

pub(super) fn the_authors_line(sample: &Sample) {
    let captured = run_calls(sample, "", &[("crash", json!({}))]);
    assert_eq!(captured.all("tool_result")[0]["is_error"], true);
    assert_eq!(captured.said(), ["Done."]);
    // A `.py` file's traceback is its error.
    let shown = if sample.is_built() { captured.log() } else { captured.results()[0].into() };
    let (file, line) = sample.failing_line();
    let places = [format!("{file}:{line}"), format!("{file}\", line {line}")];
    assert!(places.iter().any(|place| shown.contains(place)), "no {file}:{line} in:\n{shown}");
    assert_has(&shown, "explode");
    assert_lacks(&shown, ".folkmoot/");
    if sample.is_built() {
        assert_lacks(captured.results()[0], "explode");
    }
}

pub(super) fn pixel() -> Vec<u8> {
    BASE64_STANDARD.decode(PIXEL).expect("base64")
}

pub(super) fn pixel_in_events() -> Value {
    json!([{ "media_type": "image/png", "data": PIXEL }])
}
