//! AG-UI, with its official client and without.

use super::{clients::run_node_client, *};

fn input(thread: &str) -> Value {
    let messages = json!([{ "id": "1", "role": "user", "content": "Begin." }]);
    json!({ "threadId": thread, "runId": "r", "messages": messages })
}

fn add_team(project: &Project, name: &str, team: &str, script: &str) {
    let model = "models.default = { provider = 'scripted', script = 'script.toml' }";
    project.write(&format!("{name}/team.toml"), format!("max_turns = 1\n{model}\n{team}"));
    project.write(&format!("{name}/script.toml"), script);
}

#[test]
#[ignore = "needs Node and the packages of .ci/package.json"]
fn the_official_client_gets_text_calls_state_errors_and_interrupts() {
    let project = approval_project();
    add_team(
        &project,
        "shop",
        "variables.name = {}\nstate.stock = 3\n\
         agents = [{ name = 'ann', instructions = 'Serve {name}.', tools = ['set_state'] }]",
        "pace = '100ms'\nreplies = [\
         { agent = 'ann', text = 'One moment.', calls = [{ name = 'set_state', arguments = { key = 'cart', value = 'tea' } }] },\
         { agent = 'ann', text = 'The tea is in your cart.' }]",
    );
    add_team(
        &project,
        "picky",
        "agents = [{ name = 'ann', output_schema = { type = 'array' } }]",
        "pace = '200ms'\nreplies = [{ agent = 'ann', text = 'This is no list.' }, { agent = 'ann', text = '[1]' }]",
    );
    add_team(
        &project,
        "panel",
        "pattern = 'parallel'\nagents = [{ name = 'ann', kind = 'human' }, { name = 'bob', kind = 'human' }]",
        "",
    );
    add_team(&project, "broken", "agents = [{ name = 'ann' }]", "");
    run_node_client(&ServeProcess::new(&project, &[]), "with_ag_ui.js");
}

#[tokio::test]
async fn a_thread_belongs_to_its_caller() {
    let project = approval_project();
    let key = |name| project.cli(&["keys", "add", name]).stdout.trim().to_owned();
    let keys = [key("ada"), key("bo")];
    let server = ServeProcess::new(&project, &[]);
    let post = |key: &str, body: &Value| {
        server.request(Method::POST, "/ag-ui/team").bearer_auth(key).json(body)
    };
    let text = post(&keys[0], &input("t")).send().await.unwrap().text().await.unwrap();
    let last = text.lines().rev().find_map(|line| line.strip_prefix("data: "));
    let last: Value = last.unwrap().parse().unwrap();

    let mut resume = input("t");
    let id = &last["outcome"]["interrupts"][0]["id"];
    resume["resume"] = json!([{ "interruptId": id, "status": "resolved", "payload": "yes" }]);
    assert_eq!(send(post(&keys[1], &resume)).await.status, 404);
    assert_eq!(send(post(TOKEN, &resume)).await.status, 404);
    assert_eq!(send(post(&keys[0], &resume)).await.status, 422);
    resume["resume"][0]["payload"] = json!({ "approved": true });
    assert_has(post(&keys[0], &resume).send().await.unwrap().text().await.unwrap(), "Booked.");
    assert_eq!(send(post(&keys[0], &resume)).await.status, 409);
}

#[tokio::test]
async fn a_client_that_disconnects_cancels_its_run() {
    let model = ModelServer::new([Reply::Silence]);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    drop(server.post("/ag-ui/team", input("t")).send().await.unwrap());
    server.wait_for("/v1/runs", "cancelled").await;
}
