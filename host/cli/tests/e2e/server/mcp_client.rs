//! Served teams that use MCP servers: sign-ins, questions and changing tools.

use super::*;
use crate::mcp::sdk_server::{SdkServer, consent, log_in, redirect_of};

const BOOK: &str = "name = 'book', arguments = { name = '<b>Ada</b>' }";

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn a_person_signs_in_by_a_link_that_nobody_else_can_finish() {
    let inn = SdkServer::start("oauth");
    let project = inn.project("oauth = {}", &["name = 'whoami'"]);
    project.write("other.toml", "name = 'other'\nagents = [{ name = 'me', kind = 'human' }]");
    let server = ServeProcess::new(&project, &[]);
    assert_eq!(send(server.start_request()).await.status, 404);
    log_in(&project, &[], "operator").await;
    server.wait_for("/v1/teams", r#""name":"team""#).await;

    let ada = User::add(&server, &project, &["ada"]);
    let bob = User::add(&server, &project, &["bob"]);
    let waiting = ada.run("Begin.").await;
    let question = &waiting["questions"][0];
    let id = question["url"].as_str().unwrap().strip_prefix("#connect/").unwrap();
    let sign_in = format!("/v1/mcp-servers/{id}/sign-in");
    let begun = ada.post(&sign_in, json!({})).await;
    let page = redirect_of(&consent(begun.body["url"].as_str().unwrap(), "ada").await).await;
    let finish = json!({ "query": page.split_once("/#connected/").unwrap().1 });
    bob.post(&sign_in, json!({})).await;
    for (user, status) in [(&bob, 409), (&ada, 200), (&ada, 409)] {
        assert_eq!(send(user.request(Method::PUT, &sign_in).json(&finish)).await.status, status);
    }

    let run = run_path(&waiting);
    let answer = format!("{run}/questions/{}", question["id"].as_str().unwrap());
    ada.post(&answer, json!({ "kind": "approve" })).await;
    assert_eq!(server.events(&run).await.results(), ["ada with [redacted]"]);
    assert_eq!(bob.run("Begin.").await["questions"][0]["kind"], "sign_in");
    assert_eq!(send(ada.request(Method::DELETE, &sign_in)).await.status, 204);
    assert_eq!(ada.run("Begin.").await["status"], "waiting");
}

#[tokio::test]
#[ignore = "needs Chromium, and python3 with the packages mcp and playwright"]
async fn in_a_browser_a_person_signs_in_and_fills_in_a_form() {
    let inn = SdkServer::start("oauth");
    let project = inn.project("oauth = {}", &[BOOK]);
    log_in(&project, &[], "operator").await;
    let server = ServeProcess::new(&project, &[]);
    let ada = User::add(&server, &project, &["ada"]);
    let mut python = Command::new("python3");
    python.arg(repository().join("tests/mcp/with_chromium.py")).args([&server.url, &ada.key]);
    assert_succeeds(python.env("NO_PROXY", "127.0.0.1"));
    let run = run_path(&ada.get("/v1/runs").await.body["runs"][0]);
    assert_eq!(server.events(&run).await.results(), ["<b>Ada</b>: 3 in the garden"]);
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn an_older_servers_question_is_answered_while_its_call_is_open() {
    let inn = SdkServer::start("old-http");
    let project = inn.project("", &[BOOK]);
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    let question = OpenStream::new(&server, &run).await.next("question").await;
    let path = format!("{run}/questions/{}", question["id"].as_str().unwrap());
    let answer = |values| server.post(&path, json!({ "kind": "text", "content": values }));
    assert_eq!(send(answer(r#"{"seats": 0}"#)).await.status, 409);
    send(answer(r#"{"seats": 2}"#)).await;
    let captured = server.events(&run).await;
    assert_eq!(captured.results(), ["<b>Ada</b>: 2 in the bar"]);
    assert_eq!(captured.all("tool_call").len(), 1);
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn a_new_run_has_the_tools_that_a_server_has_added() {
    for mode in ["http", "sse"] {
        let inn = SdkServer::start(mode);
        let project = inn.project("", &["name = 'bonus'", "name = 'unlock'"]);
        let server = ServeProcess::new(&project, &[]);
        let first = server.events(&server.start_run().await).await;
        assert_has(first.results()[0], "There is no tool `bonus`");
        server.wait_for("/v1/teams", "bonus").await;
        let second = server.events(&server.start_run().await).await;
        assert_eq!(second.results()[0], "found");
        for run in [first, second] {
            assert_eq!(project.events(&["replay", run.run()]).results(), run.results());
        }
    }
}
