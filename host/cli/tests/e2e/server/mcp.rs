//! Teams as the tools of an MCP server, at `/mcp`.

use super::*;

/// Adds a team in a folder of its own, whose agent `ann` is scripted to say these texts.
pub(super) fn add_team(project: &Project, name: &str, team: &str, texts: &[&str]) {
    let replies = texts.iter().map(|text| json!({ "agent": "ann", "text": text }));
    add_scripted_team(project, name, team, replies.collect());
}

/// Adds a team whose tool makes each of these elicitations. Its answer is the last reply.
pub(super) fn add_form_team(project: &Project, name: &str, elicitations: &[Value]) {
    let server = repository().join("tests/mcp/form_server.py");
    let team = format!(
        "task = 'Ask.'\nmax_turns = {}\nmcp.forms = {{ command = 'python3', args = [{server:?}] }}\n\
         agents = [{{ name = 'ann', tools = ['forms/ask'], after_tools = 'result' }}]",
        elicitations.len()
    );
    let ask =
        |arguments| json!({ "agent": "ann", "calls": [{ "name": "ask", "arguments": arguments }] });
    add_scripted_team(project, name, &team, elicitations.iter().map(ask).collect());
}

pub(super) fn form(fields: Value) -> Value {
    json!({ "message": "Fill it in.", "requestedSchema": { "type": "object", "properties": fields } })
}

fn add_scripted_team(project: &Project, name: &str, team: &str, replies: Value) {
    let model = "models.default = { provider = 'scripted', script = 'script.toml' }";
    project.write(&format!("{name}/team.toml"), format!("{model}\n{team}"));
    let script = toml::to_string(&json!({ "replies": replies })).unwrap();
    project.write(&format!("{name}/script.toml"), script);
}

