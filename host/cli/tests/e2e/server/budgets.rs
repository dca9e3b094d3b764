//! A user's tokens and cost for the day. Each reply of the model server uses 15 tokens.

use super::*;

fn replies(count: u32) -> ModelServer {
    ModelServer::new((1..=count).map(|number| Reply::text(&number.to_string())))
}

#[tokio::test]
async fn a_spent_budget_refuses_every_way_to_a_model_and_says_when_it_renews() {
    let model = replies(9);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada", "--tokens-per-day", "30"]);
    let first = run_path(&ada.run("One.").await);
    let second = run_path(&ada.run("Two.").await);
    // Deleting a run refunds nothing.
    assert_eq!(send(ada.request(Method::DELETE, &first)).await.status, 204);
    let me = ada.get("/v1/me").await.body;
    assert_eq!([&me["spent"]["tokens"], &me["budget"]["tokens_per_day"]], [30, 30]);

    let start = json!({ "team": "team", "task": "Three." });
    for (path, body) in [
        ("/v1/runs".into(), start.clone()),
        ("/v1/responses".into(), json!({ "model": "team", "input": "Three." })),
        (format!("{second}/fork"), json!({ "at": 1 })),
        (format!("{second}/resume"), json!({})),
    ] {
        let response = ada.request(Method::POST, &path).json(&body).send().await.unwrap();
        assert_eq!(response.status(), 429, "{path}");
        let wait: u32 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!((1..=86_401).contains(&wait), "{wait}");
        assert_has(response.text().await.unwrap(), me["renews"].as_str().unwrap());
    }
    assert_eq!(model.requests().len(), 2);
    User::add(&server, &project, &["bo"]).run("Mine.").await;

    let yesterday = "UPDATE spending SET day = day - 1";
    project.alter_store(yesterday, yesterday);
    ada.run("Three.").await;
    assert_eq!(ada.get("/v1/me").await.body["spent"]["tokens"], 15);
    project.cli(&["keys", "budget", "ada", "--tokens-per-day", "15"]);
    assert_eq!(ada.post("/v1/runs", start).await.status, 429);
}

#[tokio::test]
async fn a_retry_finds_the_run_that_spent_the_budget() {
    let model = replies(2);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada", "--tokens-per-day", "15"]);
    let body = json!({ "team": "team", "task": "One.", "wait": true });
    let start = |key| {
        send(ada.request(Method::POST, "/v1/runs").json(&body).header("idempotency-key", key))
    };
    let first = start("same").await.body;
    let retry = start("same").await;
    assert_eq!(retry.status, 200);
    assert_eq!(retry.body["id"], first["id"]);
    assert_eq!(start("other").await.status, 429);
}

#[tokio::test]
async fn a_run_stops_once_the_budget_is_spent_and_can_go_on_with_a_larger_one() {
    let model = replies(90);
    let price = "price = { input = 1000, output = 2000 }";
    let project = Project::with_team(&model.team("name = 'team'\nmax_turns = 90", price));
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada", "--cost-per-day", "0.05"]);
    let run = ada.run("Count.").await;
    assert_eq!(run["status"], "external");
    assert!(run["usage"]["cost"].as_f64().unwrap() >= 0.05, "{run}");

    project.cli(&["keys", "budget", "ada"]);
    let path = run_path(&run);
    assert_eq!(ada.post(&format!("{path}/resume"), json!({})).await.status, 200);
    assert_eq!(server.events(&path).await.stop(), "turns");
}

#[tokio::test]
async fn a_fork_is_charged_only_for_its_own_turns() {
    let model = replies(4);
    let project = project_with_model(&model, "max_turns = 3");
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let source = run_path(&ada.run("Count.").await);
    let fork = ada.post(&format!("{source}/fork"), json!({ "at": 3 })).await.body;
    server.events(&run_path(&fork)).await;
    assert_eq!(ada.get("/v1/me").await.body["spent"]["tokens"], 60);
}
