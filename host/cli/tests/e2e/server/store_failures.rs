//! A server whose store cannot be written for a while.

use super::*;

fn break_store(project: &Project) {
    project.alter_store(
        "CREATE TRIGGER full_disk BEFORE INSERT ON records WHEN new.seq > 3 BEGIN SELECT raise(ABORT, 'no room'); END",
        "ALTER TABLE records ADD CONSTRAINT no_room CHECK (seq <= 3) NOT VALID",
    );
}

fn repair_store(project: &Project) {
    project.alter_store("DROP TRIGGER full_disk", "ALTER TABLE records DROP CONSTRAINT no_room");
}

#[tokio::test]
async fn an_answer_that_was_not_stored_is_not_returned_and_the_run_fails_until_it_is_resumed() {
    let model = ModelServer::new([Reply::text("Hello.")]);
    let project = project_with_model(&model, "max_turns = 1");
    // This run creates the store's tables.
    project.write("warm/team.toml", "agents = [{ name = 'me', kind = 'human' }]");
    project.cli(&["run", "warm", "Begin."]);
    let server = ServeProcess::new(&project, &[]);

    // The reply is record 3, so the turn's commit and the run's end both fail.
    break_store(&project);
    let chat = json!({ "model": "team", "messages": [{ "role": "user", "content": "Hi." }] });
    let JsonResponse { status, body } = send(server.post("/v1/chat/completions", chat)).await;
    assert_eq!(status, 502);
    assert!(!body.to_string().contains("Hello."), "{body}");
    // A reader who comes after the run's last event is told of the failure too.
    let run = format!("/v1/runs/{}", project.events(&["runs", "show"]).run());
    assert_eq!(server.events(&run).await.stop(), "error");
    repair_store(&project);

    // The server stores the run's end without another request, and another process sees that.
    assert!(wait_until(|| project.cli(&["runs", "list"]).stdout.contains(" error ")));
    assert_eq!(server.events(&run).await.stop(), "error");
    assert_eq!(send(server.get(&run)).await.body["answer"], Value::Null);
    assert_eq!(send(server.post(&format!("{run}/resume"), json!({}))).await.status, 200);
    assert_eq!(server.events(&run).await.said(), ["Hello."]);
}
