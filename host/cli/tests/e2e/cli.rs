//! The output and exit statuses of the commands.

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::support::*;

#[test]
fn the_starter_team_runs_with_no_key_and_no_engine_and_is_never_overwritten() {
    let project = Project::new();
    assert_has(project.cli(&["init", "my team"]).stderr, "folkmoot run 'my team'");
    let output = Project::output(
        project.command(&["run", "my team"]).env("FOLKMOOT_CACHE", project.path("cache")),
    );
    assert_eq!(output.code, Some(0));
    assert_has(&output.stdout, "scripted replies");
    assert!(!project.path("cache").exists());
    assert_has(project.cli(&["runs", "show"]).stdout, &output.stdout);

    project.write("my team/team.toml", "mine");
    assert_eq!(project.cli(&["init", "my team"]).code, Some(2));
    assert_eq!(fs::read(project.path("my team/team.toml")).ok(), Some(b"mine".into()));
}

#[test]
fn the_chat_is_shown_by_speaker_and_control_characters_are_escaped() {
    let calls = json!({ "content": "Hm.", "tool_calls": [{ "function": { "name": "x\u{1b}[2J", "arguments": "{}" } }] });
    let server = ModelServer::new([
        Reply::Message(calls),
        Reply::text("a\u{1b}]0;title\u{7}\u{9b}\r\n\nbob\n\u{202e}b"),
    ]);
    let project = Project::with_team(&server.team("name = 'team'\nmax_turns = 1", ""));
    let output = project.cli(&["run", ".", "Begin.", "--debug"]);
    let expected = r"openai/m

user
  Begin.

ann
  Hm.
  → x\u{1b}[2J {}
  ✗ x\u{1b}[2J: There is no tool `x\u{1b}[2J`; you have no tools
  a\u{1b}]0;title\u{7}\u{9b}

  bob
  \u{202e}b

Stopped (turns) after 1 turn: the limit on turns was reached · 20 tokens in, 10 out
";
    assert_eq!(output.stdout.splitn(3, " · ").last(), Some(expected));
    assert_has(output.stderr, &format!("request from ann: {}", server.requests()[0]));
}

#[test]
fn the_exit_status_says_how_the_run_ended() {
    let status = |arguments: &[&str]| {
        Project::with_team(&ModelServer::new([]).team("", "")).cli(arguments).code
    };
    assert_eq!(status(&["run", "."]), Some(2));
    assert_eq!(status(&["runs", "show", "nothing"]), Some(2));
    for replies in [vec![Reply::error(401, "no")], ["", "", ""].map(Reply::text).into()] {
        let server = ModelServer::new(replies);
        assert_eq!(
            Project::with_team(&server.team("", "")).cli(&["run", ".", "Begin."]).code,
            Some(1)
        );
    }
}

#[test]
fn a_task_may_come_from_stdin() -> anyhow::Result<()> {
    let server = ModelServer::new([Reply::text("hello")]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    project.write("task.txt", "\u{feff}One.\r\nTwo.\r\n");
    assert_succeeds(
        project.command(&["run", ".", "-"]).stdin(fs::File::open(project.path("task.txt"))?),
    );
    assert_eq!(lines(&server.next_request().1), ["user: One.\nTwo."]);
    assert_has(project.cli(&["runs", "list", "--json"]).stdout, r#""task":"One.\nTwo.""#);
    Ok(())
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_run_cleanly() -> anyhow::Result<()> {
    let server = ModelServer::new([Reply::Silence]);
    let project = Project::with_team(&server.team("", ""));
    let child =
        project.command(&["run", ".", "Begin.", "--json"]).stdout(Stdio::piped()).spawn()?;
    server.next_request();
    assert_succeeds(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    let output = child.wait_with_output()?;
    assert_eq!(output.status.code(), Some(130));
    assert_has(
        String::from_utf8(output.stdout)?.lines().last().unwrap_or(""),
        r#""kind":"cancelled""#,
    );
    Ok(())
}

#[test]
fn a_closed_pipe_cancels_the_run_quietly() -> anyhow::Result<()> {
    let server = ModelServer::new([Reply::Silence]);
    let project = Project::with_team(&server.team("", ""));
    let (_, closed) = std::io::pipe()?;
    assert_eq!(Project::output(project.command(&["run", ".", "Begin."]).stdout(closed)).stderr, "");
    assert_has(project.cli(&["runs", "list"]).stdout, "cancelled");
    Ok(())
}
