//! Tests against an A2A server built on the official Python SDK.

use std::process::Command;

use crate::support::*;

fn start_server() -> (Daemon, String) {
    let script = repository().join("tests/a2a/sdk_server.py");
    let server = Daemon::start(Command::new("python3").arg(script));
    server.wait_for_output(" ready");
    let output = server.output();
    let url = output.split_whitespace().find(|word| word.starts_with("http://127.0.0.1:"));
    (server, url.expect("a URL").into())
}

/// Returns a project in which the remote agent takes turns with ann, who has these scripted
/// replies.
fn project(url: &str, replies: &[&str], settings: &str) -> Project {
    let turns = 1 + 2 * replies.len();
    let team = format!(
        "max_turns = {turns}\nagents = [{{ name = 'far', a2a = 'p' }}, {{ name = 'ann' }}]\n\
         [a2a.p]\nurl = '{url}'\n{settings}"
    );
    let replies =
        replies.iter().map(|text| format!("[[replies]]\nagent = 'ann'\ntext = '{text}'\n"));
    Project::scripted(&team, &replies.collect::<String>())
}

#[test]
#[ignore = "needs Python's a2a-sdk"]
fn chunks_artifacts_and_status_messages_arrive_whole() {
    let (_server, url) = start_server();
    let alone = project(&url, &[], "");
    let answer = |task| alone.events(&["run", ".", task]).said()[0].to_owned();
    assert_eq!(answer("chunks"), "The total is 1250.\n\nIt is due today.");
    assert_eq!(answer("file"), "city\nZürich\n\nOne city matches.");
    assert_eq!(answer("twice"), "Paid.");
    assert_eq!(answer("status"), "It is late.\nIt costs 5 more.");
    assert_has(answer("fail"), "Failed. Page 1\n\nPage 2 is missing.");

    let captured = project(&url, &["send"], "").events(&["run", ".", "draft"]);
    assert_eq!(captured.said(), ["Dear Ann\n\nShall I send it?", "send", "Dear Ann\n\nSent."]);
    let captured = project(&url, &["status"], "").events(&["run", ".", "ask"]);
    assert_eq!(captured.said(), ["Which one?", "status", "It is late.\nIt costs 5 more."]);
}

#[test]
#[ignore = "needs Python's a2a-sdk"]
fn ctrl_c_and_timeouts_cancel_the_task() {
    let (server, url) = start_server();
    let has_cancelled =
        |count| wait_until(|| server.output().matches("cancelled\n").count() == count);
    let no_timeout = project(&url, &[], "");
    let mut run = Daemon::start(&mut no_timeout.command(&["run", ".", "slow"]));
    server.wait_for_output("working");
    run.signal("INT");
    assert_eq!(run.wait().code(), Some(130));
    assert!(has_cancelled(1), "{}", server.output());

    // The cancelled task had asked a question, and cannot take the message after it.
    let captured = project(&url, &["slow", "twice"], "timeout = '3s'").events(&["run", ".", "ask"]);
    assert_has(captured.said()[2], "no answer in 3s");
    assert!(has_cancelled(2), "{}", server.output());
    assert_eq!(captured.said()[4], "Paid.");
}
