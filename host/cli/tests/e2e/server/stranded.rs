//! A run can always be ended or carried on, and one that was cancelled stays so.

use super::*;

/// The paths of a new run that waits, and of its question.
async fn parked(served: &Served) -> (String, String) {
    let run = served.begin().await;
    let story = served.follow(&run, "").await.1;
    let question = format!("{run}/questions/{}", story.texts("question", "id")[0]);
    (run, question)
}

fn edit(project: &Project, old: &str, new: &str) {
    let team = std::fs::read_to_string(project.path("team.toml")).unwrap();
    assert_has(&team, old);
    project.write("team.toml", team.replace(old, new));
}

#[tokio::test]
async fn a_cancelled_run_takes_no_answer_until_it_is_resumed() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let (run, question) = parked(&served).await;
    answer(served.post(&format!("{run}/cancel"), json!({}))).await;
    let (status, refusal) = answer(served.post(&question, json!({ "kind": "approve" }))).await;
    assert_eq!(status, 409);
    assert_has(refusal.to_string(), "cancelled");
    assert_eq!(served.follow(&run, "").await.1.results(), [""; 0]);

    answer(served.post(&format!("{run}/resume"), json!({}))).await;
    assert_eq!(served.follow(&run, "").await.1.stop(), "waiting");
    assert_eq!(answer(served.post(&question, json!({ "kind": "approve" }))).await.0, 200);
    assert_eq!(served.follow(&run, "").await.1.said(), ["Booked."]);
}

#[tokio::test]
async fn after_an_edit_and_a_restart_a_waiting_run_is_answered_or_cancelled() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let (run, question) = parked(&served).await;
    let (other, _) = parked(&served).await;
    drop(served);

    edit(&project, "Books trips.", "Books flights.");
    let served = Served::new(&project, &[]);
    assert_eq!(answer(served.get(&run)).await.1["changes"], json!(["the team file"]));
    let (status, refusal) = answer(served.post(&question, json!({ "kind": "approve" }))).await;
    assert_eq!(status, 409);
    assert_has(refusal.to_string(), "accept_changes");
    let approval = json!({ "kind": "approve", "accept_changes": true });
    assert_eq!(answer(served.post(&question, approval)).await.0, 200);
    assert_eq!(served.follow(&run, "").await.1.said(), ["Booked."]);
    drop(served);

    std::fs::remove_file(project.path("team.toml")).unwrap();
    let served = Served::new(&project, &[]);
    let cancelled = answer(served.post(&format!("{other}/cancel"), json!({}))).await.1;
    assert_eq!(cancelled["status"], "cancelled");
}

#[tokio::test]
async fn accepting_changes_uses_the_file_as_it_is_at_that_moment() {
    let model = Server::new([Reply::error(404, "no such model"), Reply::text("Hello.")]);
    let project = on(&model, "max_turns = 1");
    let served = Served::new(&project, &[]);
    let run = served.begin().await;
    assert_eq!(served.follow(&run, "").await.1.stop(), "error");
    let resume = || served.post(&format!("{run}/resume"), json!({ "accept_changes": true }));

    edit(&project, "model = 'm'", "model = 'right");
    assert_has(answer(resume()).await.1.to_string(), "cannot be loaded");
    edit(&project, "'right", "'right'");
    assert_eq!(answer(resume()).await.0, 200);
    assert_eq!(served.follow(&run, "").await.1.said(), ["Hello."]);
    assert_eq!(model.requests()[1]["model"], "right");
}

#[tokio::test]
async fn the_stream_of_a_run_whose_process_has_died_ends_and_its_task_has_failed() {
    let model = Server::new([Reply::Silence]);
    let project = on(&model, "");
    let (first, second) = (Served::new(&project, &[]), Served::new(&project, &[]));
    let run = first.begin().await;
    model.next_request();
    drop(first);
    assert_has(second.follow(&run, "").await.1.detail(), "interrupted");
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": { "id": run[9..] } });
    let task = answer(second.post("/a2a/team?A2A-Version=1.0", call)).await.1;
    assert_eq!(task["result"]["status"]["state"], "TASK_STATE_FAILED", "{task}");
    let cancelled = answer(second.post(&format!("{run}/cancel"), json!({}))).await.1;
    assert_eq!(cancelled["status"], "cancelled");
}
