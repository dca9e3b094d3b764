//! Answering a run's questions through the command, at a terminal or days later.

use std::{fs, process::Command};

use crate::support::*;

#[test]
fn with_no_terminal_a_run_waits_and_says_how_to_answer() {
    let team = "
        pattern = 'selector'
        max_turns = 1
        selector.human = true
        agents = [{ name = 'ann' }, { name = 'bob', tools = ['get_state'], approve = ['get_state'] }]";
    let script = "replies = [
        { agent = 'bob', calls = [{ name = 'get_state' }, { name = 'get_state', arguments = { key = 'k' } }] },
        { agent = 'bob', text = 'done' },
    ]";
    let project = Project::scripted(team, script);
    let waiting = project.cli(&["run", ".", "Begin.", "--json"]);
    let id = waiting.captured_run().run().to_owned();
    waiting.assert_fails(3, &format!("folkmoot resume {id} --answer NAME"));
    project
        .cli(&["resume", &id, "--answer", "cy"])
        .assert_fails(2, "`cy` is not one of `ann`, `bob`");

    let asked = project.events(&["resume", &id, "--answer", "Bob"]);
    project.cli(&["resume", &id, "--approve"]).assert_fails(2, "several open questions");
    project
        .cli(&["resume", &id, "--approve", "--question", asked.texts("question", "id")[0]])
        .assert_fails(3, "--approve");
    assert_has(project.cli(&["resume", &id, "--deny", "--reason", "Not now."]).stdout, "Not now.");
    project.cli(&["resume", &id, "--approve"]).assert_fails(2, "waits for no answer");
}

#[test]
#[ignore = "needs python3, for a terminal"]
fn at_a_terminal_the_command_asks_and_ctrl_d_leaves_the_run_waiting() {
    let team = "
        max_turns = 4
        agents = [
            { name = 'ann', tools = ['get_state'], approve = ['get_state'] },
            { name = 'me', kind = 'human' },
        ]";
    let script = "replies = [
        { agent = 'ann', calls = [{ name = 'get_state' }] },
        { agent = 'ann', text = 'Where?' },
        { agent = 'ann', text = 'Fine.' },
    ]";
    let project = Project::scripted(team, script);
    project.write("keys", "maybe\ny\nOslo\n\u{4}");
    let terminal =
        "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let mut command = Command::new("python3");
    command
        .args(["-c", terminal, env!("CARGO_BIN_EXE_folkmoot"), "run"])
        .arg(project.path("."))
        .arg("Begin.");
    command
        .env("FOLKMOOT_STORE", project.path("runs.db"))
        .stdin(fs::File::open(project.path("keys")).expect("the keys"));
    let output = Project::output(&mut command);
    assert_eq!(output.code, Some(3), "{output:?}");
    assert_has(output.stdout, "Answer y or n.");
    let captured = project.events(&["runs", "show"]);
    assert_eq!(captured.results(), ["{}"]);
    assert_eq!(captured.said(), ["Where?", "Oslo", "Fine."]);
}

#[test]
fn a_waiting_run_is_cancelled_with_no_team_and_then_takes_no_answer() -> anyhow::Result<()> {
    let project = Project::with_team("max_turns = 1\nagents = [{ name = 'me', kind = 'human' }]");
    let id = project.run().run().to_owned();
    fs::rename(project.path("team.toml"), project.path("away"))?;
    assert_eq!(project.cli(&["runs", "cancel", &id]).code, Some(0));
    fs::rename(project.path("away"), project.path("team.toml"))?;
    project.cli(&["resume", &id, "--answer", "Hi."]).assert_fails(2, "was cancelled");
    project.cli(&["resume", &id]).assert_fails(3, "--answer TEXT");
    assert_eq!(project.events(&["resume", &id, "--answer", "Hi."]).stop(), "turns");
    project.cli(&["runs", "cancel", &id]).assert_fails(1, "stopped already, as `turns`");
    Ok(())
}
