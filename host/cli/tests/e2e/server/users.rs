//! Keys, and that each user sees only their own runs.

use super::*;

/// Returns a request for each operation of the OpenAPI document that is about one run.
async fn requests_about(user: &User<'_>, run: &Value) -> Vec<(String, RequestBuilder)> {
    let schema = user.get("/openapi.json").await.body;
    let mut requests = Vec::new();
    for (path, methods) in schema["paths"].as_object().unwrap() {
        let Some(rest) = path.strip_prefix("/v1/runs/{id}") else {
            assert!(!path.contains("{id}") && !path.contains("{run}"), "{path} is not tested here");
            continue;
        };
        let question = run["questions"][0]["id"].as_str().unwrap();
        let rest =
            rest.replace("{question}", question).replace("/request", "/request?step=1/@ann/0");
        for (method, operation) in methods.as_object().unwrap() {
            let name = operation["operationId"].as_str().unwrap();
            let method = method.to_uppercase().parse().unwrap();
            let mut request = user.request(method, &format!("{}{rest}", run_path(run)));
            if operation["requestBody"].is_object() {
                request = request.json(&valid_body(name));
            }
            requests.push((name.into(), request));
        }
    }
    requests
}

fn valid_body(operation: &str) -> Value {
    match operation {
        "answerRun" => json!({ "kind": "approve" }),
        "forkRun" => json!({ "at": 1 }),
        "resumeRun" => json!({}),
        "sendMessage" => json!({ "content": "Hello." }),
        "shareRun" => json!({ "users": ["bo"] }),
        other => panic!("add a valid body for {other}"),
    }
}

#[tokio::test]
async fn on_every_route_anothers_run_does_not_exist() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let bo = User::add(&server, &project, &["bo"]);
    let run = ada.run("Begin.").await;
    let unowned = server.start_run().await;
    server.events(&unowned).await;

    for run in [&run, &send(server.get(&unowned)).await.body] {
        let requests = requests_about(&bo, run).await;
        assert!(requests.len() >= 11, "the document has lost its routes");
        for (name, request) in requests {
            let JsonResponse { status, body } = send(request).await;
            assert_eq!(status, 404, "{name}");
            assert_eq!(body["error"]["message"], "there is no such run", "{name}");
        }
    }
    let id = run["id"].as_str().unwrap();
    assert_eq!(bo.get(&format!("/v1/runs?before={id}")).await.status, 404);
    assert_eq!(ada.get(&run_path(&run)).await.body, run);
}

#[tokio::test]
async fn a_reader_can_only_read_and_only_while_the_run_is_shared() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let bo = User::add(&server, &project, &["bo"]);
    let run = ada.run("Begin.").await;
    let path = run_path(&run);
    let share = async |users: Value| {
        let request = ada.request(Method::PUT, &format!("{path}/readers"));
        send(request.json(&json!({ "users": users }))).await
    };
    assert_eq!(share(json!(["cy", "bo", "bo"])).await.body["users"], json!(["bo", "cy"]));
    assert_eq!(share(json!([""])).await.status, 422);

    let mut allowed = Vec::new();
    for (name, request) in requests_about(&bo, &run).await {
        if send(request).await.status != 403 {
            allowed.push(name);
        }
    }
    allowed.sort();
    assert_eq!(allowed, ["downloadFile", "followRun", "listFiles", "readRun"]);
    let seen = bo.get(&path).await.body;
    assert_eq!(
        json!([seen["task"], seen["writable"], seen["readers"]]),
        json!(["Begin.", false, []])
    );
    assert_eq!(bo.tasks("shared=true").await, ["Begin."]);
    assert_eq!(bo.tasks("").await, [""; 0]);

    share(json!([])).await;
    assert_eq!(bo.get(&path).await.status, 404);
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_reader_does_not_get_what_a_later_run_has_written() {
    let writes = |text| {
        let arguments = json!({ "path": "a.txt", "content": text }).to_string();
        let function = json!({ "name": "write_file", "arguments": arguments });
        let call = json!({ "index": 0, "id": "1", "type": "function", "function": function });
        [Reply::Message(json!({ "tool_calls": [call] })), Reply::text("Saved.")]
    };
    let model = ModelServer::new(["shared", "private"].into_iter().flat_map(writes));
    let team = model.team("name = 'team'\nmax_turns = 1", "") + "tools = ['write_file']";
    let project = Project::with_team(&team);
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let bo = User::add(&server, &project, &["bo"]);
    let start = json!({ "team": "team", "task": "Write.", "session": "s", "wait": true });
    let first = run_path(&ada.post("/v1/runs", start.clone()).await.body);
    let share = ada.request(Method::PUT, &format!("{first}/readers"));
    send(share.json(&json!({ "users": ["bo"] }))).await;
    let download = async |user: &User| {
        let response = user.request(Method::GET, &format!("{first}/files/a.txt")).send().await;
        response.unwrap().text().await.unwrap()
    };
    assert_eq!(download(&bo).await, "shared");

    ada.post("/v1/runs", start).await;
    assert_eq!(download(&ada).await, "private");
    assert_has(download(&bo).await, "no such file");
}

