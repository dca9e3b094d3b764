//! The routes under `/v1/runs`.

use super::*;

#[tokio::test]
async fn a_reader_that_reconnects_anywhere_loses_and_repeats_nothing() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    let EventStream { ids: waiting_ids, captured: waiting } = server.stream(&run, "").await;
    assert_eq!(waiting.stop(), "waiting");
    assert!(server.stream(&run, waiting_ids.last().unwrap()).await.ids.is_empty());

    let question = question_path(&run, &waiting);
    assert_eq!(
        send(server.post(&question, json!({ "kind": "text", "content": "yes" }))).await.status,
        409
    );
    assert_eq!(send(server.post(&question, json!({ "kind": "approve" }))).await.status, 200);
    let rest = server.stream(&run, waiting_ids.last().unwrap()).await.captured;
    let EventStream { ids, captured: whole } = server.stream(&run, "").await;
    assert_eq!([&waiting.events[..waiting.events.len() - 1], &rest.events].concat(), whole.events);
    assert_eq!(whole.events, project.events(&["runs", "show"]).events);
    for (index, id) in ids.iter().enumerate() {
        assert_eq!(server.stream(&run, id).await.captured.events, whole.events[index + 1..]);
    }
    assert_eq!(send(server.get(&run)).await.body["answer"], "Booked.");
    assert_eq!(
        send(server.get(&format!("{run}/request?step=1/@ann/0"))).await.body["messages"][0]["content"],
        "Begin."
    );
}

#[tokio::test]
async fn a_slow_reader_does_not_block_the_run_and_still_gets_every_event() {
    let replies: Vec<_> =
        (0..150).map(|turn| format!("{{ agent = 'ann', text = '{turn:.<25000}' }}")).collect();
    let project = Project::scripted(
        "name = 'team'\nmax_turns = 150\nagents = [{ name = 'ann' }]",
        &format!("replies = [{}]", replies.join(",")),
    );
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    let idle = server.get(&format!("{run}/events")).send().await.unwrap();
    server.wait_for("/v1/runs", r#""status":"turns""#).await;
    let text = idle.text().await.unwrap();
    let ids: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("id: ")?.parse::<u32>().ok()).collect();
    assert_eq!(ids, Vec::from_iter(1..=452));
}

#[tokio::test]
async fn a_repeated_start_is_harmless_even_after_a_restart() {
    let model = ModelServer::new(["a", "b"].map(Reply::text));
    let project = project_with_model(&model, "max_turns = 1");
    let start = async |server: &ServeProcess, key: &str| {
        let response = send(server.start_request().header("idempotency-key", key)).await;
        server.events(&run_path(&response.body)).await;
        response
    };
    let server = ServeProcess::new(&project, &[]);
    let (one, other) = tokio::join!(start(&server, "k"), start(&server, "k"));
    assert_eq!(one.status + other.status, 201 + 200);
    assert_eq!(one.body["id"], other.body["id"]);
    drop(server);

    let server = ServeProcess::new(&project, &[]);
    let repeated = start(&server, "k").await;
    assert_eq!(repeated.status, 200);
    assert_eq!(repeated.body["id"], one.body["id"]);
    assert_eq!(start(&server, "l").await.status, 201);
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn runs_past_the_limit_queue_and_past_the_queue_are_refused() {
    let model = ModelServer::new([Reply::Silence, Reply::text("second")]);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &["--max-runs", "1", "--max-queued", "1"]);
    let first = server.start_run().await;
    model.next_request();
    let second = server.start_run().await;
    assert_eq!(send(server.start_request()).await.status, 429);
    assert_eq!([server.status(&first).await, server.status(&second).await], ["running", "queued"]);
    server.wait_for("/metrics", "folkmoot_runs{state=\"queued\"} 1\n").await;
    server.wait_for("/metrics", "folkmoot_runs_refused_total 1\n").await;

    assert_eq!(
        send(server.post(&format!("{first}/cancel"), json!({}))).await.body["status"],
        "cancelled"
    );
    assert_eq!(server.events(&second).await.said(), ["second"]);
    let older = send(server.get(&format!("/v1/runs?before={}", run_id(&second)))).await.body;
    assert_eq!(json!([older["runs"][0]["id"], older["runs"][1]]), json!([run_id(&first), null]));
}

