//! Questions to a person, answered at once or days later.

use std::sync::atomic::Ordering;

use folkmoot_host::{Answer, Member, ModelReply, Pattern, ResumeOptions, StopKind};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn each_call_is_approved_on_its_own_and_work_in_an_inner_team_is_not_repeated()
-> anyhow::Result<()> {
    let ((prepare, prepared), (pay, paid)) = (counter("prepare"), counter("pay"));
    let replies = [
        call("prepare", json!({})),
        call("pay", json!({ "to": 1 })).call("pay", json!({ "to": 2 })),
        ModelReply::new("done"),
    ];
    let clerk = scripted("clerk", replies).with_tool(prepare).with_tool(pay).with_approval("pay");
    let inner = team([clerk]).pattern(Pattern::Sequence).build()?;
    let (host, team) =
        (host(), team([Member::new("office").with_team(inner)]).max_turns(1).build()?);
    let run = host.run(&team, "Begin.");
    let id = run.id().to_owned();
    let [first, second] = &run.finish().await.questions[..] else { panic!("not two questions") };
    let answer = async |question: &str, answer| {
        host.resume(
            &team,
            host.recording(&id).await?,
            ResumeOptions::new().answer(question, answer),
        )
    };

    assert!(
        answer(&first.id, Answer::Text("yes".into()))
            .await
            .is_err_and(|error| error.to_string().contains("approve or deny"))
    );
    let outcome = answer(&second.id, Answer::Approve).await?.finish().await;
    assert_eq!(
        (outcome.stop.kind, &outcome.questions[..]),
        (StopKind::Waiting, std::slice::from_ref(first))
    );
    assert!(answer(&second.id, Answer::Approve).await.is_err());
    let story = Story::of(answer(&first.id, Answer::Deny("Too dear.".into())).await?).await;
    assert_eq!(
        (story.results(), story.stop()),
        (vec!["Not run: a person denied this call. Too dear."], "turns")
    );
    assert_eq!([prepared, paid].map(|count| count.load(Ordering::Relaxed)), [1, 1]);
    Ok(())
}

#[test]
fn with_no_terminal_a_run_is_parked_and_says_how_to_answer() {
    let team = "pattern = 'selector'\nmax_turns = 1\nselector.human = true\nagents = [{ name = 'ann' }, { name = 'bob', tools = ['get_state'], approve = ['get_state'] }]";
    let script = "replies = [{ agent = 'bob', calls = [{ name = 'get_state' }, { name = 'get_state', arguments = { key = 'k' } }] }, { agent = 'bob', text = 'done' }]";
    let project = Project::scripted(team, script);
    let parked = project.cli(&["run", ".", "Begin.", "--json"]);
    let id = parked.story().run().to_owned();
    parked.assert_fails(3, &format!("folkmoot resume {id} --answer NAME"));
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
fn at_a_terminal_it_asks_and_ctrl_d_parks_the_run() {
    let team = "max_turns = 4\nagents = [{ name = 'ann', tools = ['get_state'], approve = ['get_state'] }, { name = 'me', kind = 'human' }]";
    let script = "replies = [{ agent = 'ann', calls = [{ name = 'get_state' }] }, { agent = 'ann', text = 'Where?' }, { agent = 'ann', text = 'Fine.' }]";
    let project = Project::scripted(team, script);
    project.write("keys", "maybe\ny\nOslo\n\u{4}");
    let terminal =
        "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let mut command = std::process::Command::new("python3");
    command
        .args(["-c", terminal, env!("CARGO_BIN_EXE_folkmoot"), "run"])
        .arg(project.path("."))
        .arg("Begin.");
    command
        .env("FOLKMOOT_STORE", project.path("runs.db"))
        .stdin(std::fs::File::open(project.path("keys")).expect("the keys"));
    let output = Project::output(&mut command);
    assert_eq!(output.code, Some(3), "{output:?}");
    assert_has(output.stdout, "Answer y or n.");
    let story = project.events(&["runs", "show"]);
    assert_eq!((story.results(), story.said()), (vec!["{}"], vec!["Where?", "Oslo", "Fine."]));
}

#[test]
fn a_waiting_run_is_cancelled_with_no_team_and_then_takes_no_answer() -> anyhow::Result<()> {
    let project = Project::with_team("max_turns = 1\nagents = [{ name = 'me', kind = 'human' }]");
    let id = project.run().run().to_owned();
    std::fs::rename(project.path("team.toml"), project.path("away"))?;
    assert_eq!(project.cli(&["runs", "cancel", &id]).code, Some(0));
    std::fs::rename(project.path("away"), project.path("team.toml"))?;
    project.cli(&["resume", &id, "--answer", "Hi."]).assert_fails(2, "was cancelled");
    project.cli(&["resume", &id]).assert_fails(3, "--answer TEXT");
    assert_eq!(project.events(&["resume", &id, "--answer", "Hi."]).stop(), "turns");
    project.cli(&["runs", "cancel", &id]).assert_fails(1, "stopped already, as `turns`");
    Ok(())
}