#[tokio::test]
async fn lists_searches_and_totals_are_the_callers_own_and_an_admins_are_everyones() {
    let model =
        ModelServer::new(["A walrus.", "A seal.", "Two walruses, one WALRUS."].map(Reply::text));
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let bo = User::add(&server, &project, &["bo"]);
    let root = User::add(&server, &project, &["root", "--admin"]);
    ada.run("One.").await;
    ada.run("Two.").await;
    bo.run("Three.").await;

    assert_eq!(ada.tasks("").await, ["Two.", "One."]);
    assert_eq!(ada.tasks("q=walrus").await, ["One."]);
    assert_eq!(root.tasks("q=walrus&status=turns").await, ["Three.", "One."]);
    assert_eq!(root.tasks("user=bo").await, ["Three."]);
    let totals = |user, runs, tokens| json!({ "user": user, "runs": runs, "input_tokens": tokens, "output_tokens": tokens / 2, "cost": null });
    assert_eq!(bo.get("/v1/usage?by=user").await.body["usage"], json!([totals("bo", 1, 10)]));
    assert_eq!(
        root.get("/v1/usage?by=user&since=1day").await.body["usage"][0],
        totals("ada", 2, 20)
    );
    for path in ["/v1/runs?user=ada", "/v1/usage?user=ada", "/v1/audit", "/metrics"] {
        assert_eq!(bo.get(path).await.status, 403, "{path}");
    }
    for (path, status) in
        [("/v1/runs?status=done", 422), ("/v1/usage?by=agent", 400), ("/v1/usage?since=soon", 422)]
    {
        assert_eq!(bo.get(path).await.status, status, "{path}");
    }
}

#[tokio::test]
async fn no_api_gives_one_user_the_run_or_the_session_of_another() {
    let model = ModelServer::new((0..6).map(|_| Reply::text("Noted.")));
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let bo = User::add(&server, &project, &["bo"]);
    let message = json!({ "messageId": "1", "contextId": "t", "role": "ROLE_USER", "parts": [{ "text": "Hi." }] });
    let a2a =
        |method, params| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    let starts = [
        ("/v1/runs", json!({ "team": "team", "task": "Hi.", "session": "s", "wait": true })),
        ("/v1/responses", json!({ "model": "team", "input": "Hi." })),
        ("/a2a/team", a2a("SendMessage", json!({ "message": message }))),
    ];
    for user in [&ada, &bo] {
        for (path, body) in &starts {
            let request = user.request(Method::POST, path).json(body).header("a2a-version", "1.0");
            send(request.header("idempotency-key", "same")).await;
        }
        assert_eq!(user.tasks("").await, ["Hi."; 3]);
    }
    assert_lacks(json!(model.requests()).to_string(), "Noted.");

    let id = ada.get("/v1/runs").await.body["runs"][0]["id"].take();
    for method in ["GetTask", "CancelTask", "SubscribeToTask"] {
        let request = bo.request(Method::POST, "/a2a/team").header("a2a-version", "1.0");
        let response = send(request.json(&a2a(method, json!({ "id": id })))).await;
        assert_eq!(response.body["error"]["code"], -32001, "{method}: {}", response.body);
    }
    let reference =
        json!({ "type": "item_reference", "id": format!("msg_{}", id.as_str().unwrap()) });
    let input = json!([reference, { "role": "user", "content": "Repeat that." }]);
    assert_eq!(
        bo.post("/v1/responses", json!({ "model": "team", "input": input })).await.status,
        404
    );
    for (path, mut body) in starts.into_iter().take(2) {
        body["user"] = "ada".into();
        assert_eq!(bo.post(path, body).await.status, 403, "{path}");
    }
}

