//! Answers, cancellation, and workers and followers that exit.

use super::*;

#[test]
#[ignore = "needs Temporal"]
fn a_run_that_waits_holds_no_slot_and_resumes_at_a_signal() {
    let team = "max_turns = 2\nagents = [{ name = 'me', kind = 'human' }, { name = 'ann', tools = ['get_state'], approve = ['get_state'] }]";
    let script = "replies = [{ agent = 'ann', calls = [{ name = 'get_state' }] }, { agent = 'ann', text = 'Booked.' }]";
    let cluster = Cluster::new(Project::scripted(team, script));
    let _worker = cluster.worker(&["--slots", "1"]);
    let first = cluster.run();
    let address = &cluster.server.address;
    let second = cluster.project.cli(&["run", ".", "Begin.", "--temporal", address]);
    second.assert_fails(3, &format!("--temporal {address} --answer TEXT"));
    assert_eq!(
        cluster.events(&["resume", first.run(), "--answer", "A private word."]).stop(),
        "waiting"
    );
    assert_eq!(cluster.events(&["resume", first.run(), "--approve"]).stop(), "turns");
    assert_eq!(
        cluster.project.events(&["runs", "show", first.run()]).said(),
        ["A private word.", "Booked."]
    );
    let history = cluster.history(first.run());
    assert_eq!(history.matches("signalName: resume").count(), 3, "{history}");
    assert!(!history.contains("private"), "{history}");
}

#[test]
#[ignore = "needs Temporal"]
fn a_run_is_cancelled_by_ctrl_c_or_in_temporal_and_frees_its_slot() {
    let model =
        ModelServer::new([Reply::Silence, Reply::Silence, Reply::Silence, Reply::text("Hello.")]);
    let cluster = Cluster::new(Project::with_team(&model.team("max_turns = 1", "")));
    let _worker = cluster.worker(&["--slots", "1"]);
    let mut last = String::new();
    for (verb, code, message, status) in [
        ("", 130, "Go on with", "COMPLETED"),
        ("cancel", 130, "Go on with", "CANCELED"),
        ("terminate", 1, "the run's workflow has ended before it", "TERMINATED"),
    ] {
        let (mut follower, run) = cluster.start_run();
        model.next_request();
        match verb {
            "" => follower.signal("INT"),
            verb => {
                drop(cluster.server.cli(&format!("workflow {verb} --workflow-id folkmoot-{run}")))
            }
        }
        assert_eq!(follower.wait().code(), Some(code), "{}", follower.output());
        assert_has(follower.output(), message);
        cluster.wait_for_status(&run, status);
        last = run;
    }
    assert_eq!(cluster.events(&["resume", &last]).texts("message", "content"), ["Hello."]);
}

