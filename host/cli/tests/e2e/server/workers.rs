//! Servers whose runs are on Temporal.

use super::*;

#[tokio::test]
#[ignore = "needs Temporal"]
async fn any_server_follows_answers_and_cancels_a_run_and_the_run_outlives_its_server() {
    let model = ModelServer::new([Reply::Silence]);
    let temporal = TemporalServer::new();
    let flags = ["--temporal", &temporal.address];
    let project = approval_project();
    project.write("slow.toml", model.team("name = 'slow'", ""));
    let first = ServeProcess::new(&project, &flags);
    let second = ServeProcess::new(&project, &flags);
    let run = first.start_run().await;
    let slow = send(first.post("/v1/runs", json!({ "team": "slow", "task": "Begin." }))).await.body;
    let slow = run_path(&slow);
    let _worker = temporal.worker(&project, &[]);
    model.next_request();
    assert_eq!(send(first.post(&format!("{slow}/resume"), json!({}))).await.status, 409);
    let EventStream { ids, captured } = first.stream(&run, "").await;
    drop(first);

    let question = question_path(&run, &captured);
    assert_eq!(send(second.post(&question, json!({ "kind": "approve" }))).await.status, 200);
    assert_eq!(
        second.stream(&run, ids.last().unwrap()).await.captured.texts("message", "content"),
        ["Booked."]
    );
    assert_eq!(second.status(&slow).await, "running");
    assert_eq!(
        send(second.post(&format!("{slow}/cancel"), json!({}))).await.body["status"],
        "cancelled"
    );
}

#[tokio::test]
#[ignore = "needs SeaweedFS, and downloads Python"]
async fn a_file_that_another_machine_has_written_comes_from_the_bucket() {
    let team = "name = 'team'\nmax_turns = 1\nagents = [{ name = 'runner', kind = 'executor' }]";
    let bucket = S3::start();
    let mut project = Project::with_team(team);
    project.variables = bucket.variables().into();
    let captured = project.events(&[
        "run",
        ".",
        "```python\nimport os; os.mkdir('a'); open('a/b', 'w').write('Hello.')\n```",
    ]);
    std::fs::remove_dir_all(project.path("workspaces")).unwrap();
    let server = ServeProcess::new(&project, &[]);
    let file = server.get(&format!("/v1/runs/{}/files/a/b", captured.run())).send().await.unwrap();
    assert_eq!(file.text().await.unwrap(), "Hello.");
}
