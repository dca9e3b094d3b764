//! The client, on a child process.
#![cfg(unix)]

use std::{fs, process::Command, thread, time::Duration};

use folkmoot_host::McpServer;

use super::{names, project, run_calls};
use crate::support::{Project, assert_has, wait_until};

pub(super) const SCRIPT: &str = include_str!("server.sh");

fn server(folder: &Project, mode: &str) -> McpServer {
    folder.write("server.sh", SCRIPT);
    McpServer::command("/bin/sh").args(["server.sh", mode]).folder(folder.path(""))
}

#[tokio::test]
async fn a_line_that_is_not_mcp_is_reported_and_skipped() {
    let folder = Project::new();
    let server = server(&folder, "").connect("sh").await.unwrap();
    assert_has(&server.warnings()[0], "not MCP to stdout, which was skipped: Starting up");
    let captured = run_calls(&server, &["look"]).await;
    assert_has(captured.results()[0], "key=");
    assert_has(captured.log(), "skipped: Looking");
}

#[tokio::test]
async fn an_old_server_that_crashes_on_the_new_handshake_gets_the_old_one() {
    let folder = Project::new();
    let server = server(&folder, "crash-on-unknown").connect("sh").await.unwrap();
    assert_eq!(names(&server), ["look", "die", "flood", "recite"]);
}

#[tokio::test]
async fn a_server_that_dies_fails_one_call_with_the_end_of_its_stderr() {
    let folder = Project::new();
    let server = server(&folder, "").env("GIVEN", "hunter2").connect("sh").await.unwrap();
    let captured = run_calls(&server, &["die", "look"]).await;
    assert_has(captured.results()[0], "`sh` ended (exit status: 3) before it answered");
    assert!(captured.results()[0].ends_with("no luck with [redacted]"), "{:?}", captured.results());
    assert_has(captured.results()[1], "given=hunter2");
    assert_eq!(fs::read_to_string(folder.path("deaths")).unwrap(), "died\n");
}

#[tokio::test]
async fn a_line_over_the_limit_fails_only_its_own_call() {
    let folder = Project::new();
    let server = server(&folder, "").max_message(1000).connect("sh").await.unwrap();
    let captured = run_calls(&server, &["flood", "look"]).await;
    assert_has(captured.results()[0], "1000 bytes");
    assert_has(captured.results()[1], "key=");
}

#[tokio::test]
async fn a_program_that_never_answers_times_out() {
    let silent = McpServer::command("/bin/sh").args(["-c", "while read -r line; do :; done"]);
    let error =
        silent.start_timeout(Duration::from_millis(50)).connect("mute").await.err().unwrap();
    assert_has(error.to_string(), "`mute` did not list its tools within 50ms");
}

#[test]
fn a_server_runs_beside_the_team_file_without_the_hosts_keys() {
    let table = "[mcp.sh]\ncommand = '/bin/sh'\nargs = ['server.sh']\nenv = { GIVEN = 'yes' }";
    let project = project(table, &["sh/look"], &["look"]);
    project.write("server.sh", SCRIPT);
    project.write("elsewhere/empty", "");
    let mut command = project.command(&["run", "../team.toml", "Begin.", "--json"]);
    let output = Project::output(command.current_dir(project.path("elsewhere")).env("HOME", "/h"));
    assert_eq!(output.captured_run().results(), ["key= given=yes home=/h"]);
    assert_has(output.stderr, "warning: ../team.toml:2:1: the MCP server `sh` wrote a line");
    assert!(project.path("ended").exists(), "it was not let end by itself");
}

#[test]
fn only_a_run_or_connect_starts_a_command_and_that_is_in_its_folder() {
    let table = "[mcp.sh]\ncommand = '/bin/sh'\nargs = ['server.sh']\nfolder = 'sub'";
    let project = project(table, &["sh/*"], &["look"]);
    project.write("sub/server.sh", SCRIPT);
    let captured = project.run();
    fs::remove_file(project.path("sub/pid")).unwrap();
    for command in [
        &["check", "."][..],
        &["diagram", "."],
        &["replay", captured.run()],
        &["runs", "show", "--request", "1/@ann/0"],
    ] {
        let output = project.cli(command);
        assert!(!project.path("sub/pid").exists(), "{command:?}");
        // A scripted model sends no request.
        assert!(output.code == Some(0) || output.stderr.contains("cannot say"), "{output:?}");
    }
    project.cli(&["check", ".", "--connect"]);
    assert!(project.path("sub/pid").exists());
}

#[tokio::test]
async fn a_key_that_a_server_was_given_is_redacted_in_its_results() {
    let folder = Project::new();
    let server = server(&folder, "").env("TEST_KEY", "hunter2").env("GIVEN", "plain2");
    let captured = run_calls(&server.connect("sh").await.unwrap(), &["look"]).await;
    assert_has(captured.results()[0], "key=[redacted] given=plain2");
}

#[test]
fn a_secret_is_redacted_in_a_call_outside_a_run() {
    let table =
        "[mcp.sh]\ncommand = '/bin/sh'\nargs = ['server.sh']\nenv = { GIVEN = '${TEST_KEY}' }";
    let project = project(table, &[], &[]);
    project.write("server.sh", SCRIPT);
    assert_has(project.call("look", serde_json::json!({})).unwrap(), "given=[redacted]");
}

#[test]
fn a_server_that_ignores_sigterm_is_killed_when_the_command_ends() {
    let table = "[mcp.sh]\ncommand = '/bin/sh'\nargs = ['server.sh', 'ignore-sigterm']";
    let project = project(table, &["sh/*"], &[]);
    project.write("server.sh", SCRIPT);
    assert_has(project.cli(&["check", ".", "--connect"]).stdout, "ann (look, die, flood, recite)");
    let mut is_alive = Command::new("/bin/sh");
    is_alive.args(["-c", "read -r pid <pid; kill -0 $pid"]).current_dir(project.path(""));
    assert_has(Project::output(&mut is_alive).stderr, "No such process");
}

#[test]
fn a_process_that_a_server_started_is_ended_with_it() {
    let table = "[mcp.sh]\ncommand = '/bin/sh'\nargs = ['server.sh', 'start-child']";
    let project = project(table, &["sh/*"], &[]);
    project.write("server.sh", SCRIPT);
    let fifo = project.path("fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    // The child keeps the pipe open, so this read ends only when the child does.
    let reader = thread::spawn(move || fs::read(fifo));
    assert_has(project.cli(&["check", ".", "--connect"]).stdout, "ann (look, die, flood, recite)");
    assert!(wait_until(|| reader.is_finished()));
}

#[test]
fn a_team_that_is_its_own_server_is_refused() {
    let program = env!("CARGO_BIN_EXE_folkmoot");
    let table = format!(
        "[mcp.me]\ncommand = '{program}'\nargs = ['mcp', '--team', '.']\n\
         env = {{ FOLKMOOT_STORE = 'runs.db', FOLKMOOT_CACHE = 'cache' }}"
    );
    let output = project(&table, &["me/*"], &[]).cli(&["check", ".", "--connect"]);
    assert_eq!(output.code, Some(2));
    assert_has(output.stderr, "servers are nested over 4 deep");
}