#[tokio::test]
async fn a_waiting_run_can_be_cancelled_and_a_busy_session_is_a_conflict() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    server.events(&run).await;
    assert_eq!(
        send(server.post(&format!("{run}/cancel"), json!({}))).await.body["status"],
        "cancelled"
    );

    let model = ModelServer::new([Reply::Silence]);
    let project = project_with_model(&model, "");
    let server = ServeProcess::new(&project, &[]);
    let body = json!({ "team": "team", "task": "Begin.", "session": "s" });
    for expected in [201, 409] {
        assert_eq!(send(server.post("/v1/runs", body.clone())).await.status, expected);
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn files_are_uploaded_to_a_runs_workspace_and_only_its_own_can_be_downloaded() {
    let code = "text = open('in.txt').read(); open('out.html', 'w').write(text.upper())";
    let team = "name = 'team'\nmax_turns = 1\nagents = [{ name = 'ann', tools = ['run_code'], after_tools = 'result' }]";
    let project = Project::scripted(
        team,
        &format!(
            "replies = [{{ agent = 'ann', calls = [{{ name = 'run_code', arguments = {{ code = {code:?} }} }}] }}]"
        ),
    );
    let server = ServeProcess::spawn(
        project
            .command_with_own_env(&["serve", ".", "--listen", "127.0.0.1:0"])
            .env("FOLKMOOT_TOKEN", TOKEN),
    );
    let upload = async |name| {
        let files = json!([{ "name": name, "data": "aGk=" }]);
        let body = json!({ "team": "team", "task": "Shout.", "files": files });
        send(server.post("/v1/runs", body)).await
    };
    assert_eq!(upload("../team.toml").await.status, 422);
    let run = run_path(&upload("in.txt").await.body);
    let other = server.start_run().await;
    server.events(&run).await;
    assert_has(server.events(&other).await.said()[0], "No such file");

    let response = server.get(&format!("{run}/files/out.html")).send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/octet-stream");
    assert_eq!(response.text().await.unwrap(), "HI");
    let written = project.path(&format!("workspaces/{}/out.html", run_id(&run)));
    std::fs::remove_file(&written)
        .and_then(|()| std::os::unix::fs::symlink(project.path("team.toml"), &written))
        .unwrap();
    for path in [
        format!("{other}/files/out.html"),
        format!("{run}/files/..%2F..%2Fteam.toml"),
        format!("{run}/files/out.html"),
    ] {
        assert_eq!(send(server.get(&path)).await.status, 404, "{path}");
    }
}

#[tokio::test]
async fn a_message_joins_a_run_until_that_has_ended() {
    let model = ModelServer::new([Reply::Silence, Reply::text("one")]);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &["--max-runs", "1"]);
    let blocking = server.start_run().await;
    model.next_request();
    let queued = server.start_run().await;
    let message = |run: &str| {
        send(server.post(&format!("{run}/messages"), json!({ "content": "In euros." })))
    };

    // The queued run takes no turn before the other is cancelled, which leaves time for the message.
    let unblock = async {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        send(server.post(&format!("{blocking}/cancel"), json!({}))).await
    };
    let (joined, refused, _) = tokio::join!(message(&queued), message(&blocking), unblock);
    assert_eq!([joined.status, refused.status], [200, 409]);
    assert_eq!(server.events(&queued).await.said(), ["In euros.", "one"]);
    assert_has(model.next_request().1.to_string(), "In euros.");
    assert_eq!(message(&queued).await.status, 409);
    assert_eq!(message("/v1/runs/0123").await.status, 404);
}

#[tokio::test]
async fn a_start_gives_state_and_variables() {
    let project = Project::scripted(
        "name = 'team'\nmax_turns = 1\nvariables.name = {}\n\
         agents = [{ name = 'ann', instructions = 'Serve {name}.', tools = ['get_state'], after_tools = 'result' }]",
        "replies = [{ agent = 'ann', calls = [{ name = 'get_state', arguments = { key = 'cart' } }] }]",
    );
    let server = ServeProcess::new(&project, &[]);
    let refused = send(server.start_request()).await;
    assert_eq!(refused.status, 422);
    assert_has(refused.body.to_string(), "no value for the variable `name`");

    let body = json!({
        "team": "team", "task": "Go.", "wait": true,
        "state": { "cart": [1] }, "variables": { "name": "Bo" },
    });
    let run = send(server.post("/v1/runs", body)).await.body;
    assert_eq!(run["answer"], "[1]");
    let request = send(server.get(&format!("{}/request?step=1/@ann/0", run_path(&run)))).await;
    assert_has(request.body.to_string(), "Serve Bo.");

    let run = project.events(&["run", ".", "Go.", "--var", "name=a=b", "--state", "cart=[2]"]);
    assert_eq!(run.said(), ["[2]"]);
    assert_has(project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout, "Serve a=b.");
    project.cli(&["run", ".", "Go."]).assert_fails(2, "no value for the variable `name`");
}

#[tokio::test]
async fn a_forks_events_reach_its_reader_while_it_runs() {
    let model = ModelServer::new([
        Reply::text("one"),
        Reply::text("two"),
        Reply::Endless(format!(
            "data: {}\n\n",
            json!({ "choices": [{ "delta": { "content": "on " } }] })
        )),
    ]);
    let project = project_with_model(&model, "max_turns = 2");
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    server.events(&run).await;
    let fork = send(server.post(&format!("{run}/fork"), json!({ "at": 2, "say": "Again." }))).await;
    OpenStream::new(&server, &run_path(&fork.body)).await.next("text_delta").await;
}
