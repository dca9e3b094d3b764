//! `folkmoot fork`, and messages that join a run while it is going.

use std::fs;

use folkmoot_host::{Event, RunOptions, StopCondition, run::ForkOptions};

use crate::support::*;

const TWO_TALKERS: &str = "replies = [
    { agent = 'ann', text = 'ann 1' }, { agent = 'ann', text = 'ann 2' },
    { agent = 'bob', text = 'bob 1' }, { agent = 'bob', text = 'bob 2' },
]";

fn two_talkers() -> Project {
    Project::scripted("max_turns = 3\nagents = [{ name = 'ann' }, { name = 'bob' }]", TWO_TALKERS)
}

/// An executor that runs the Python in each task.
fn runner() -> Project {
    Project::with_team("max_turns = 1\nagents = [{ name = 'runner', kind = 'executor' }]")
}

/// An agent that runs one of these scripts in each turn.
fn coder(scripts: &[&str]) -> Project {
    let team = format!(
        "max_turns = {}\nagents = [{{ name = 'ann', tools = ['run_code'] }}]",
        scripts.len()
    );
    let replies = scripts.iter().enumerate().map(|(index, code)| {
        format!(
            "{{ agent = 'ann', calls = [{{ name = 'run_code', arguments = {{ code = {code:?} }} }}] }}, \
             {{ agent = 'ann', text = 'ann {index}' }},"
        )
    });
    Project::scripted(&team, &format!("replies = [{}]", String::from_iter(replies)))
}

#[test]
fn a_fork_takes_the_edited_team_and_pays_only_for_its_own_turns() {
    let model = ModelServer::new(["one", "two", "three", "again"].map(Reply::text));
    let team = model.team("max_turns = 3", "stream = false");
    let project = Project::with_team(&team);
    let source = project.run();
    model.requests();
    project.write("team.toml", format!("{team}\ninstructions = 'Be brief.'"));

    let fork = project.events(&["fork", source.run(), "--at", "3", "--say", "In euros."]);
    assert_eq!(fork.texts("message", "content"), ["In euros.", "again"]);
    assert_eq!(fork.end()["turns"], 3);
    assert_eq!(fork.end()["usage"]["input_tokens"], 10);
    let request = model.next_request().1.to_string();
    for part in ["Be brief.", "two", "In euros."] {
        assert_has(&request, part);
    }
    assert_lacks(&request, "three");

    assert_eq!(project.cli(&["runs", "delete", source.run()]).code, Some(0));
    assert_eq!(project.cli(&["runs", "export", fork.run(), "--out", "fork.json"]).code, Some(0));
    for command in
        [&["runs", "show", fork.run()][..], &["replay", fork.run()], &["replay", "fork.json"]]
    {
        let shown = project.events(command);
        assert_eq!(shown.said(), ["one", "two", "In euros.", "again"], "{command:?}");
        assert_eq!(shown.stop(), "turns");
        assert_eq!(shown.end()["usage"]["input_tokens"], 10);
    }
    let kept = project.cli(&["runs", "show", fork.run(), "--request", "1/@ann/0"]);
    kept.assert_fails(2, "was kept from the run");
}

#[test]
fn a_named_speaker_takes_the_turn_in_a_replay_too() {
    let project = two_talkers();
    let fork = project.events(&["fork", project.run().run(), "--at", "2", "--speaker", "ann"]);
    assert_eq!(fork.texts("message", "content"), ["ann 2", "bob 1"]);
    assert_eq!(project.events(&["replay", fork.run()]).said(), ["ann 1", "ann 2", "bob 1"]);
}

#[test]
fn a_turn_or_a_speaker_that_does_not_exist_is_refused_and_nothing_is_stored() {
    let project = two_talkers();
    let source = project.run();
    for turn in ["0", "5"] {
        project.cli(&["fork", source.run(), "--at", turn]).assert_fails(2, "has 3 turns");
    }
    let nobody = project.cli(&["fork", source.run(), "--at", "1", "--speaker", "cy"]);
    nobody.assert_fails(2, "no member `cy`; it has `ann`, `bob`");
    assert_eq!(project.cli(&["runs", "list"]).stdout.lines().count(), 1);
}

#[test]
fn a_fork_after_a_stop_word_goes_on() {
    let team = "stop = { text = ' 1' }\nmax_turns = 2\nagents = [{ name = 'ann' }]";
    let project = Project::scripted(
        team,
        "replies = [{ agent = 'ann', text = 'ann 1' }, { agent = 'ann', text = 'ann 2' }]",
    );
    let fork = project.events(&["fork", project.run().run(), "--at", "2", "--say", "More."]);
    assert_eq!(fork.said(), ["ann 2"]);
    assert_eq!(project.cli(&["replay", fork.run()]).code, Some(0));
}

