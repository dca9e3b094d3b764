//! What a selector, an agent and a hook can do in every language.

use serde_json::{Value, json};

use super::{
    sample::Sample,
    tools::{parse, pixel, pixel_in_events, run_calls},
};
use crate::support::*;

const SELECTED: &str = "
pattern = 'selector'
selector = { plugin = 'sample', allow_repeat = true }
agents = [{ name = 'ann' }, { name = 'bob' }, { name = 'cy' }]";

const PLAYED: &str = "
max_turns = 3
agents = [
    { name = 'guest', plugin = 'sample', instructions = 'Be brief.', tools = ['echo'] },
    { name = 'ann', tools = ['swap'] },
]";

/// Runs a team on a task that has an image.
fn run(sample: &Sample, team: &str, replies: impl IntoIterator<Item = Reply>) -> CapturedRun {
    let model = ModelServer::new(replies);
    let project = sample.project(team, &model);
    project.write("pixel.png", pixel());
    let arguments = "run . Begin. --attach pixel.png --user ada --session s";
    let captured = project.events(&Vec::from_iter(arguments.split(' ')));
    CapturedRun { requests: model.requests(), ..captured }
}

/// Returns each message of a request as `role: text`, followed by `+image` for each image.
fn messages(request: &Value) -> Vec<String> {
    let describe = |message: &Value| {
        let mut line = format!("{}: ", message["role"].as_str().unwrap_or_default());
        line += message["content"].as_str().unwrap_or_default();
        for part in message["content"].as_array().into_iter().flatten() {
            let is_pixel = part.to_string().contains(PIXEL);
            line += if is_pixel { "+image" } else { part["text"].as_str().unwrap_or("?") };
        }
        line
    };
    request["messages"].as_array().into_iter().flatten().map(describe).collect()
}

pub(super) fn selector(sample: &Sample) {
    let captured = run(sample, SELECTED, ["From cy.", "1", "From bob."].map(Reply::text));
    assert_eq!((captured.speakers(), captured.stop()), (vec!["cy", "bob"], "complete"));
    let reasons = captured.texts("speaker_selected", "reason");
    assert_eq!(reasons[0], "call 1 after user");
    assert_has(reasons[1], "call 2 after cy");
    assert_eq!(captured.all("speaker_selected")[1]["fallback"], false);
    assert_eq!(
        messages(&captured.requests[1]),
        ["system: Give a number.", "user: Who is next?+image"]
    );
}

pub(super) fn agent(sample: &Sample) {
    let swap = json!({ "name": "swap", "arguments": r#"{"key": "note", "value": 2}"# });
    let swap = Reply::Message(json!({ "tool_calls": [{ "function": swap }] }));
    let captured = run(sample, PLAYED, [Reply::text("你 \"b\""), swap, Reply::text("Done.")]);

    let echoed = json!({ "text": "你 \"b\"", "caller": "guest", "user": "ada", "session": "s", "keyed": true });
    assert_eq!(parse(captured.said()[0]), echoed);
    assert_eq!(captured.all("message")[1]["images"], pixel_in_events());
    assert_has(captured.said()[2], "once is enough");
    assert_eq!(parse(captured.results().last().expect("a result")), json!({ "was": [1] }));
    assert_eq!(captured.texts("log", "text")[..2], ["ada/s: guest has echo", "no text"]);
    assert_eq!(captured.texts("log", "level")[..2], ["info", "warn"]);

    let request = &captured.requests[0];
    let sent = messages(request);
    assert_eq!(sent[0], "system: Be brief.");
    assert_has(&sent[1], "Begin.");
    assert_eq!(sent[sent.len() - 2..], ["assistant: b", "user: c+image"]);
    assert_eq!(request["tools"][0]["function"]["name"], "echo");
}

pub(super) fn hook(sample: &Sample) {
    let texts =
        ["plain", "secret, secret", "please block", "please answer", "please fail", "please end"];
    let mut calls = vec![("report", json!({ "text": "please block" }))];
    calls.extend(texts.map(|text| ("echo", json!({ "text": text }))));
    let captured =
        run_calls(sample, "hooks = ['sample']\nplugins.sample.settings.mask = '*'", &calls);
    let results = captured.results();
    assert_eq!(results[0], "logged");
    assert_eq!(parse(results[1])["text"], "plain");
    assert_eq!(parse(results[2])["text"], "*, *");
    assert_eq!(results[3], "Not run: blocked by the hook `sample`: blocked for ann");
    assert_eq!(results[4], "Begin.");
    assert_has(results[5], "blocked by the hook `sample`: it failed");
    assert_has(results[5], "the hook failed");
    assert_eq!(captured.stop(), "hook");
    assert_has(captured.detail(), "ended");
}
