//! `runs show`, `runs diff`, `runs delete` and `runs prune`.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn show_prints_what_each_agent_and_tool_used_and_each_exact_request() -> anyhow::Result<()> {
    let calls = ["{}", "7"].map(|arguments| json!({ "id": arguments, "function": { "name": "get_state", "arguments": arguments } }));
    let server = ModelServer::new([
        Reply::error(503, "busy"),
        Reply::Message(json!({ "tool_calls": calls })),
        Reply::text("done"),
    ]);
    let project = Project::with_team(
        &(server.team("max_turns = 1", "temperature = 0.5") + "tools = ['get_state']"),
    );
    let captured = project.run();
    let stats: Value = project.cli(&["runs", "show", "--stats", "--json"]).stdout.parse()?;
    let ann = &stats["agents"]["ann"];
    let tool = &stats["tools"]["get_state"];
    assert_eq!(
        json!([
            ann["turns"],
            ann["calls"],
            ann["failures"],
            ann["usage"]["input_tokens"],
            tool["calls"],
            tool["failures"]
        ]),
        json!([1, 2, 1, 20, 2, 1])
    );
    assert_has(
        project.cli(&["runs", "show", "--steps"]).stdout,
        "step 1/@ann/1 · 10 tokens in, 5 out",
    );

    for (step, sent) in
        captured.texts("model_reply", "step").into_iter().zip(&server.requests()[1..])
    {
        assert_eq!(
            project.cli(&["runs", "show", "--request", step]).stdout.trim_end(),
            sent.to_string()
        );
    }
    project.cli(&["runs", "show", "--request", "9"]).assert_fails(2, "no model's reply at step 9");
    Ok(())
}

#[test]
fn deleting_and_pruning_never_break_a_session_or_drop_a_question() {
    let script = "replies = [{ agent = 'ann', text = 'a' }]";
    let project = Project::scripted("agents = [{ name = 'me', kind = 'human' }]", "");
    let waiting = project.run().run().to_owned();
    project.write_scripted("max_turns = 1\nagents = [{ name = 'ann' }]");
    project.write("script.toml", script);
    let run =
        |session| project.events(&["run", ".", "Begin.", "--session", session]).run().to_owned();
    let idle = run("idle");
    run("idle");
    let old = run("active");
    project.write(&format!("workspaces/{idle}/file"), "made by code");
    project.alter_store(
        "UPDATE records SET at = at - 3 * 86400000",
        "UPDATE runs SET touched = touched - 3 * 86400000",
    );
    let new = run("active");
    let remaining = || {
        project
            .cli(&["runs", "list"])
            .stdout
            .lines()
            .map(|line| line[..20].to_owned())
            .collect::<Vec<_>>()
    };

    assert_has(project.cli(&["runs", "prune", "--older-than", "2days"]).stderr, "Deleted 2 runs.");
    assert_eq!(remaining(), [&*new, &old, &waiting]);
    assert!(!project.path(&format!("workspaces/{idle}")).exists());
    project.cli(&["runs", "delete", &old]).assert_fails(2, "--conversation");
    project.cli(&["runs", "delete", ""]).assert_fails(2, "no stored run");
    project.cli(&["runs", "delete", &old, "--conversation"]);
    assert_eq!(remaining(), [waiting]);
}