#[test]
#[ignore = "needs Temporal"]
fn with_no_worker_a_run_says_so_and_can_still_be_cancelled() {
    let cluster = Cluster::new(counting(1));
    let (mut follower, run) = cluster.start_run();
    assert_has(follower.output(), "no worker is on the task queue `folkmoot`");
    cluster.wait_for_status(&run, "RUNNING");
    follower.signal("INT");
    assert_eq!(follower.wait().code(), Some(130));
    assert_eq!(cluster.project.events(&["resume", &run]).texts("message", "content"), ["Count 1"]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_run_outlives_its_follower_and_its_worker_and_stays_with_the_workers() {
    let model = ModelServer::new([Reply::text("one"), Reply::Silence, Reply::text("two")]);
    let cluster = Cluster::new(Project::with_team(&model.team("max_turns = 2", "")));
    let mut worker = cluster.worker(&["--drain", "50ms"]);
    let (follower, run) = cluster.start_run();
    model.next_request();
    model.next_request();
    drop(follower);
    worker.signal("TERM");
    assert!(worker.wait().success(), "{}", worker.output());
    assert_has(cluster.project.cli(&["runs", "list"]).stdout, "running");
    cluster.project.cli(&["resume", &run]).assert_fails(1, "still going, on Temporal");
    cluster.project.cli(&["runs", "delete", &run]).assert_fails(1, "still going, on Temporal");

    let _worker = cluster.worker(&[]);
    assert_eq!(cluster.events(&["resume", &run]).stop(), "turns");
    assert_eq!(cluster.project.events(&["runs", "show"]).said(), ["one", "two"]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_frozen_worker_that_wakes_while_temporal_is_down_is_refused_by_the_store() {
    let (report_request, requests) = std::sync::mpsc::channel();
    let (gate, open) = tokio::sync::watch::channel(false);
    let model = HttpServer::new(axum::Router::new().fallback(async move || {
        report_request.send(()).unwrap();
        open.clone().wait_for(|open| *open).await.unwrap();
        axum::Json(serde_json::json!({ "choices": [{ "message": { "content": "Too late." } }] }))
    }));
    let team = "max_turns = 1\nagents = [{ name = 'ann' }]\n[models.default]\nprovider = 'vllm'\nmodel = 'scripted'";
    let mut cluster =
        Cluster::new(Project::with_team(&format!("{team}\nbase_url = 'http://{}'", model.address)));
    let worker = cluster.worker(&[]);
    let (mut follower, _) = cluster.start_run();
    requests.recv().unwrap();
    worker.signal("STOP");
    cluster.server.crash();
    follower.signal("INT");
    assert_eq!(follower.wait().code(), Some(130));
    gate.send(true).unwrap();
    worker.signal("CONT");
    worker.wait_for_output("another process has taken this run over");
    assert!(!cluster.project.stored().contains("Too late."));
}

#[test]
#[ignore = "needs Temporal"]
fn a_waiting_run_moves_to_the_queue_on_which_it_is_answered() {
    let cluster = Cluster::new(Project::with_team(
        "max_turns = 1\nagents = [{ name = 'me', kind = 'human' }]",
    ));
    let old = cluster.worker(&[]);
    let waiting = cluster.run();
    drop(old);
    let _new = cluster.worker(&["--task-queue", "new"]);
    assert_eq!(
        cluster.events(&["resume", waiting.run(), "--answer", "Hi.", "--task-queue", "new"]).stop(),
        "turns"
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn in_a_program_a_run_stops_after_its_turn_and_a_deleted_runs_id_can_be_used_again()
-> anyhow::Result<()> {
    use folkmoot_host::{
        Event, Host, Human, Member, RunOptions, Scripted, StopKind, Temporal, store::DeleteRuns,
    };

    let server = TemporalServer::new();
    let temporal = Temporal::builder(&server.address).namespace("default").connect().await?;
    let host = Host::builder().store_in_memory().temporal(temporal.clone()).build()?;
    let asking = team([talker("ann"), Member::new("me").with_agent(Human)]).build()?;
    let slow = (0..200).fold(Scripted::new(), |script, _| script.says("ann", "More."));
    let ann = Member::new("ann").with_model(slow.pace(std::time::Duration::from_millis(100)));
    let endless = folkmoot_host::Team::builder("endless").member(ann).max_turns(200).build()?;
    let teams = [asking.clone(), endless.clone()];
    let worker = host
        .worker(temporal, move |run| teams.iter().find(|team| team.name() == run.team()).cloned());
    let mut seen = Vec::new();
    let work = worker.run_until(async {
        for task in ["First.", "Second."] {
            let captured =
                CapturedRun::of(host.run(&asking, RunOptions::new(task).idempotency_key("same")))
                    .await;
            assert_eq!((captured.said(), captured.stop()), (vec!["ann 1"], "waiting"));
            host.delete_runs(DeleteRuns::Run(captured.run().into())).await.unwrap();
        }
        let mut run = host.run(&endless, "Talk.");
        while !matches!(run.next_event().await.unwrap(), Event::Message { turn: 1, .. }) {}
        run.handle().stop();
        seen.push(run.finish().await.stop.kind);
    });
    work.await?;
    assert_eq!(seen, [StopKind::External]);
    Ok(())
}

#[test]
#[ignore = "needs Temporal"]
fn a_run_on_workers_is_cancelled_from_anywhere_and_then_takes_no_answer() {
    let model = ModelServer::new([Reply::Silence]);
    let team = model
        .team("max_turns = 2", "")
        .replace("[[agents]]", "[[agents]]\nname = 'me'\nkind = 'human'\n[[agents]]");
    let cluster = Cluster::new(Project::with_team(&team));
    let _worker = cluster.worker(&[]);
    let waiting = cluster.run();
    let run = waiting.run();
    let cli = |arguments: &[&str]| {
        cluster.project.cli(&[arguments, &["--temporal", &cluster.server.address]].concat())
    };
    assert_eq!(cli(&["runs", "cancel", run]).code, Some(0));
    cluster.wait_for_status(run, "COMPLETED");
    cli(&["resume", run, "--answer", "Hi."]).assert_fails(2, "was cancelled");

    assert_eq!(cluster.events(&["resume", run]).stop(), "waiting");
    let answer = ["resume", run, "--answer", "Hi.", "--temporal", &cluster.server.address];
    let mut follower = Daemon::start(&mut cluster.project.command(&answer));
    model.next_request();
    assert_eq!(cli(&["runs", "cancel", run]).code, Some(0));
    assert_eq!(follower.wait().code(), Some(130));
    cluster.wait_for_status(run, "COMPLETED");
}
