//! The client, on HTTP+SSE.

use axum::{Router, routing::get};
use folkmoot_host::{McpServer, mcp::Transport};
use serde_json::json;

use super::{mock::Mock, run_calls, sdk_server::SdkServer};
use crate::support::{HttpServer, Project, assert_has};

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn the_transport_is_named_or_is_tried_when_a_post_is_refused() {
    let sdk = SdkServer::start("sse");
    let server = McpServer::url(&sdk.url);
    for server in [server.clone(), server.clone().transport(Transport::Sse)] {
        let server = server.connect("inn").await.unwrap();
        assert_eq!(run_calls(&server, &["whoami"]).await.results(), ["nobody"]);
    }
    let error = server.transport(Transport::StreamableHttp).connect("inn").await.unwrap_err();
    assert_has(error.message(), "HTTP 405");
}

#[tokio::test]
async fn an_endpoint_of_another_origin_gets_nothing() {
    let other = Mock::with_tool("a", "");
    let event = format!("event: endpoint\ndata: {}\n\n", other.url());
    let stream = get(move || async move { ([("content-type", "text/event-stream")], event) });
    let site = HttpServer::new(Router::new().route("/sse", stream));
    let server = McpServer::url(format!("http://{}/sse", site.address)).transport(Transport::Sse);
    assert_has(server.connect("a").await.unwrap_err().message(), "its own origin");
    assert_eq!(other.state.lock().unwrap().handshakes, 0);
}

#[test]
#[ignore = "needs python3 with the mcp package"]
fn autogens_sse_server_is_imported() {
    let sdk = SdkServer::start("sse");
    let parameters = json!({ "type": "SseServerParams", "url": sdk.url, "sse_read_timeout": 300 });
    let workbench =
        json!({ "provider": "McpWorkbench", "config": { "server_params": parameters } });
    let model =
        json!({ "provider": "OpenAIChatCompletionClient", "config": { "model": "gpt-4o" } });
    let config = json!({ "name": "ann", "model_client": model, "workbench": workbench });
    let project = Project::new();
    project
        .write("ann.json", json!({ "provider": "AssistantAgent", "config": config }).to_string());
    let imported = project.cli(&["import", "ann.json", "--out", "out"]);
    assert_eq!(imported.code, Some(0), "{imported:?}");
    assert_has(
        std::fs::read_to_string(project.path("out/team.toml")).unwrap(),
        r#"transport = "sse""#,
    );
    assert_eq!(project.cli(&["tools", "call", "whoami", "--team", "out"]).stdout, "nobody\n");
}
