//! The `replay` command, on a stored run and on an export.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use axum::{Router, routing::get};

use crate::support::*;

#[test]
fn an_export_replays_elsewhere_with_no_key_file_or_network() -> anyhow::Result<()> {
    let fetches = Arc::new(AtomicU32::new(0));
    let count = Arc::clone(&fetches);
    let page = async move || format!("page {}", count.fetch_add(1, Ordering::Relaxed));
    let site = HttpServer::new(Router::new().route("/", get(page)));
    let server = ModelServer::new([Reply::text("read")]);
    let address = &site.address;
    let project = Project::with_team(&format!(
        "{}plugin = 'probe'\ninstructions = 'relay fetch http://{address}/'\ntools = ['probe/*']
         [[agents]]\nname = 'inner'\nteam = 'in'
         [plugins.probe]\nhttp = ['{address}']",
        server.team("pattern = 'sequence'", "api_key = '${FROM_FILE}'")
    ));
    project.write(".env", format!("FROM_FILE={KEY}"));
    project.write(
        "in/team.toml",
        "max_turns = 1\nagents = [{ name = 'clock', plugin = 'probe', instructions = 'observe' }]",
    );
    project.install(probe());
    project.write("in/plugins/probe.wasm", fs::read(probe())?);
    let first = project.run();
    let export = project.cli(&["runs", "export", first.run()]).stdout;
    assert_eq!(first.stop(), "complete", "{first:?}");
    assert!(!export.contains(KEY));
    drop(project);

    let elsewhere = Project::new();
    elsewhere.write("run.json", &export);
    let again = elsewhere.events(&["replay", "run.json"]);
    assert_eq!(again.said(), first.said());
    assert_eq!(again.stop(), "complete");
    assert_has(
        elsewhere.cli(&["runs", "show", "run.json", "--request", "1/@ann/0"]).stdout,
        "page 0",
    );
    assert_eq!(fetches.load(Ordering::Relaxed), 1);
    assert_eq!(server.requests().len(), 1);
    assert_eq!(elsewhere.stored(), "");

    for (text, reason) in [
        (&export[..900], "not a whole export"),
        (&export.replacen(":2,", ":3,", 1), "it has format 3"),
    ] {
        elsewhere.write("run.json", text);
        elsewhere.cli(&["replay", "run.json"]).assert_fails(2, reason);
    }
    Ok(())
}

#[test]
fn a_changed_team_file_fails_the_replay_at_the_first_step_that_differs() {
    let script = "replies = [{ agent = 'ann', text = 'a' }, { agent = 'bob', text = 'b' }]";
    let team = |top: &str, bob: &str| {
        format!("{top}\nagents = [{{ name = 'ann' }}, {{ name = 'bob', {bob} }}]")
    };
    let project = Project::scripted(&team("max_turns = 2", "instructions = 'Old.'"), script);
    project.install(probe());
    let id = project.run().run().to_owned();
    assert_eq!(project.cli(&["replay", &id]).code, Some(0));
    for (top, bob, difference) in [
        (
            "max_turns = 2",
            "instructions = 'New.'",
            "step 2/@bob/0 differs from the record: bob sends its model other instructions",
        ),
        (
            "max_turns = 2",
            "instructions = 'Old.', tools = ['run_code']",
            "bob sends its model other tools",
        ),
        (
            "max_turns = 2",
            "instructions = 'count', plugin = 'probe'",
            "step 2/@bob differs from the record: bob says \"1\", and said \"b\"",
        ),
        (
            "pattern = 'parallel'",
            "instructions = 'Old.'",
            "step 1 differs from the record: the turn goes to `ann`, `bob`",
        ),
    ] {
        project.write_scripted(&team(top, bob));
        project.cli(&["replay", &id]).assert_fails(1, difference);
    }
    assert_has(project.cli(&["runs", "show", &id, "--request", "2/@bob/0"]).stdout, "Old.");
}

#[test]
fn a_replay_succeeds_even_if_the_run_failed_or_waits() {
    for (team, stop) in [
        ("agents = [{ name = 'ann' }]", "error"),
        ("agents = [{ name = 'ann' }, { name = 'me', kind = 'human' }]", "waiting"),
    ] {
        let project = Project::scripted(team, "replies = [{ agent = 'ann', text = 'a' }]");
        let output = project.cli(&["replay", project.run().run(), "--json"]);
        assert_eq!(output.code, Some(0));
        assert_eq!(output.captured_run().said(), ["a"]);
        assert_eq!(output.captured_run().stop(), stop);
    }
}
