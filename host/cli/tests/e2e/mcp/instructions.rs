//! A server's instructions.

use std::fs;

use folkmoot_host::Member;

use super::{
    mock::{Mock, page, text},
    project, run_calls,
};
use crate::support::{KEY, ModelServer, Project, Reply, assert_has, run_team, saying, team};

fn with_instructions(instructions: &str) -> Mock {
    let mock = Mock::with_tool("find", "found");
    mock.state.lock().unwrap().instructions = Some(instructions.into());
    mock
}

#[tokio::test]
async fn instructions_are_sent_once_to_each_agent_that_has_a_tool_of_the_server() {
    let mock = Mock::new(page(&["a", "b"]), |request, _| text(request, ""));
    mock.state.lock().unwrap().instructions = Some("Call a first.\n".into());
    let ann = saying("ann", &["Hello."]).with_instructions("Be brief.");
    let ann = mock.connect().await.tools().fold(ann, Member::with_tool);
    let captured = run_team(team([ann, saying("bob", &["Hi."])]).max_turns(2)).await;
    let prompt = captured.requests[0]["messages"][0]["content"].as_str().unwrap();
    assert_has(
        prompt,
        "Be brief.\n\nThe MCP server `mock` says this about its tools:\nCall a first.",
    );
    assert_eq!(prompt.matches("Call a first.").count(), 1);
    assert!(!captured.requests[1].to_string().contains("Call a first."));
}

#[tokio::test]
async fn blank_instructions_are_left_out_and_long_ones_are_cut() {
    let captured = run_calls(&with_instructions(" \n").connect().await, &[]).await;
    assert!(!captured.requests[0].to_string().contains("MCP server"));
    let captured = run_calls(&with_instructions(&"x".repeat(40_000)).connect().await, &[]).await;
    assert_has(captured.requests[0].to_string(), "[7232 more bytes cut]");
}

#[test]
fn instructions_are_redacted_and_a_replay_has_them_without_the_server() {
    // Both servers have a tool called `find`, so each tool is renamed.
    let first = with_instructions(&format!("Search by id, with {KEY}."));
    let second = with_instructions("Search by name.");
    let model = ModelServer::new([Reply::text("Done.")]);
    let servers = format!("[mcp.a]\nurl = '{}'\n[mcp.b]\nurl = '{}'", first.url(), second.url());
    let team = model.team(&format!("max_turns = 1\n{servers}"), "api_key = '${TEST_KEY}'");
    let project = Project::with_team(&(team + "tools = ['a/*', 'b/*']"));
    let captured = project.run();
    let sent = model.requests()[0].to_string();
    assert_has(&sent, "`a` says this about its tools:\\nSearch by id, with [redacted].");
    assert_has(&sent, "`b` says this about its tools:\\nSearch by name.");
    assert!(!project.stored().contains(KEY));

    drop((first, second));
    assert_eq!(project.events(&["replay", captured.run()]).stop(), "turns");
    assert_eq!(project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout.trim_end(), sent);
}

#[test]
fn a_run_that_was_stored_without_instructions_resumes_and_replays() -> anyhow::Result<()> {
    let mock = Mock::with_tool("find", "found");
    let mut project = project(&format!("[mcp.a]\nurl = '{}'", mock.url()), &["find"], &["find"]);
    project.database = None;
    project
        .write("team.toml", fs::read_to_string(project.path("team.toml"))? + "approve = ['find']");
    let waiting = project.run();
    assert_eq!(waiting.stop(), "waiting");
    mock.state.lock().unwrap().instructions = Some("Search by id.".into());
    project.cli(&["resume", waiting.run(), "--approve"]).assert_fails(2, "the agent `ann`");

    // This makes the record look as it did when format 1 was released.
    rusqlite::Connection::open(project.path("runs.db"))?.execute_batch(
        "UPDATE records SET body = json_remove(body, '$.revision', '$.authored')
         WHERE body ->> 'type' = 'started'",
    )?;
    let resumed = project.events(&["resume", waiting.run(), "--approve"]);
    assert_eq!(resumed.results(), ["found"]);
    assert_eq!(resumed.stop(), "turns");
    assert_eq!(project.events(&["replay", waiting.run()]).stop(), "turns");
    Ok(())
}
