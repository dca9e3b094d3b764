//! Forking and deleting runs, and a start that waits.

use super::*;

#[tokio::test]
async fn a_fork_begins_a_session_of_its_own_and_outlives_its_source() {
    let model = ModelServer::new(["one", "two", "again", "three", "four"].map(Reply::text));
    let project = project_with_model(&model, "max_turns = 2");
    let server = ServeProcess::new(&project, &[]);
    let say = async |task: &str, session: &Value| {
        let start = json!({ "team": "team", "task": task, "session": session, "wait": true });
        send(server.post("/v1/runs", start)).await.body
    };
    let source = say("Count.", &"s".into()).await;
    assert_eq!([&source["answer"], &source["status"]], ["two", "turns"]);
    let source_path = run_path(&source);
    let fork = async |body| send(server.post(&format!("{source_path}/fork"), body)).await;
    for body in
        [json!({ "at": 4 }), json!({ "at": 1, "speaker": "bob" }), json!({ "at": 1, "say": " " })]
    {
        assert_eq!(fork(body).await.status, 422);
    }

    let JsonResponse { status, body: forked } = fork(json!({ "at": 2, "say": "Retry." })).await;
    assert_eq!((status, &forked["forked_from"]), (201, &source["id"]));
    server.events(&run_path(&forked)).await;
    assert_eq!(send(server.get(&source_path)).await.body["forks"], json!([forked["id"]]));
    let delete = |path: &str| send(server.request(Method::DELETE, path).bearer_auth(TOKEN));
    assert_eq!(delete(&source_path).await.status, 204);
    assert_eq!(send(server.get(&source_path)).await.status, 404);

    let next = say("Go on.", &forked["session"]).await;
    assert_eq!(next["follows"], forked["id"]);
    let sent = model.requests().pop().unwrap().to_string();
    assert_has(&sent, "again");
    assert_lacks(&sent, "two");

    assert_eq!(delete(&run_path(&forked)).await.status, 409);
    assert_eq!(delete(&format!("{}?session=true", run_path(&forked))).await.status, 204);
    assert_eq!(send(server.get("/v1/runs")).await.body["runs"], json!([]));
}
