//! Changed files, restarts and SIGTERM.

use super::*;

fn terminate(served: &Served) {
    succeed(Command::new("sh").args(["-c", "kill -TERM $0", &served.child.id().to_string()]));
}

#[tokio::test]
async fn changes_are_picked_up_but_not_by_a_run_under_way_and_a_broken_file_is_passed_over() {
    let team = |about: &str| {
        format!(
            "name = 'team'\ndescription = '{about}'\nmax_turns = 2\nagents = [{{ name = 'me', kind = 'human' }}, {{ name = 'ann', instructions = '{about}' }}]"
        )
    };
    let project =
        Project::scripted(&team("Old."), "replies = [{ agent = 'ann', text = 'Hello.' }]");
    let served = Served::new(&project, &[]);
    let run = served.begin().await;
    let question = served.follow(&run, "").await.1.texts("question", "id")[0].to_owned();
    project.write_scripted(&team("New."));
    served.until("/v1/teams", "New.").await;
    assert_eq!(
        answer(served.post(
            &format!("{run}/questions/{question}"),
            json!({ "kind": "text", "content": "Hi." })
        ))
        .await
        .0,
        200
    );
    assert_eq!(served.follow(&run, "").await.1.said(), ["Hi.", "Hello."]);
    served.until(&format!("{run}/request?step=2/@ann/0"), "Old.").await;

    project.write("team.toml", "broken");
    project.write("other/team.toml", "agents = [{ name = 'bob', plugin = 'probe' }]");
    project.write("other/plugins/probe.wasm", std::fs::read(probe()).unwrap());
    served.until("/v1/models", "other").await;
    served.until("/v1/teams", "New.").await;
    std::fs::remove_dir_all(project.path("other")).unwrap();
    served.until("/metrics", "folkmoot_teams 1\n").await;
}

#[tokio::test]
async fn runs_that_were_going_or_queued_go_on_at_the_next_start() {
    for is_killed in [true, false] {
        let model = Server::new([
            Reply::text("one"),
            Reply::Silence,
            Reply::text("two"),
            Reply::text("three"),
            Reply::text("four"),
        ]);
        let project = on(&model, "max_turns = 2");
        let mut served = Served::new(&project, &["--max-runs", "1", "--drain", "50ms"]);
        let going = served.begin().await;
        (0..2).for_each(|_| _ = model.next_request());
        let queued = served.begin().await;
        if !is_killed {
            terminate(&served);
            assert!(served.child.wait().unwrap().success());
        }
        drop(served);

        let served = Served::new(&project, &["--max-runs", "1"]);
        assert_eq!(served.follow(&going, "").await.1.said(), ["one", "two"]);
        assert_eq!(served.follow(&queued, "").await.1.said(), ["three", "four"]);
    }
}

#[tokio::test]
async fn sigterm_admits_no_run_and_waits_for_those_that_are_going() {
    let model = Server::new([Reply::Silence]);
    let project = on(&model, "");
    let mut served = Served::new(&project, &["--drain", "10m"]);
    let run = served.begin().await;
    model.next_request();
    terminate(&served);
    served.until("/healthz", "stopping").await;
    assert_eq!(
        answer(served.post("/v1/runs", json!({ "team": "team", "task": "Begin." }))).await.0,
        503
    );
    assert_eq!(served.status(&run).await, "running");
    answer(served.post(&format!("{run}/cancel"), json!({}))).await;
    assert!(served.child.wait().unwrap().success());
}

#[tokio::test]
async fn of_two_servers_on_one_store_either_tells_and_answers_the_others_runs() {
    let project = cautious();
    let (first, second) = (Served::new(&project, &[]), Served::new(&project, &[]));
    let run = first.begin().await;
    let (ids, story) = second.follow(&run, "").await;
    let question = format!("{run}/questions/{}", story.texts("question", "id")[0]);
    assert_eq!(answer(second.post(&question, json!({ "kind": "approve" }))).await.0, 200);
    assert_eq!(
        first.follow(&run, ids.last().unwrap()).await.1.texts("message", "content"),
        ["Booked."]
    );
}
