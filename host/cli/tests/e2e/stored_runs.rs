//! `runs show`, `runs delete` and `runs prune`.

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