#[test]
fn a_fork_keeps_its_sources_conversation_after_that_is_deleted() {
    let model = ModelServer::new(["one", "two", "other", "next", "last"].map(Reply::text));
    let project = Project::with_team(&model.team("max_turns = 1", "stream = false"));
    project.events(&["run", ".", "My order is 7731.", "--session", "a"]);
    let second = project.events(&["run", ".", "Where is it?", "--session", "a"]);
    let fork = project.events(&["fork", second.run(), "--at", "1", "--session", "b"]);
    assert_eq!(project.cli(&["runs", "delete", second.run(), "--conversation"]).code, Some(0));
    let next = project.events(&["run", ".", "And then?", "--session", "b"]);
    let of_a_fork = project.events(&["fork", next.run(), "--at", "1"]);

    let requests = model.requests();
    assert_eq!(requests[3]["messages"], requests[4]["messages"]);
    assert_eq!(requests[3].to_string().matches("7731").count(), 1);
    assert_has(requests[3].to_string(), "other");
    assert_lacks(requests[3].to_string(), "two");
    for run in [&fork, &next, &of_a_fork] {
        assert_eq!(
            project
                .cli(&["runs", "export", run.run(), "--out", &format!("{}.json", run.run())])
                .code,
            Some(0)
        );
        assert_eq!(project.cli(&["replay", &format!("{}.json", run.run())]).code, Some(0));
    }
}

fn assert_each_turn_has_its_own_files(project: &Project) {
    let source = project.run();
    for (turn, printed) in [("1", "None []"), ("2", "1 ['early']"), ("3", "2 ['late']")] {
        let fork = project.events(&["fork", source.run(), "--at", turn]);
        assert_has(fork.results()[0], printed);
    }
    let fork = project.events(&["fork", source.run(), "--at", "2"]);
    assert_eq!(project.cli(&["runs", "delete", source.run()]).code, Some(0));
    assert_has(project.events(&["fork", fork.run(), "--at", "2"]).results()[0], "1 ['early']");
    project.cli(&["fork", fork.run(), "--at", "1"]).assert_fails(2, "fork that run");
}

const SCRIPTS: [&str; 3] = [
    "import os; print(globals().get('n'), os.listdir()); n = 1; open('early', 'w').close()",
    "print(n, os.listdir()); n = 2; os.rename('early', 'late')",
    "print(n, os.listdir()); n = 3; os.remove('late')",
];

#[test]
#[ignore = "downloads Python"]
fn a_fork_has_the_files_and_variables_of_its_turn() {
    assert_each_turn_has_its_own_files(&coder(&SCRIPTS));
}

#[test]
#[ignore = "needs SeaweedFS, and downloads Python"]
fn a_fork_has_the_files_and_variables_of_its_turn_from_a_bucket() {
    let bucket = S3::start();
    let mut project = coder(&SCRIPTS);
    project.variables = bucket.variables().into();
    assert_each_turn_has_its_own_files(&project);
}

#[test]
#[ignore = "downloads Python"]
fn a_fork_has_its_own_attachments_and_nothing_from_the_later_runs_of_its_session() {
    let project = runner();
    project.write("first.txt", "");
    project.write("later.txt", "");
    let list = fenced("import os; print(sorted(os.listdir()))");
    let first = project.events(&["run", ".", &list, "--session", "s", "--attach", "first.txt"]);
    let write = fenced("open('written', 'w').close()");
    project.events(&["run", ".", &write, "--session", "s", "--attach", "later.txt"]);

    project.write("team.toml", "max_turns = 2\nagents = [{ name = 'runner', kind = 'executor' }]");
    for turn in ["1", "2"] {
        let fork = project.events(&["fork", first.run(), "--at", turn, "--say", &list]);
        assert_has(fork.results()[0], "['first.txt']");
    }
}

#[test]
#[ignore = "downloads Python"]
fn a_folder_that_the_user_chose_is_used_again_and_never_copied() -> anyhow::Result<()> {
    let project = coder(&["n = 1", "print(n, open('notes.txt').read()); n = 2"]);
    project.write("mine/notes.txt", "old");
    let source = project.events(&["run", ".", "Begin.", "--workspace", "mine"]);
    fs::write(project.path("mine/notes.txt"), "new")?;
    assert_has(project.events(&["fork", source.run(), "--at", "2"]).results()[0], "1 new");
    Ok(())
}

#[tokio::test]
async fn a_sent_message_joins_before_the_next_turn_and_counts_toward_no_limit() -> anyhow::Result<()>
{
    let host = host();
    let team = team([talker("ann"), talker("bob")]).stop(StopCondition::messages(3)).build()?;
    let (open_gate, gate) = tokio::sync::oneshot::channel::<()>();
    let run = host.run(&team, RunOptions::new("Begin.").after(async { drop(gate.await) }));
    let handle = run.handle();
    let read = async {
        drop(open_gate);
        CapturedRun::of(run).await
    };
    let (sent, captured) = tokio::join!(biased; handle.send("In euros."), read);
    assert_eq!(sent, Ok(()));
    assert_eq!(captured.said(), ["In euros.", "ann 1", "bob 1"]);
    assert!(handle.send("Too late.").await.is_err());

    let recording = host.recording(captured.run()).await?;
    let replay = CapturedRun::of(host.replay(&team, recording.clone())).await;
    assert_eq!(replay.said(), captured.said());
    assert_eq!(replay.stop(), "messages");

    // The message was part of the first turn, which this fork keeps.
    let fork = host.fork(&team, &recording, ForkOptions::at(2)).await?;
    let id = fork.id().to_owned();
    assert_eq!(fork.finish().await.turns, 2);
    let events = host.recording(&id).await?.events()?;
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Message { .. })).count(), 4);
    Ok(())
}
