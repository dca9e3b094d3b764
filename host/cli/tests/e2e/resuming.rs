//! The `resume` command, after a real process was killed or its plugins were changed.

use std::{
    io::{BufRead as _, BufReader},
    process::{Child, Stdio},
};

use serde_json::Value;

use crate::support::*;

#[test]
fn a_run_can_be_resumed_only_after_its_process_has_died() -> anyhow::Result<()> {
    let server =
        ModelServer::new([Reply::text("one"), Reply::Silence, Reply::Silence, Reply::text("two")]);
    let project = Project::with_team(&server.team("max_turns = 2", ""));
    let (first, id) = start(&project, &["run", ".", "Begin."], "model_reply")?;
    server.next_request();
    server.next_request();
    project.cli(&["resume", &id]).assert_fails(1, "is still going");
    kill(first)?;

    let (second, _) = start(&project, &["resume", &id], "run_started")?;
    server.next_request();
    project.cli(&["resume", &id]).assert_fails(1, "is still going");
    project.cli(&["runs", "delete", &id]).assert_fails(1, "is still going");
    kill(second)?;

    assert_eq!(project.events(&["resume", &id]).texts("message", "content"), ["two"]);
    assert_eq!(project.events(&["runs", "show", &id]).said(), ["one", "two"]);
    assert_eq!(project.events(&["resume", &id]).stop(), "turns");
    assert_eq!(server.requests().len(), 1);
    Ok(())
}

#[test]
fn an_interrupted_call_is_made_again_only_if_the_file_declares_it_repeatable() -> anyhow::Result<()>
{
    let script = "replies = [
        { agent = 'ann', calls = [{ name = 'obey', arguments = { order = 'sleep' } }] },
        { agent = 'ann', text = 'done' },
    ]";
    for (declared, calls, result) in
        [("", 0, "outcome is unknown"), ("repeatable = ['obey']", 1, "time limit")]
    {
        let team =
            format!("{declared}\nmax_turns = 1\nagents = [{{ name = 'ann', tools = ['obey'] }}]");
        let project = Project::scripted(&team, script);
        project.install(probe());
        let (child, id) = start(&project, &["run", ".", "Begin."], "tool_call")?;
        kill(child)?;
        project.write_scripted(&format!("{team}\nplugins.probe.timeout = '50ms'"));
        let captured = project.events(&["resume", &id, "--accept-changes"]);
        assert_eq!(captured.all("tool_call").len(), calls);
        assert_eq!(captured.stop(), "turns");
        assert_has(captured.results()[0], result);
    }
    Ok(())
}

#[test]
fn a_changed_team_or_plugin_is_reported_and_a_comment_or_an_unused_plugin_is_not()
-> anyhow::Result<()> {
    let team = |instructions| {
        format!(
            "max_turns = 4
             agents = [
                 {{ name = 'me', kind = 'human' }},
                 {{ name = 'ann', tools = ['add'], instructions = '{instructions}' }},
             ]"
        )
    };
    let project = Project::scripted(
        &team("old"),
        "replies = [{ agent = 'ann', text = 'one' }, { agent = 'ann', text = 'two' }]",
    );
    project.install(probe());
    let id = project.run().run().to_owned();
    project.write_scripted(&format!("# A comment.\n{}", team("old")));
    project.write("plugins/unused.wasm", "broken");
    assert_eq!(project.cli(&["resume", &id, "--answer", "a"]).code, Some(3));

    project.write_scripted(&team("new"));
    // An empty custom section changes the plugin's hash and nothing else.
    project.write("plugins/probe.wasm", [&std::fs::read(probe())?[..], &[0, 1, 0]].concat());
    project
        .cli(&["resume", &id, "--answer", "b"])
        .assert_fails(2, "the agent `ann`, the plugin `probe`, the team file");
    assert_eq!(
        project.events(&["resume", &id, "--answer", "b", "--accept-changes"]).stop(),
        "turns"
    );
    assert_eq!(project.cli(&["resume", &id]).code, Some(0));
    Ok(())
}

#[test]
fn a_resumed_agent_plugin_gets_the_same_clock_and_random_numbers() {
    let server = ModelServer::new([Reply::error(401, "expired"), Reply::text("back")]);
    let project = Project::with_team(
        &(server.team("max_turns = 1", "") + "plugin = 'probe'\ninstructions = 'relay observe'"),
    );
    project.install(probe());
    let failed = project.run();
    assert_eq!(failed.stop(), "error");
    assert_eq!(project.events(&["resume", failed.run()]).stop(), "turns");
    let requests = server.requests();
    assert_eq!(requests[0], requests[1]);
}

/// Starts a command, and returns it with its run's id once it has printed an event of type `until`.
fn start(project: &Project, arguments: &[&str], until: &str) -> anyhow::Result<(Child, String)> {
    let mut child = project
        .command(arguments)
        .arg("--json")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut lines = BufReader::new(child.stdout.as_mut().expect("a pipe")).lines();
    let mut next_event =
        || -> anyhow::Result<Value> { Ok(lines.next().expect("an event")?.parse()?) };
    let mut event = next_event()?;
    let id = event["run"].as_str().expect("`run_started` comes first").to_owned();
    while event["type"] != until {
        event = next_event()?;
    }
    Ok((child, id))
}

fn kill(mut child: Child) -> anyhow::Result<()> {
    child.kill()?;
    child.wait()?;
    Ok(())
}
