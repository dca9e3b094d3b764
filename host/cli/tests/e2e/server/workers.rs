//! Servers whose runs are on Temporal.

use super::*;

#[tokio::test]
#[ignore = "needs Temporal"]
async fn any_server_follows_answers_and_cancels_a_run_and_none_need_outlive_it() {
    let (model, temporal) = (Server::new([Reply::Silence]), TemporalServer::new());
    let (flags, project) = (["--temporal", &temporal.address], cautious());
    project.write("slow.toml", model.team("name = 'slow'", ""));
    let (first, second) = (Served::new(&project, &flags), Served::new(&project, &flags));
    let run = first.begin().await;
    let slow = answer(first.post("/v1/runs", json!({ "team": "slow", "task": "Begin." }))).await.1;
    let (slow, _worker) =
        (format!("/v1/runs/{}", slow["id"].as_str().unwrap()), temporal.worker(&project, &[]));
    model.next_request();
    assert_eq!(answer(first.post(&format!("{slow}/resume"), json!({}))).await.0, 409);
    let (ids, story) = first.follow(&run, "").await;
    drop(first);

    let question = format!("{run}/questions/{}", story.texts("question", "id")[0]);
    assert_eq!(answer(second.post(&question, json!({ "kind": "approve" }))).await.0, 200);
    assert_eq!(
        second.follow(&run, ids.last().unwrap()).await.1.texts("message", "content"),
        ["Booked."]
    );
    assert_eq!(second.status(&slow).await, "running");
    assert_eq!(
        answer(second.post(&format!("{slow}/cancel"), json!({}))).await.1["status"],
        "cancelled"
    );
}

#[tokio::test]
#[ignore = "needs SeaweedFS, and downloads Python"]
async fn a_file_that_another_machine_has_written_comes_from_the_bucket() {
    let team = "name = 'team'\nmax_turns = 1\nagents = [{ name = 'runner', kind = 'executor' }]";
    let (bucket, mut project) = (S3::start(), Project::with_team(team));
    project.variables = bucket.variables().into();
    let story = project.events(&[
        "run",
        ".",
        "```python\nimport os; os.mkdir('a'); open('a/b', 'w').write('Hello.')\n```",
    ]);
    std::fs::remove_dir_all(project.path("workspaces")).unwrap();
    let served = Served::new(&project, &[]);
    let file = served.get(&format!("/v1/runs/{}/files/a/b", story.run())).send().await.unwrap();
    assert_eq!(file.text().await.unwrap(), "Hello.");
}
