//! Input is either used or refused.

use super::*;

#[tokio::test]
async fn every_route_refuses_a_query_parameter_that_it_does_not_know_and_no_other() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let mut schema = answer(served.get("/openapi.json")).await.1;
    for (path, method) in [("/", "get"), ("/openapi.json", "get"), ("/a2a/team", "post")] {
        schema["paths"][path][method] = json!({ "parameters": [] });
    }
    for (path, methods) in schema["paths"].as_object().unwrap() {
        for (method, route) in methods.as_object().unwrap() {
            let is_refused = async |name: &str| {
                let method = method.to_uppercase().parse().unwrap();
                let request = served.request(method, &format!("{path}?{name}=1"));
                let (status, body) = answer(request.bearer_auth(TOKEN)).await;
                status == 400 && body.to_string().contains(&format!("`{name}` is unknown"))
            };
            assert!(is_refused("usr").await, "{method} {path}");
            let parameters = route["parameters"].as_array().unwrap();
            for known in parameters.iter().filter(|parameter| parameter["in"] == "query") {
                assert!(!is_refused(known["name"].as_str().unwrap()).await, "{path}: {known}");
            }
        }
    }
}

#[tokio::test]
async fn the_list_of_runs_is_filtered_by_user() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    for (user, task) in [(json!("ada"), "One."), (json!("bo"), "Two."), (Value::Null, "Three.")] {
        let start = json!({ "team": "team", "task": task, "user": user });
        assert_eq!(answer(served.post("/v1/runs", start)).await.1["user"], user);
    }
    let runs = answer(served.get("/v1/runs?user=bo")).await.1["runs"].take();
    assert_eq!(json!([runs[0]["task"], runs[1]]), json!(["Two.", null]));
    assert_eq!(answer(served.get("/v1/runs?user=cy")).await.1["runs"], json!([]));
    assert_eq!(answer(served.get("/v1/runs?before=absent")).await.0, 404);
}

#[tokio::test]
async fn a_request_for_a_reply_that_no_team_gives_starts_no_run() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let hello = json!({ "role": "user", "content": "Hello." });
    for (field, value) in [
        ("n", json!(2)),
        ("response_format", json!({ "type": "json_object" })),
        ("tool_choice", json!("required")),
        ("messages", json!([hello, { "role": "user", "content": null }])),
    ] {
        let mut body = json!({ "model": "team", "messages": [hello] });
        body[field] = value;
        assert_eq!(answer(served.post("/v1/chat/completions", body)).await.0, 422, "{field}");
    }
    let message = json!({ "messageId": "1", "role": "ROLE_USER", "parts": [{ "text": "Hello." }] });
    let push = json!({ "taskPushNotificationConfig": { "url": served.url } });
    let params = json!({ "message": message, "configuration": push });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params });
    let refusal = answer(served.post("/a2a/team?A2A-Version=1.0", call)).await.1;
    assert_eq!(refusal["error"]["code"], -32003, "{refusal}");
    assert_eq!(answer(served.get("/v1/runs")).await.1["runs"], json!([]));
}
