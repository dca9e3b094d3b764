//! One busy person does not starve the rest.

use futures_util::future::join_all;

use super::*;

async fn start_as(user: &User<'_>) -> JsonResponse {
    user.post("/v1/runs", json!({ "team": "team", "task": "Begin." })).await
}

fn silent_model() -> ModelServer {
    ModelServer::new((0..10).map(|_| Reply::Silence))
}

#[tokio::test]
async fn a_newcomer_joins_a_queue_that_another_has_filled_and_gets_the_next_slot() {
    let model = silent_model();
    let project = project_with_model(&model, "");
    let server = ServeProcess::new(&project, &["--max-runs", "1", "--max-queued", "2"]);
    let [ada, bo] = ["ada", "bo"].map(|name| User::add(&server, &project, &[name]));
    let mut adas = Vec::new();
    for _ in 0..3 {
        adas.push(run_path(&start_as(&ada).await.body));
    }
    assert_eq!(start_as(&ada).await.status, 429);
    let bos = run_path(&start_as(&bo).await.body);
    assert_eq!(start_as(&bo).await.status, 429);

    for (ended, next) in [(&adas[0], &bos), (&bos, &adas[1])] {
        send(server.post(&format!("{ended}/cancel"), json!({}))).await;
        server.wait_for(next, r#""status":"running""#).await;
        assert_eq!(server.status(&adas[2]).await, "queued");
    }
}

#[tokio::test]
async fn runs_at_once_hold_for_a_burst_of_starts_and_across_servers() {
    let model = silent_model();
    let project = project_with_model(&model, "");
    let first = ServeProcess::new(&project, &[]);
    let second = ServeProcess::new(&project, &[]);
    let here = User::add(&first, &project, &["ada", "--runs-at-once", "2"]);
    let there = User { server: &second, key: here.key.clone() };
    let mut started = join_all((0..8).map(|_| start_as(&here))).await;
    started.retain(|response| response.status != 429);
    assert_eq!(started.len(), 2);
    assert_eq!(start_as(&there).await.status, 429);
    send(first.post(&format!("{}/cancel", run_path(&started[0].body)), json!({}))).await;
    assert_eq!(start_as(&there).await.status, 201);
}
