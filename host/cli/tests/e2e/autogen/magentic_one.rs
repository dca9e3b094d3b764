//! `HttpTool`, `FileSurfer` and `MultimodalWebSurfer`, with the keys that AutoGen 0.7.5 exports.

use std::fs;

use axum::http::{HeaderMap, Method, Uri};
use serde_json::{Value, json};

use super::export;
use crate::support::*;

const TOKEN: &str = "tok-4f9a1c7e22b84d05";

fn calling(name: &str, arguments: &Value) -> Reply {
    let function = json!({ "name": name, "arguments": arguments.to_string() });
    Reply::Message(json!({ "tool_calls": [{ "function": function }] }))
}

fn echo_server() -> HttpServer {
    let echo = async |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let has_token = headers.get("x-api-key").is_some_and(|key| key == TOKEN);
        json!([method.as_str(), uri.to_string(), has_token, body]).to_string()
    };
    HttpServer::new(axum::Router::new().fallback(echo))
}

fn http_tool(address: &str, method: &str, return_type: &str) -> Value {
    let (host, port) = address.split_once(':').expect("a port");
    let properties = json!({
        "id": { "type": "string" },
        "count": { "type": "integer", "default": 2 },
    });
    let config = json!({
        "name": "order", "description": "Orders.", "scheme": "http", "host": host,
        "port": port.parse::<u16>().expect("a port"), "path": "/items/{id}", "method": method,
        "headers": { "X-Api-Key": TOKEN }, "return_type": return_type, "timeout": 30.0,
        "json_schema": { "type": "object", "properties": properties, "required": ["id"] },
    });
    json!({ "provider": "autogen_ext.tools.http.HttpTool", "config": config })
}

/// A team of one agent of this class, inside another team.
fn surfer_team(server: &ModelServer, provider: &str, mut config: Value) -> Value {
    let mut inner = export(server, json!([]));
    let ann = &mut inner["config"]["participants"][0];
    config["model_client"] = ann["config"]["model_client"].take();
    *ann = json!({ "provider": provider, "config": config });
    let mut outer = export(server, json!([]));
    outer["config"]["participants"] = json!([inner]);
    outer
}

#[test]
#[ignore = "downloads Python"]
fn an_http_tool_needs_a_grant_and_sends_what_autogen_would() -> anyhow::Result<()> {
    let site = echo_server();
    let host = &site.address;
    let server = ModelServer::new([(); 3].map(|()| calling("order", &json!({ "id": "a/b c" }))));
    let project = Project::new();
    let write = |method, return_type| {
        let team = export(&server, json!([http_tool(host, method, return_type)]));
        project.write("shop.json", team.to_string());
    };
    write("GET", "json");
    assert_has(project.cli(&["check", "shop.json"]).stderr, &format!(r#"http = ["{host}"]"#));
    assert_eq!(
        project.events(&["run", "shop.json", "Go."]).all("tool_result")[0]["is_error"],
        true
    );

    let grant = format!("\n[plugins.order]\nhttp = ['{host}']\n");
    project.write("shop.grants.toml", &grant);
    let run = project.events(&["run", "shop.json", "Go."]);
    assert_eq!(run.results(), ["['GET', '/items/a%2Fb%20c?count=2', True, '']"]);
    assert!(!project.stored().contains(TOKEN));

    write("POST", "text");
    assert_eq!(project.cli(&["import", "shop.json", "--out", "new"]).code, Some(0));
    let team = fs::read_to_string(project.path("new/team.toml"))?;
    assert!(!team.contains(TOKEN));
    project.write("new/team.toml", team + &grant);
    let run = project.events(&["run", "new", "Go."]);
    assert_eq!(run.results(), [r#"["POST","/items/a%2Fb%20c",true,"{\"count\":2}"]"#]);
    Ok(())
}

#[test]
fn a_web_surfer_reads_only_granted_pages() {
    let site = HttpServer::new(axum::Router::new().fallback(async || "Open on Sundays."));
    let url = json!({ "url": format!("http://{}/", site.address) });
    let turn = || [calling("fetch_page", &url), Reply::text("Done.")];
    let server = ModelServer::new(turn().into_iter().chain(turn()));
    let config = json!({
        "name": "web", "description": "A helpful assistant with access to a web browser.",
        "headless": true, "start_page": "https://www.bing.com/", "animate_actions": false,
        "to_save_screenshots": false, "use_ocr": false, "to_resize_viewport": true,
    });
    let team = surfer_team(&server, "autogen_ext.agents.web_surfer.MultimodalWebSurfer", config);
    let project = Project::new();
    project.write("web.json", team.to_string());
    let warnings = project.cli(&["check", "web.json"]).stderr;
    assert!(warnings.contains("under [web]") && !warnings.contains("unknown"), "{warnings}");
    assert_has(project.events(&["run", "web.json", "Go."]).results()[0], "Cannot read the page");

    project.write("web.grants.toml", format!("[web]\nhttp = ['{}']", site.address));
    assert_has(project.events(&["run", "web.json", "Go."]).results()[0], "Open on Sundays.");
}

#[test]
#[ignore = "downloads Python"]
fn a_file_surfer_reads_the_workspace_and_nothing_outside_it() -> anyhow::Result<()> {
    let server = ModelServer::new([
        calling("search_files", &json!({})),
        calling("read_file", &json!({ "path": "notes.txt" })),
        calling("read_document", &json!({ "path": "report.pdf" })),
        calling("read_document", &json!({ "path": "../outside.html" })),
        Reply::text("Tea."),
    ]);
    let config = json!({ "name": "files", "description": "An agent that can handle local files." });
    let team = surfer_team(&server, "autogen_ext.agents.file_surfer.FileSurfer", config);
    let project = Project::new();
    project.write("files.json", team.to_string());
    project.write("work/notes.txt", "Buy tea.");
    project.write(
        "work/report.pdf",
        fs::read(repository().join("examples/sales-report/data/report.pdf"))?,
    );
    project.write("outside.html", "<p>Private.</p>");
    assert_eq!(project.cli(&["import", "files.json", "--out", "new"]).code, Some(0));
    let run = project.events(&["run", "new", "Go.", "--workspace", "work"]);
    assert_eq!(run.results()[..2], ["notes.txt\nreport.pdf", "Buy tea."]);
    assert!(
        run.results()[2].starts_with("[page 1]") && run.results()[2].contains("4,750"),
        "{run:?}"
    );
    assert_has(run.results()[3], "is outside the folder");
    assert_eq!(project.events(&["replay", run.run()]).results(), run.results());
    Ok(())
}