/// Returns `team`, which waits for approval, and the teams that are added here.
fn teams() -> Project {
    let project = approval_project();
    let judge = "max_turns = 1\nagents = [{ name = 'ann', output_schema = { type = 'object' } }]";
    add_team(&project, "judge", judge, &[r#"{"score": 4}"#]);
    let asking = "max_turns = 3\nagents = [{ name = 'ann' }, { name = 'me', kind = 'human' }]";
    add_team(&project, "asking", asking, &["Where to?", "Done."]);
    let greeting = "name = 'Grüße'\nusers = ['ada']\nvariables = { city = {} }\nmax_turns = 1\n\
                    agents = [{ name = 'ann', instructions = 'You are in {city}.' }]";
    add_team(&project, "greeting", greeting, &["Hello."]);
    let one_turn = "max_turns = 1\nagents = [{ name = 'ann' }]";
    add_team(&project, "broken", one_turn, &[]);
    add_team(&project, "endless", one_turn, &[]);
    project.write("endless/script.toml", SLOW_SCRIPT.replace("400ms", "1h"));
    project
}

/// A session of version 2025-11-25, whose client cannot elicit.
pub(super) struct Session<'a> {
    user: &'a User<'a>,
    id: String,
}

impl<'a> Session<'a> {
    pub(super) async fn open(user: &'a User<'a>) -> Self {
        let hello = json!({
            "protocolVersion": "2025-11-25", "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        });
        let response = message(user, "initialize", hello).send().await.unwrap();
        Self { user, id: response.headers()["mcp-session-id"].to_str().unwrap().into() }
    }

    async fn request(&self, method: &str, params: Value) -> Value {
        let request = message(self.user, method, params).header("mcp-session-id", &self.id);
        let stream = request.send().await.unwrap().text().await.unwrap();
        let data = stream.lines().filter_map(|line| line.strip_prefix("data: ")).next_back();
        data.unwrap_or_else(|| panic!("no reply in {stream:?}")).parse().unwrap()
    }

    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Value {
        let params = json!({ "name": tool, "arguments": arguments });
        self.request("tools/call", params).await["result"].take()
    }

    /// Returns the text of a call that must fail.
    async fn refusal(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments).await;
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().into()
    }
}

fn message(user: &User<'_>, method: &str, params: Value) -> RequestBuilder {
    let request = user.request(Method::POST, "/mcp");
    let request = request.header("accept", "application/json, text/event-stream");
    request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
}

#[tokio::test]
async fn a_user_has_only_their_own_teams_sessions_and_runs() {
    let project = teams();
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let bo = User::add(&server, &project, &["bo"]);
    let adas = Session::open(&ada).await;
    let bos = Session::open(&bo).await;

    let tools = adas.request("tools/list", json!({})).await["result"]["tools"].take();
    let greeting = tools.as_array().unwrap().iter().find(|tool| tool["title"] == "Grüße").unwrap();
    let name = greeting["name"].as_str().unwrap();
    assert!(name.starts_with("Gr__e-"), "{name}");
    assert_eq!(greeting["inputSchema"]["properties"]["variables"]["required"], json!(["city"]));
    assert_lacks(bos.request("tools/list", json!({})).await.to_string(), name);
    assert_eq!(bos.request("tools/call", json!({ "name": name })).await["error"]["code"], -32602);

    let arguments = json!({ "task": "Greet.", "session": "s", "variables": { "city": "Oslo" } });
    assert_eq!(adas.call(name, arguments).await["content"][0]["text"], "Hello.");
    assert_eq!(ada.tasks("session=s").await, ["Greet."]);

    let run = adas.call("asking", json!({ "task": "Ask." })).await["_meta"]["folkmoot/run"].take();
    assert_has(bos.refusal("asking", json!({ "run": run, "answer": "Rome" })).await, "no such run");
    assert_has(adas.refusal("judge", json!({ "run": run })).await, "no such run");
    let in_adas_session = message(&bo, "tools/list", json!({})).header("mcp-session-id", &adas.id);
    assert_eq!(in_adas_session.send().await.unwrap().status(), 404);
    let from_other_site = message(&ada, "ping", json!({})).header("origin", "https://example.com");
    assert_eq!(from_other_site.send().await.unwrap().status(), 403);
    let end = ada.request(Method::DELETE, "/mcp").header("mcp-session-id", &adas.id);
    assert_eq!(end.send().await.unwrap().status(), 204);
}

#[tokio::test]
async fn a_model_may_answer_a_question_but_only_a_person_approves() {
    let project = teams();
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let session = Session::open(&ada).await;

    let waiting = session.call("asking", json!({ "task": "Ask." })).await;
    assert_has(waiting["content"][0]["text"].as_str().unwrap(), "ann: Where to?");
    let answer = json!({ "run": waiting["_meta"]["folkmoot/run"], "answer": "Oslo", "task": "" });
    assert_eq!(session.call("asking", answer.clone()).await["content"][0]["text"], "Done.");
    assert_has(session.refusal("asking", answer).await, "waits for no answer");

    let meta = session.call("team", json!({ "task": "Book." })).await["_meta"].take();
    let run = meta["folkmoot/run"].as_str().unwrap();
    let refusal = session.refusal("team", json!({ "run": run, "answer": "approve" })).await;
    assert_has(refusal, &format!("Only a person can answer this, at {}/#run/{run}", server.url));
    let question = meta["folkmoot/questions"][0]["id"].as_str().unwrap();
    let path = format!("/v1/runs/{run}/questions/{question}");
    assert_eq!(ada.post(&path, json!({ "kind": "approve" })).await.status, 200);
    assert_eq!(session.call("team", json!({ "run": run })).await["content"][0]["text"], "Booked.");
}

#[tokio::test]
async fn bad_arguments_and_a_spent_budget_start_no_run() {
    let project = teams();
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada", "--tokens-per-day", "1"]);
    let session = Session::open(&ada).await;
    for (arguments, reason) in [
        (json!({}), "there is no `task`"),
        (json!({ "tusk": "Judge." }), "unknown field `tusk`"),
        (json!({ "task": 1 }), "task: invalid type"),
        (json!({ "answer": "Oslo" }), "needs its `run`"),
        (json!({ "task": "Judge.", "variables": { "city": "Oslo" } }), "no variable `city`"),
    ] {
        assert_has(session.refusal("judge", arguments).await, reason);
    }
    session.call("judge", json!({ "task": "First." })).await;
    assert_has(session.refusal("judge", json!({ "task": "Second." })).await, "budget");
    assert_eq!(ada.tasks("").await, ["First."]);
}

#[test]
#[ignore = "needs Python's mcp"]
fn the_official_client_calls_answers_cancels_and_hears_of_changes() {
    let project = teams();
    let link = json!({
        "mode": "url", "message": "Pay.", "url": "https://example.com/pay", "elicitationId": "1",
    });
    add_form_team(&project, "forms", &[link, form(json!({ "cups": { "type": "integer" } }))]);
    let server = ServeProcess::new(&project, &[]);
    let mut python = Command::new("python3");
    python.arg(repository().join("tests/clients/with_mcp.py")).args([&server.url, TOKEN]);
    assert_succeeds(python.arg(project.path("")).env("NO_PROXY", "127.0.0.1"));
}
