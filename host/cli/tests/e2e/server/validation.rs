//! The server either uses its input or refuses it. It never ignores it.

use super::*;

#[tokio::test]
async fn every_route_refuses_a_query_parameter_that_it_does_not_know_and_no_other() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let mut schema = send(server.get("/openapi.json")).await.body;
    for (path, method) in [("/", "get"), ("/openapi.json", "get"), ("/a2a/team", "post")] {
        schema["paths"][path][method] = json!({ "parameters": [] });
    }
    for (path, methods) in schema["paths"].as_object().unwrap() {
        for (method, route) in methods.as_object().unwrap() {
            let is_refused = async |name: &str| {
                let method = method.to_uppercase().parse().unwrap();
                let request = server.request(method, &format!("{path}?{name}=1"));
                let JsonResponse { status, body } = send(request.bearer_auth(TOKEN)).await;
                status == 400 && body.to_string().contains(&format!("`{name}` is unknown"))
            };
            assert_eq!(is_refused("usr").await, !path.ends_with("/callback"), "{method} {path}");
            let parameters = route["parameters"].as_array().unwrap();
            for known in parameters.iter().filter(|parameter| parameter["in"] == "query") {
                assert!(!is_refused(known["name"].as_str().unwrap()).await, "{path}: {known}");
            }
        }
    }
}

#[tokio::test]
async fn the_list_of_runs_is_filtered_by_user() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    for (user, task) in [(json!("ada"), "One."), (json!("bo"), "Two."), (Value::Null, "Three.")] {
        let start = json!({ "team": "team", "task": task, "user": user });
        assert_eq!(send(server.post("/v1/runs", start)).await.body["user"], user);
    }
    let runs = send(server.get("/v1/runs?user=bo")).await.body["runs"].take();
    assert_eq!(json!([runs[0]["task"], runs[1]]), json!(["Two.", null]));
    assert_eq!(send(server.get("/v1/runs?user=cy")).await.body["runs"], json!([]));
    assert_eq!(send(server.get("/v1/runs?before=absent")).await.status, 404);
}

#[tokio::test]
async fn a_request_for_an_unsupported_kind_of_reply_starts_no_run() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let hello = json!({ "role": "user", "content": "Hello." });
    for (field, value) in [
        ("n", json!(2)),
        ("response_format", json!({ "type": "json_object" })),
        ("tool_choice", json!("required")),
        ("messages", json!([hello, { "role": "user", "content": null }])),
    ] {
        let mut body = json!({ "model": "team", "messages": [hello] });
        body[field] = value;
        assert_eq!(send(server.post("/v1/chat/completions", body)).await.status, 422, "{field}");
    }
    let message = json!({ "messageId": "1", "role": "ROLE_USER", "parts": [{ "text": "Hello." }] });
    let push = json!({ "taskPushNotificationConfig": { "url": server.url } });
    let params = json!({ "message": message, "configuration": push });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params });
    let error = send(server.post("/a2a/team?A2A-Version=1.0", call)).await.body;
    assert_eq!(error["error"]["code"], -32003, "{error}");
    assert_eq!(send(server.get("/v1/runs")).await.body["runs"], json!([]));
}

/// Generated clients name their types after these.
#[tokio::test]
async fn the_openapi_schemas_keep_their_names() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let document = send(server.get("/openapi.json")).await.body;
    let expected = "AgentView Completion Detail File Item ItemKind ItemPart Link Message MessagePart \
                    NewResponse Reply Resume RunList Start Summary TeamList TeamView TextSettings Upload \
                    UserMessage";
    for name in expected.split(' ') {
        assert!(document["components"]["schemas"][name].is_object(), "{name} is gone");
    }
}
