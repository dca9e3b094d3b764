//! Changed files, restarts and SIGTERM.

use super::*;

fn terminate(server: &ServeProcess) {
    assert_succeeds(Command::new("sh").args([
        "-c",
        "kill -TERM $0",
        &server.child.id().to_string(),
    ]));
}

#[tokio::test]
async fn teams_are_reloaded_but_a_run_keeps_its_version_and_a_broken_file_is_skipped() {
    let team = |description: &str| {
        format!(
            "name = 'team'\ndescription = '{description}'\nmax_turns = 2\nagents = [{{ name = 'me', kind = 'human' }}, {{ name = 'ann', instructions = '{description}' }}]"
        )
    };
    let project =
        Project::scripted(&team("Old."), "replies = [{ agent = 'ann', text = 'Hello.' }]");
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    let question = question_path(&run, &server.events(&run).await);
    project.write_scripted(&team("New."));
    server.wait_for("/v1/teams", "New.").await;
    let answer = json!({ "kind": "text", "content": "Hi." });
    assert_eq!(send(server.post(&question, answer)).await.status, 200);
    assert_eq!(server.events(&run).await.said(), ["Hi.", "Hello."]);
    server.wait_for(&format!("{run}/request?step=2/@ann/0"), "Old.").await;

    project.write("team.toml", "broken");
    project.write("other/team.toml", "agents = [{ name = 'bob', plugin = 'probe' }]");
    project.write("other/plugins/probe.wasm", std::fs::read(probe()).unwrap());
    server.wait_for("/v1/models", "other").await;
    server.wait_for("/v1/teams", "New.").await;
    std::fs::remove_dir_all(project.path("other")).unwrap();
    server.wait_for("/metrics", "folkmoot_teams 1\n").await;
}

#[tokio::test]
async fn running_and_queued_runs_resume_at_the_next_start() {
    for is_killed in [true, false] {
        let model = ModelServer::new([
            Reply::text("one"),
            Reply::Silence,
            Reply::text("two"),
            Reply::text("three"),
            Reply::text("four"),
        ]);
        let project = project_with_model(&model, "max_turns = 2");
        let mut server = ServeProcess::new(&project, &["--max-runs", "1", "--drain", "50ms"]);
        let running = server.start_run().await;
        model.next_request();
        model.next_request();
        let queued = server.start_run().await;
        if !is_killed {
            terminate(&server);
            assert!(server.child.wait().unwrap().success());
        }
        drop(server);

        let server = ServeProcess::new(&project, &["--max-runs", "1"]);
        assert_eq!(server.events(&running).await.said(), ["one", "two"]);
        assert_eq!(server.events(&queued).await.said(), ["three", "four"]);
    }
}

#[tokio::test]
async fn sigterm_refuses_new_runs_and_waits_for_running_ones() {
    let model = ModelServer::new([Reply::Silence]);
    let project = project_with_model(&model, "");
    let mut server = ServeProcess::new(&project, &["--drain", "10m"]);
    let run = server.start_run().await;
    model.next_request();
    terminate(&server);
    server.wait_for("/healthz", "stopping").await;
    assert_eq!(send(server.start_request()).await.status, 503);
    assert_eq!(server.status(&run).await, "running");
    send(server.post(&format!("{run}/cancel"), json!({}))).await;
    assert!(server.child.wait().unwrap().success());
}

#[tokio::test]
async fn two_servers_on_one_store_stream_and_answer_each_others_runs() {
    let project = approval_project();
    let first = ServeProcess::new(&project, &[]);
    let second = ServeProcess::new(&project, &[]);
    let run = first.start_run().await;
    let EventStream { ids, captured } = second.stream(&run, "").await;
    let question = question_path(&run, &captured);
    assert_eq!(send(second.post(&question, json!({ "kind": "approve" }))).await.status, 200);
    assert_eq!(
        first.stream(&run, ids.last().unwrap()).await.captured.texts("message", "content"),
        ["Booked."]
    );
}

#[test]
fn a_team_file_in_place_of_a_folder_gets_a_hint() {
    approval_project()
        .cli(&["serve", "team.toml"])
        .assert_fails(2, "name the folder that holds it");
}
