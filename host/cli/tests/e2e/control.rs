//! How the command ends a run, and how it delivers the run's events.

use std::process::Stdio;

use crate::support::*;

#[test]
fn a_run_continues_while_nobody_reads_the_commands_output() -> anyhow::Result<()> {
    let server = ModelServer::new([Reply::text(&"word ".repeat(4000))]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    let mut command = project.command(&["run", ".", "Begin.", "--json"]);
    // The reply's fragments are far more than a pipe holds.
    let child = command.stdout(Stdio::piped()).spawn()?;
    server.next_request();
    let is_stored =
        wait_until(|| project.cli(&["runs", "show", "--json"]).stdout.contains("model_reply"));
    assert!(child.wait_with_output()?.status.success());
    assert!(is_stored, "the run waited for its output to be read");
    Ok(())
}

#[test]
fn the_command_fails_if_a_run_ends_on_an_empty_reply() {
    let server = ModelServer::new([Reply::text(""), Reply::text("")]);
    let project = Project::with_team(&server.team("pattern = 'sequence'", ""));
    let output = project.cli(&["run", ".", "Begin.", "--json"]);
    let captured = output.captured_run();
    assert_eq!(output.code, Some(1));
    assert_eq!(captured.stop(), "stalled");
    assert_eq!(project.events(&["replay", captured.run()]).stop(), "stalled");
}
