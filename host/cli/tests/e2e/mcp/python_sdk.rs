//! Tests against the official Python SDK, in both directions.

use std::{
    io::{BufRead as _, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use folkmoot_host::McpServer;

use super::run_calls;
use crate::support::{Project, assert_has, build_folder, probe, repository};

fn script(name: &str) -> PathBuf {
    repository().join("tests/mcp").join(name)
}

async fn use_tools_of(server: McpServer) {
    let server = server.connect("sdk").await.unwrap();
    assert!(server.warnings().is_empty(), "{:?}", server.warnings());
    let captured = run_calls(&server, &["invert", "version", "invert", "orders", "cities"]).await;
    assert_has(captured.results()[0], "zero has no inverse");
    assert_eq!(
        captured.results()[1..4],
        ["2026-07-28", "0.5", "Found 2 orders.\n{\"orders\":[17,18]}"]
    );
    assert_eq!(captured.results()[4].matches("Oslo").count(), 1, "{:?}", captured.results());
    assert_has(captured.requests[0].to_string(), "Never invert zero.");
    assert_has(captured.requests[0].to_string(), "Divides one by a number.");
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn the_sdks_server_works_on_stdio() {
    use_tools_of(McpServer::command("python3").args(script("sdk_server.py").to_str())).await;
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn the_sdks_server_may_take_longer_to_start_than_the_first_handshake_waits() {
    let folder = Project::new();
    let slowly = ["-c", "echo started >>starts; sleep 12; exec python3 \"$0\""];
    let server = McpServer::command("/bin/sh").args(slowly).args(script("sdk_server.py").to_str());
    use_tools_of(server.folder(folder.path(""))).await;
    assert_eq!(std::fs::read_to_string(folder.path("starts")).unwrap(), "started\n");
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn the_sdks_server_works_on_http() {
    struct Running(Child);
    impl Drop for Running {
        fn drop(&mut self) {
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }
    let mut command = Command::new("python3");
    command.arg(script("sdk_server.py")).arg("http").stdout(Stdio::piped());
    let mut server = Running(command.spawn().unwrap());
    let port = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    use_tools_of(McpServer::url(format!("http://127.0.0.1:{port}/mcp"))).await;
}

#[test]
#[ignore = "needs python3 with the mcp package"]
fn the_sdks_client_works_with_the_old_and_the_new_handshake() {
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let project = Project::new();
        project.install(probe());
        // This compiles the plugin in advance, since the client does not wait long for the new
        // handshake.
        assert_eq!(project.cli(&["tools", "list"]).code, Some(0));
        let output = Project::output(
            Command::new("python3")
                .arg(script("sdk_client.py"))
                .args([env!("CARGO_BIN_EXE_folkmoot"), mode])
                .current_dir(project.path(""))
                .env("FOLKMOOT_STORE", project.path("runs.db"))
                .env("FOLKMOOT_CACHE", build_folder().join("cache")),
        );
        assert_eq!(output.stdout, format!("{version}\nTrue\n5\nTrue\n[]\n"), "{}", output.stderr);
        assert_eq!(output.code, Some(0), "{}", output.stderr);
    }
}
