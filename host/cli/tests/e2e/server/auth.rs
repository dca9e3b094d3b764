//! The bearer token, and the checks of `Origin` and `Host`.

use super::*;

#[tokio::test]
async fn without_a_token_only_same_origin_requests_on_loopback_are_accepted() {
    let project = approval_project();
    project.cli(&["serve", ".", "--listen", "0.0.0.0:0"]).assert_fails(2, "FOLKMOOT_TOKEN");
    let server =
        ServeProcess::spawn(&mut project.command(&["serve", ".", "--listen", "127.0.0.1:0"]));
    let start = || server.request(Method::POST, "/v1/runs");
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
        (start().json(&json!({ "team": "team", "task": "x".repeat(44 << 20) })), 413),
        (start().json(&json!({ "team": "absent" })), 404),
        (start().json(&body).header("origin", &server.url), 201),
    ] {
        let JsonResponse { status: found, body } = send(request).await;
        assert!(
            found == status && body["error"]["message"].is_string() != (status == 201),
            "{found}, not {status}: {body}"
        );
    }
    assert_eq!(project.cli(&["runs", "list"]).stdout.lines().count(), 1);
}

#[tokio::test]
async fn every_private_route_needs_the_token_and_a_run_needs_its_whole_id() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    let mut schema = send(server.request(Method::GET, "/openapi.json")).await.body;
    // A2A's JSON-RPC route is not in the schema.
    schema["paths"]["/a2a/team"]["post"] = json!({});
    let mut open = Vec::new();
    for (path, methods) in schema["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let request = server.request(
                method.to_uppercase().parse().unwrap(),
                &path.replace("{team}", "team").replace("/v1/runs/{id}", &run),
            );
            if send(request.bearer_auth("a-guess")).await.status != 401 {
                open.push(path.clone());
            }
        }
    }
    let sign_in = ["/auth/methods", "/auth/login", "/auth/callback", "/auth/logout"];
    let others = [
        "/auth/mcp/callback",
        "/.well-known/oauth-protected-resource/mcp",
        "/a2a/{team}/.well-known/agent-card.json",
        "/healthz",
    ];
    assert_eq!(open, [&sign_in[..], &others].concat());
    assert_eq!(send(server.get(&run[..12])).await.status, 404);
}
