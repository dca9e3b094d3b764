//! A selector plugin that calls a model.

use folkmoot_host::PluginOptions;
use serde_json::json;

use super::load;
use crate::support::*;

/// The agents have no model, so every request and every token is the selector's.
const AGENTS: &str = "
pattern = 'selector'
max_turns = 2
agents = [{ name = 'ann', plugin = 'probe', instructions = 'draw' },
          { name = 'bob', plugin = 'probe', instructions = 'draw' },
          { name = 'cy', plugin = 'probe', instructions = 'draw' }]";

/// A team whose selector has a model of its own, on `server`.
fn project(server: &ModelServer) -> Project {
    let project = Project::with_team(&format!(
        "{AGENTS}
         selector = {{ plugin = 'probe', model = 'chooser' }}
         [models.chooser]
         provider = 'openai'
         model = 'm'
         base_url = '{}'
         api_key = '${{TEST_KEY}}'",
        server.url
    ));
    project.install(probe());
    project
}

#[test]
fn it_chooses_by_the_reply_and_its_tokens_are_counted() {
    let server = ModelServer::new([Reply::text("cy"), Reply::text("bob")]);
    // The third order comes after the last turn, when no model may be called.
    let captured = project(&server).events(&["run", ".", "ask\nask\nask"]);
    assert_eq!((captured.speakers(), captured.stop()), (vec!["cy", "bob"], "turns"));
    assert_eq!(captured.texts("speaker_selected", "by"), ["probe"; 2]);
    let usage = &captured.end()["usage"];
    assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [&json!(20), &json!(10)]);

    let requests = server.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(lines(&requests[0])[0], "system: Name one.");
    let second = lines(&requests[1]).join("\n");
    assert_has(&second, &format!("cy: {}", captured.said()[0]));
    assert_has(&second, "Question 1: ann or bob?");
}

#[test]
fn the_key_of_its_model_is_redacted() {
    let server = ModelServer::new([
        Reply::text(&format!("cy has {KEY}")),
        Reply::error(401, &format!("{KEY} has expired")),
    ]);
    let project = project(&server);
    let captured = project.events(&["run", ".", "ask\nask"]);
    assert_eq!((captured.speakers(), captured.stop()), (vec!["cy"], "error"));
    assert_has(captured.log(), "cy has [redacted]");
    assert_has(captured.detail(), "[redacted] has expired");
    assert!(!json!(captured.events).to_string().contains(KEY));
    assert!(!project.stored().contains(KEY));
}

#[test]
fn a_resume_and_a_replay_repeat_no_finished_model_call() {
    let server = ModelServer::new([
        Reply::text("cy"),
        Reply::text("ann"),
        Reply::error(401, "expired"),
        Reply::text("bob"),
    ]);
    let project = project(&server);
    // The run fails between the two questions of the second turn.
    let failed = project.events(&["run", ".", "ask\nask 2"]);
    assert_eq!(failed.stop(), "error");
    let before = server.requests();
    assert_eq!(before.len(), 3);

    assert_eq!(project.events(&["resume", failed.run()]).stop(), "turns");
    assert_eq!(server.requests(), before[2..]);

    let replayed = project.events(&["replay", failed.run()]);
    assert_eq!((replayed.speakers(), replayed.stop()), (vec!["cy", "bob"], "turns"));
    assert!(server.requests().is_empty());
}

#[test]
fn it_gets_the_default_model_and_the_scripted_replies_under_its_own_name() {
    let project = Project::scripted(
        &format!("{AGENTS}\nselector = {{ plugin = 'probe' }}"),
        "replies = [{ agent = 'probe', text = 'cy' }]",
    );
    project.install(probe());
    let captured = project.events(&["run", ".", "ask\ndefer"]);
    assert_eq!((captured.speakers(), captured.stop()), (vec!["cy", "ann"], "turns"));
    assert_eq!(captured.texts("speaker_selected", "by"), ["probe", "round-robin"]);
}

#[tokio::test]
async fn without_a_model_it_fails_and_the_next_in_order_speaks() {
    let selector = load(PluginOptions::default()).await.selector().expect("a selector");
    let team = team(["ann", "bob"].map(talker)).selector(selector).max_turns(1);
    let captured = run_task(team, "ask").await;
    assert_eq!(captured.speakers(), ["ann"]);
    assert_has(captured.log(), "it has no model");
}
