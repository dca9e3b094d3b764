//! A server whose store cannot be written for a while.

use super::*;

const FAIL: [&str; 2] = [
    "CREATE TRIGGER full_disk BEFORE INSERT ON records WHEN new.seq > 3 BEGIN SELECT raise(ABORT, 'no room'); END",
    "ALTER TABLE records ADD CONSTRAINT no_room CHECK (seq <= 3) NOT VALID",
];
const MEND: [&str; 2] = ["DROP TRIGGER full_disk", "ALTER TABLE records DROP CONSTRAINT no_room"];

#[tokio::test]
async fn an_answer_that_was_not_stored_is_not_given_and_the_run_fails_until_it_is_resumed() {
    let model = Server::new([Reply::text("Hello.")]);
    let project = on(&model, "max_turns = 1");
    // This makes the tables.
    project.write("warm/team.toml", "agents = [{ name = 'me', kind = 'human' }]");
    project.cli(&["run", "warm", "Begin."]);
    let served = Served::new(&project, &[]);

    // The reply is record 3, so the turn's commit and the run's end both fail.
    project.alter(FAIL[0], FAIL[1]);
    let chat = json!({ "model": "team", "messages": [{ "role": "user", "content": "Hi." }] });
    let (status, body) = answer(served.post("/v1/chat/completions", chat)).await;
    assert_eq!(status, 502);
    assert!(!body.to_string().contains("Hello."), "{body}");
    project.alter(MEND[0], MEND[1]);

    // Another process sees it end, although nothing more is asked of the server.
    assert!(comes_true(|| project.cli(&["runs", "list"]).stdout.contains(" error ")));
    let run = format!("/v1/runs/{}", project.events(&["runs", "show"]).run());
    assert_eq!(served.follow(&run, "").await.1.stop(), "error");
    assert_eq!(answer(served.get(&run)).await.1["answer"], Value::Null);
    assert_eq!(answer(served.post(&format!("{run}/resume"), json!({}))).await.0, 200);
    assert_eq!(served.follow(&run, "").await.1.said(), ["Hello."]);
}
