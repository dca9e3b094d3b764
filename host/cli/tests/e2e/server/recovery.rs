//! A run can always be cancelled or resumed, and a cancelled run stays cancelled until it is resumed.

use super::*;

struct WaitingRun {
    /// The run's path.
    run: String,
    /// The path of its open question.
    question: String,
}

async fn start_waiting_run(server: &ServeProcess) -> WaitingRun {
    let run = server.start_run().await;
    let question = question_path(&run, &server.events(&run).await);
    WaitingRun { run, question }
}

fn edit(project: &Project, old: &str, new: &str) {
    let team = std::fs::read_to_string(project.path("team.toml")).unwrap();
    assert_has(&team, old);
    project.write("team.toml", team.replace(old, new));
}

#[tokio::test]
async fn a_cancelled_run_takes_no_answer_until_it_is_resumed() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let WaitingRun { run, question } = start_waiting_run(&server).await;
    send(server.post(&format!("{run}/cancel"), json!({}))).await;
    let JsonResponse { status, body: error } =
        send(server.post(&question, json!({ "kind": "approve" }))).await;
    assert_eq!(status, 409);
    assert_has(error.to_string(), "cancelled");
    assert_eq!(server.events(&run).await.results(), [""; 0]);

    send(server.post(&format!("{run}/resume"), json!({}))).await;
    assert_eq!(server.events(&run).await.stop(), "waiting");
    assert_eq!(send(server.post(&question, json!({ "kind": "approve" }))).await.status, 200);
    assert_eq!(server.events(&run).await.said(), ["Booked."]);
}

#[tokio::test]
async fn after_an_edit_and_a_restart_a_waiting_run_is_answered_or_cancelled() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let WaitingRun { run, question } = start_waiting_run(&server).await;
    let other = start_waiting_run(&server).await.run;
    drop(server);

    edit(&project, "Books trips.", "Books flights.");
    let server = ServeProcess::new(&project, &[]);
    assert_eq!(send(server.get(&run)).await.body["changes"], json!(["the team file"]));
    let JsonResponse { status, body: error } =
        send(server.post(&question, json!({ "kind": "approve" }))).await;
    assert_eq!(status, 409);
    assert_has(error.to_string(), "accept_changes");
    let approval = json!({ "kind": "approve", "accept_changes": true });
    assert_eq!(send(server.post(&question, approval)).await.status, 200);
    assert_eq!(server.events(&run).await.said(), ["Booked."]);
    drop(server);

    std::fs::remove_file(project.path("team.toml")).unwrap();
    let server = ServeProcess::new(&project, &[]);
    let cancelled = send(server.post(&format!("{other}/cancel"), json!({}))).await.body;
    assert_eq!(cancelled["status"], "cancelled");
}

#[tokio::test]
async fn accepting_changes_uses_the_file_as_it_is_at_that_moment() {
    let model = ModelServer::new([Reply::error(404, "no such model"), Reply::text("Hello.")]);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    assert_eq!(server.events(&run).await.stop(), "error");
    let resume = || server.post(&format!("{run}/resume"), json!({ "accept_changes": true }));

    edit(&project, "model = 'm'", "model = 'right");
    assert_has(send(resume()).await.body.to_string(), "cannot be loaded");
    edit(&project, "'right", "'right'");
    assert_eq!(send(resume()).await.status, 200);
    assert_eq!(server.events(&run).await.said(), ["Hello."]);
    assert_eq!(model.requests()[1]["model"], "right");
}

#[tokio::test]
async fn the_stream_of_a_run_whose_process_has_died_ends_and_its_task_has_failed() {
    let model = ModelServer::new([Reply::Silence]);
    let mut project = project_with_model(&model, "");
    // On PostgreSQL the second server would take the run over.
    project.database = None;
    let first = ServeProcess::new(&project, &[]);
    let second = ServeProcess::new(&project, &[]);
    let run = first.start_run().await;
    model.next_request();
    drop(first);
    assert_has(second.events(&run).await.detail(), "interrupted");
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": { "id": run_id(&run) } });
    let task = send(second.post("/a2a/team?A2A-Version=1.0", call)).await.body;
    assert_eq!(task["result"]["status"]["state"], "TASK_STATE_FAILED", "{task}");
    let cancelled = send(second.post(&format!("{run}/cancel"), json!({}))).await.body;
    assert_eq!(cancelled["status"], "cancelled");
}
