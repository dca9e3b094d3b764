//! Who is let in.

use super::*;

#[tokio::test]
async fn with_no_token_only_this_machines_own_pages_get_in() {
    let project = cautious();
    project.cli(&["serve", ".", "--listen", "0.0.0.0:0"]).assert_fails(2, "FOLKMOOT_TOKEN");
    let served = Served::start(&mut project.command(&["serve", ".", "--listen", "127.0.0.1:0"]));
    let start = || served.request(Method::POST, "/v1/runs");
    let body = json!({ "team": "team", "task": "Begin." });
    for (request, status) in [
        (start().json(&body).header("origin", "https://other.example"), 403),
        (start().json(&body).header("origin", "null"), 403),
        (
            start()
                .json(&body)
                .header("host", "other.example")
                .header("origin", "http://other.example"),
            403,
        ),
        (start().header("content-type", "text/plain").body(body.to_string()), 415),
        (start().json(&json!({ "team": "team", "task": "x".repeat(32 << 20) })), 413),
        (start().json(&json!({ "team": "absent" })), 404),
        (start().json(&body).header("origin", &served.url), 201),
    ] {
        let (found, body) = answer(request).await;
        assert!(
            found == status && body["error"]["message"].is_string() != (status == 201),
            "{found}, not {status}: {body}"
        );
    }
    assert_eq!(project.cli(&["runs", "list"]).stdout.lines().count(), 1);
}

#[tokio::test]
async fn every_route_that_tells_of_runs_needs_the_token_and_a_whole_id() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let (run, schema) =
        (served.begin().await, answer(served.request(Method::GET, "/openapi.json")).await.1);
    let routes = schema["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(move |method| (path, method))
    });
    let mut open = Vec::new();
    for (path, (method, _)) in
        routes.chain([(&"/a2a/team".to_owned(), (&"post".to_owned(), &Value::Null))])
    {
        let request = served.request(
            method.to_uppercase().parse().unwrap(),
            &path.replace("{team}", "team").replace("/v1/runs/{id}", &run),
        );
        if answer(request.bearer_auth("a-guess")).await.0 != 401 {
            open.push(path.clone());
        }
    }
    assert_eq!(open, ["/a2a/{team}/.well-known/agent-card.json", "/healthz"]);
    assert_eq!(answer(served.get(&run[..12])).await.0, 404);
}
