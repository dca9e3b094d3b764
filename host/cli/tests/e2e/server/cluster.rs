//! Several servers on one PostgreSQL database.

use super::{questions::busy_project, *};

/// Returns a team called `team` that talks slowly for a very long time.
fn talkative_project(postgres: &Postgres) -> Project {
    let replies =
        (0..3000).map(|turn| format!("{{ agent = 'ann', text = 'It is turn {turn}.' }},"));
    let script = format!("pace = '50ms'\nreplies = [{}]", String::from_iter(replies));
    let team = "name = 'team'\nmax_turns = 3000\nagents = [{ name = 'ann' }]";
    let mut project = Project::scripted(team, &script);
    project.database = Some(new_database(&postgres.url));
    project
}

fn sql(project: &Project, statement: &str) -> String {
    psql(project.database.as_ref().unwrap(), statement)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_server_streams_a_run_sends_it_a_message_and_cancels_it() {
    let postgres = Postgres::start();
    let project = talkative_project(&postgres);
    let owner = ServeProcess::new(&project, &[]);
    let other = ServeProcess::new(&project, &[]);
    let run = owner.start_run().await;
    OpenStream::new(&owner, &run).await.next("text_delta").await;
    assert_eq!(sql(&project, "SELECT followed FROM runs"), "f", "nobody is to be notified");

    let mut stream = OpenStream::new(&other, &run).await;
    assert_eq!(stream.next("text_delta").await["source"], "ann");
    postgres.control("restart");
    assert!(wait_until(|| sql(&project, "SELECT is_alive(owner) FROM runs") == "t"));

    // This is several payloads long, and its pieces are alike.
    let long = "€".repeat(20_000);
    let sent = send(other.post(&format!("{run}/messages"), json!({ "content": long }))).await;
    assert_eq!(sent.status, 200, "{}", sent.body);
    while stream.next("message").await["content"] != long {}
    stream.next("text_delta").await;

    let cancelled = send(other.post(&format!("{run}/cancel"), json!({}))).await.body;
    assert_eq!(cancelled["status"], "cancelled", "{cancelled}");
    assert_eq!(stream.next("run_finished").await["stop"]["kind"], "cancelled");
    assert_eq!(other.events(&run).await.said().iter().filter(|said| **said == long).count(), 1);
    assert_eq!(sql(&project, "SELECT epoch FROM runs"), "1", "a restart must cause no takeover");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_server_answers_a_run_that_is_still_busy() {
    let postgres = Postgres::start();
    let mut project = busy_project();
    project.database = Some(new_database(&postgres.url));
    let owner = ServeProcess::new(&project, &[]);
    let other = ServeProcess::new(&project, &[]);
    let run = owner.start_run().await;
    let mut stream = OpenStream::new(&other, &run).await;
    assert_eq!(questions::approve_next(&other, &run, &mut stream).await.status, 200);
    assert_eq!(stream.next("tool_result").await["is_error"], false);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_run_of_a_vanished_server_goes_to_one_server_that_has_its_team() {
    let postgres = Postgres::start();
    let replies = (0..8).map(|call| if call < 4 { Reply::Silence } else { Reply::text("Here.") });
    let model = ModelServer::new(replies);
    let mut project = project_with_model(&model, "max_turns = 1");
    project.database = Some(new_database(&postgres.url));
    project.write("rare.toml", model.team("name = 'rare'", ""));
    let doomed = ServeProcess::new(&project, &[]);
    let mut elsewhere = project_with_model(&model, "max_turns = 1");
    elsewhere.database.clone_from(&project.database);
    let survivors = [ServeProcess::new(&elsewhere, &[]), ServeProcess::new(&elsewhere, &[])];

    let rare =
        send(doomed.post("/v1/runs", json!({ "team": "rare", "task": "Begin." }))).await.body;
    let runs = [doomed.start_run().await, doomed.start_run().await, doomed.start_run().await];
    for _ in 0..4 {
        model.next_request();
    }
    // A frozen process keeps its sockets open, so the database sees only silence.
    assert_succeeds(Command::new("kill").args(["-STOP", &doomed.child.id().to_string()]));

    for run in &runs {
        assert_eq!(survivors[0].events(run).await.said(), ["Here."]);
    }
    assert_eq!(model.requests().len(), runs.len());
    assert_eq!(survivors[1].status(&run_path(&rare)).await, "interrupted");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Temporal"]
async fn every_server_gets_a_workers_streamed_text_and_can_send_it_a_message() {
    let postgres = Postgres::start();
    let temporal = TemporalServer::new();
    let flags = ["--temporal", &temporal.address];
    let project = talkative_project(&postgres);
    let servers = [ServeProcess::new(&project, &flags), ServeProcess::new(&project, &flags)];
    let _worker = temporal.worker(&project, &[]);
    let run = servers[0].start_run().await;
    for (server, message) in servers.iter().zip(["Slower.", "Louder."]) {
        let mut stream = OpenStream::new(server, &run).await;
        assert_eq!(stream.next("text_delta").await["source"], "ann");
        let sent =
            send(server.post(&format!("{run}/messages"), json!({ "content": message }))).await;
        assert_eq!(sent.status, 200, "{}", sent.body);
        while stream.next("message").await["content"] != message {}
    }
    let cancelled = send(servers[0].post(&format!("{run}/cancel"), json!({}))).await.body;
    assert_eq!(cancelled["status"], "cancelled");
    let captured = servers[1].events(&run).await;
    let sent = captured.said().into_iter().filter(|said| !said.starts_with("It is turn"));
    assert_eq!(Vec::from_iter(sent), ["Slower.", "Louder."]);
    assert_eq!(project.events(&["replay", run_id(&run)]).said(), captured.said());
}