#[tokio::test]
async fn a_key_works_from_when_it_is_added_until_it_is_revoked() {
    let project = approval_project();
    let server =
        ServeProcess::spawn(&mut project.command(&["serve", ".", "--listen", "127.0.0.1:0"]));
    let without_key = async || send(server.request(Method::GET, "/v1/me")).await.status;
    assert_eq!(without_key().await, 200);

    let ada = User::add(&server, &project, &["ada"]);
    assert_eq!(without_key().await, 401);
    assert_eq!(ada.get("/v1/me").await.body["user"], "ada");
    assert_lacks(project.stored(), &ada.key[4..]);
    project.cli(&["keys", "add", "ada"]).assert_fails(2, "has a key");
    project.cli(&["keys", "add", "ada "]).assert_fails(2, "no space at either end");
    ada.run("Begin.").await;

    project.cli(&["keys", "revoke", "ada"]);
    project.cli(&["keys", "revoke", "ada"]).assert_fails(2, "no valid key");
    assert_has(project.cli(&["keys", "list"]).stdout, "revoked");
    assert_eq!(without_key().await, 401, "revoking the last key has opened the server");
    let again = User::add(&server, &project, &["ada"]);
    assert_eq!(ada.get("/v1/me").await.status, 401);
    assert_eq!(again.tasks("").await, ["Begin."]);
}

#[tokio::test]
async fn keys_approvals_shares_and_deletions_are_in_the_audit_log() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada", "--runs-at-once", "5"]);
    let mut paths = Vec::new();
    for answer in [json!({ "kind": "approve" }), json!({ "kind": "deny", "content": "No\u{0}." })] {
        let run = ada.run("Begin.").await;
        let path = run_path(&run);
        let question = run["questions"][0]["id"].as_str().unwrap();
        ada.post(&format!("{path}/questions/{question}"), answer).await;
        server.events(&path).await;
        paths.push(path);
    }
    let readers = format!("{}/readers", paths[0]);
    send(ada.request(Method::PUT, &readers).json(&json!({ "users": ["bo"] }))).await;
    assert_eq!(send(ada.request(Method::DELETE, &paths[0])).await.status, 204);
    project.cli(&["runs", "delete", run_id(&paths[1])]);
    project.cli(&["keys", "revoke", "ada"]);

    let log: Vec<Value> = serde_json::from_str(&project.cli(&["audit", "--json"]).stdout).unwrap();
    let log = log
        .iter()
        .map(|entry| json!([entry["user"], entry["action"], entry["subject"], entry["detail"]]));
    let [first, second] = [run_id(&paths[0]), run_id(&paths[1])];
    assert_eq!(
        log.collect::<Value>(),
        json!([
            [null, "add_key", "ada", "5 runs at once"],
            ["ada", "approve", first, "get_state {}"],
            ["ada", "deny", second, "get_state {}: No\u{0}."],
            ["ada", "share_run", first, "bo"],
            ["ada", "delete_run", first, ""],
            [null, "delete_run", second, ""],
            [null, "revoke_key", "ada", ""],
        ])
    );
    let page = send(server.get("/v1/audit?before=3&limit=1")).await.body;
    assert_eq!(page["entries"][0]["action"], "approve");
}

#[tokio::test]
async fn runs_of_format_1_belong_to_the_user_that_they_named_or_else_to_admins() {
    let project = approval_project();
    std::fs::copy(repository().join("tests/fixtures/store-1/runs.db"), project.path("runs.db"))
        .unwrap();
    let name_a_user =
        "UPDATE records SET body = json_set(body, '$.user', 'ada') WHERE run = 1 AND seq = 0";
    rusqlite::Connection::open(project.path("runs.db")).unwrap().execute(name_a_user, []).unwrap();
    if project.database.is_some() {
        project.cli(&["runs", "copy", "--from", "runs.db"]);
    }
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let root = User::add(&server, &project, &["root", "--admin"]);
    let all = root.tasks("").await;
    assert_eq!(all.len(), 2);
    assert_eq!(ada.tasks("").await, all[1..]);
    assert_eq!(ada.tasks(&format!("q={}", all[1].as_str().unwrap())).await, all[1..]);
}