#[test]
fn a_failed_run_stays_failed_when_its_session_continues() {
    let server = ModelServer::new([Reply::error(400, "refused"), Reply::text("Hello.")]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    for _ in 0..2 {
        project.cli(&["run", ".", "Begin.", "--session", "a"]);
    }
    assert_has(project.cli(&["runs", "list", "--json"]).stdout, r#""status":"error""#);
}

#[test]
fn a_conversation_is_shown_whole_and_without_another_users() {
    let server = ModelServer::new(["one", "two", "not ours"].map(Reply::text));
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    let first = project.events(&["run", ".", "One.", "--session", "s"]);
    project.cli(&["run", ".", "Two.", "--session", "s"]);
    let show = |arguments: &[&str]| project.events(&[&["runs", "show"], arguments].concat());
    assert_eq!(
        show(&["--session", "s"]).texts("message", "content"),
        ["One.", "one", "Two.", "two"]
    );

    project.cli(&["run", ".", "Three.", "--session", "s", "--user", "bo"]);
    let whole = show(&[first.run(), "--conversation"]);
    assert_eq!(whole.texts("message", "content"), ["One.", "one", "Two.", "two"]);
    let stats = show(&[first.run(), "--conversation", "--stats"]);
    assert_eq!(stats.events[0]["agents"]["ann"]["usage"]["input_tokens"], 20);
    project.cli(&["runs", "show", "--session", "t"]).assert_fails(2, "the session `t`");
}

#[test]
fn diff_shows_where_two_runs_part_and_what_each_cost() -> anyhow::Result<()> {
    let long = |end: &str| format!("{}{end}", "word ".repeat(200));
    let replies = ["same", &long("left"), "same", &long("right\x1b[2J"), "same"].map(Reply::text);
    let server = ModelServer::new(replies);
    let price = "price = { input = 1000, output = 2000 }";
    let project = Project::with_team(&server.team("max_turns = 2", price));
    let [a, b] = [project.run(), project.run()];
    project.write("team.toml", server.team("max_turns = 1", ""));
    let short = project.run();
    let diff = |other: &str| project.cli(&["runs", "diff", a.run(), other]).stdout;

    let parted = diff(b.run());
    for expected in ["part in turn 2", "word left\n", "word right\\u{1b}[2J\n", "0.0400"] {
        assert_has(&parted, expected);
    }
    assert_has(diff(short.run()), "B  (nothing more)");
    assert_has(diff(short.run()), "unknown");
    project.cli(&["runs", "export", a.run(), "--out", "a.json"]);
    assert_has(diff("a.json"), "the same messages");

    let json: Value =
        project.cli(&["runs", "diff", a.run(), short.run(), "--json"]).stdout.parse()?;
    assert_eq!(
        json!([
            json["turn"],
            json["a"]["step"]["action"],
            json["b"]["step"],
            json["a"]["usage"]["cost"]
        ]),
        json!([2, "ann", null, 0.04])
    );
    Ok(())
}

#[test]
fn diff_ignores_the_order_of_the_steps_in_a_turn() {
    let team = "max_turns = 1\nagents = [{ name = 'ann', tools = ['get_state'] }]";
    let project = Project::scripted(team, "");
    let run = |keys: [&str; 2]| {
        let calls = keys.map(|key| format!("{{ name = 'get_state', arguments.key = '{key}' }}"));
        let asks = format!("{{ agent = 'ann', calls = [{}] }}", calls.join(", "));
        project.write(
            "script.toml",
            format!("replies = [{asks}, {{ agent = 'ann', text = 'Done.' }}]"),
        );
        project.run().run().to_owned()
    };
    let first = run(["a", "b"]);
    let diff = |other: String| project.cli(&["runs", "diff", &first, &other]).stdout;
    assert_has(diff(run(["b", "a"])), "the same messages");
    assert_has(diff(run(["a", "a"])), r#"A  ann calls get_state: {"key":"b"}"#);
}

#[test]
fn a_fork_is_not_charged_for_its_kept_turns() -> anyhow::Result<()> {
    let server = ModelServer::new(["one", "two"].map(Reply::text));
    let project = Project::with_team(&server.team("max_turns = 2", ""));
    let source = project.run();
    let mut export: Value = project.cli(&["runs", "export", source.run()]).stdout.parse()?;
    let entries = export["journals"][0].as_array_mut().expect("a journal is a list");
    let kept = entries.iter().position(|entry| entry["key"] == "2");
    entries[0]["record"]["forked"] =
        json!({ "run": source.run(), "turn": 2, "kept_entries": kept });
    project.write("fork.json", export.to_string());
    assert_has(project.cli(&["runs", "show", "fork.json"]).stdout, "fork used 10 tokens in");
    let diff = &project.events(&["runs", "diff", source.run(), "fork.json"]).events[0];
    assert_eq!(
        [&diff["a"]["usage"]["input_tokens"], &diff["b"]["usage"]["input_tokens"]],
        [20, 10]
    );
    Ok(())
}
