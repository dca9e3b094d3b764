//! An agent plugin's random numbers, clock readings and HTTP responses are new in each run. They are
//! recorded, so that a resume or a replay gets the same ones.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use axum::{Router, routing::post};
use serde_json::{Value, json};

use crate::support::*;

fn project(order: &str, grants: &str) -> Project {
    let project = Project::with_team(&format!(
        "max_turns = 1
         agents = [{{ name = 'p', plugin = 'probe', instructions = '{order}' }}]
         [plugins.probe]\n{grants}"
    ));
    project.install(probe());
    project
}

#[test]
fn random_numbers_are_new_in_each_call_and_the_same_in_a_replay() {
    let project = project("each draw, draw", "");
    let captured = project.run();
    let (first, second) = captured.said()[0].split_once(", ").expect("two numbers");
    assert_ne!(first, second);
    assert_ne!(project.run().said(), captured.said());
    assert_eq!(project.events(&["replay", captured.run()]).said(), captured.said());

    let draw = || project.call("obey", json!({ "order": "draw" }));
    assert_ne!(draw(), draw());
}

#[test]
fn random_numbers_do_not_depend_on_the_seed_in_the_journal() {
    let project = project("draw", "");
    let captured = project.run();
    let export = project.cli(&["runs", "export", captured.run()]).stdout;
    let (_, rest) = export.split_once(r#""seed":"#).expect("a seed");
    let seed = rest.split('"').nth(1).expect("a string");
    project.write("run.json", export.replace(seed, &"0".repeat(seed.len())));
    assert_eq!(project.events(&["replay", "run.json"]).said(), captured.said());
}

#[test]
fn an_agent_that_is_resumed_draws_the_same_numbers() {
    let server = ModelServer::new([Reply::error(401, "expired"), Reply::text("back")]);
    let project = Project::with_team(
        &(server.team("max_turns = 1", "") + "plugin = 'probe'\ninstructions = 'relay draw'"),
    );
    project.install(probe());
    assert_eq!(project.events(&["resume", project.run().run()]).stop(), "turns");
    let requests: Vec<Value> = server.requests();
    assert_eq!(requests[0], requests[1]);
}

/// The fixture must never be regenerated. Its agent's numbers were derived from the run's seed.
#[test]
fn a_run_that_recorded_no_random_numbers_still_replays() {
    let export = repository().join("tests/fixtures/seeded-1.json");
    let export = export.to_string_lossy();
    let project = Project::new();
    let replayed = project.events(&["replay", &export]);
    assert_eq!(replayed.stop(), "turns");
    assert_eq!(replayed.said(), project.events(&["runs", "show", &export]).said());
}

#[test]
fn a_clock_that_is_read_in_a_loop_keeps_advancing_and_its_record_stays_small() {
    let project = project("wait", "");
    let captured = project.run();
    assert!(captured.said()[0].parse::<u64>().is_ok(), "{captured:?}");
    assert_eq!(project.events(&["replay", captured.run()]).said(), captured.said());
    let export = project.cli(&["runs", "export", captured.run()]).stdout;
    assert!(export.matches(',').count() < 20_000);
}

#[test]
fn a_post_is_not_sent_again_after_a_crash() {
    let posts = Arc::new(AtomicU32::new(0));
    let paid = Arc::clone(&posts);
    let hung = Arc::clone(&posts);
    let pay = async move || paid.fetch_add(1, Ordering::SeqCst).to_string();
    let hang = async move || {
        hung.fetch_add(1, Ordering::SeqCst);
        std::future::pending::<()>().await;
    };
    let site = HttpServer::new(Router::new().route("/pay", post(pay)).route("/hang", post(hang)));
    let address = &site.address;
    let project = project(
        &format!(
            "each post http://{address}/pay, post http://{address}/pay, post http://{address}/hang"
        ),
        &format!("http = ['{address}']"),
    );
    let crashing = Daemon::start(&mut project.command(&["run", ".", "Begin.", "--json"]));
    assert!(wait_until(|| posts.load(Ordering::SeqCst) == 3), "{}", crashing.output());
    let started: Value =
        crashing.output().lines().next().and_then(|line| line.parse().ok()).expect("an event");
    drop(crashing);

    let run = started["run"].as_str().expect("an id");
    let resumed = project.events(&["resume", run]);
    assert_has(resumed.texts("message", "content")[0], "may have taken effect");
    assert_eq!(project.events(&["replay", run]).stop(), "turns");
    assert_eq!(posts.load(Ordering::SeqCst), 3);
}
