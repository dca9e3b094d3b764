//! The server that `folkmoot mcp` runs.

use std::{
    fs,
    io::{BufRead as _, BufReader, Write as _},
    process::{Child, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Project, assert_has, probe, repository, wait_until};

struct Client {
    server: Child,
    lines: mpsc::Receiver<String>,
}

impl Client {
    fn new(project: &Project, arguments: &[&str]) -> Self {
        let mut command = project.command(arguments);
        let stderr = fs::File::create(project.path("stderr")).unwrap();
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        let mut client = Self { server, lines };
        let hello = json!({
            "protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        });
        assert_eq!(client.request("initialize", hello)["result"]["protocolVersion"], "2025-06-18");
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Returns the next message. Every line of stdout must be JSON.
    fn next(&self) -> Value {
        self.lines.recv_timeout(Duration::from_secs(300)).unwrap().parse().unwrap()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 1, "method": method, "params": params }));
        self.next()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    fn tools_after_a_change(&mut self) -> String {
        assert_eq!(self.next()["method"], "notifications/tools/list_changed");
        self.request("tools/list", json!({}))["result"]["tools"].to_string()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

#[test]
fn calls_are_answered_on_stdout_and_all_else_goes_to_stderr() {
    let project = Project::new();
    project.install(probe());
    project.write("plugins/broken.wasm", "not a component");
    let mut client = Client::new(&project, &["mcp", "--plugins", "plugins"]);
    writeln!(client.server.stdin.as_mut().unwrap(), "not JSON").unwrap();
    assert_eq!(client.call("add", json!({ "a": 2, "b": 3 }))["result"]["content"][0]["text"], "5");
    assert_eq!(client.call("obey", json!({ "order": "chatter" }))["result"]["isError"], false);
    assert_eq!(client.call("obey", json!({ "order": "crash" }))["result"]["isError"], true);
    assert_eq!(client.call("add", json!({ "a": "two" }))["result"]["isError"], true);
    assert_eq!(client.call("absent", json!({}))["error"]["code"], -32602);
    let stderr = fs::read_to_string(project.path("stderr")).unwrap();
    assert_has(&stderr, "broken.wasm");
    assert_has(&stderr, "obey: 0");
}

#[test]
fn a_request_with_half_an_emoji_is_answered() {
    let project = Project::new();
    fs::create_dir(project.path("plugins")).unwrap();
    let mut client = Client::new(&project, &["mcp"]);
    let request = r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"a\ud83d"}}"#;
    writeln!(client.server.stdin.as_mut().unwrap(), "{request}").unwrap();
    assert_has(client.next()["error"].to_string(), "a\u{fffd}");
}

#[test]
fn the_client_is_notified_when_a_file_is_added_replaced_or_removed() {
    let project = Project::new();
    fs::create_dir(project.path("plugins")).unwrap();
    let mut client = Client::new(&project, &["mcp"]);
    let put = |source: &std::path::Path| {
        fs::copy(source, project.path("next")).unwrap();
        fs::rename(project.path("next"), project.path("plugins/a.wasm")).unwrap();
    };
    put(&repository().join("examples/design-review/plugins/review-flow.wasm"));
    assert!(!client.tools_after_a_change().contains("Adds two numbers."));
    put(probe());
    assert_has(client.tools_after_a_change(), "Adds two numbers.");
    fs::remove_file(project.path("plugins/a.wasm")).unwrap();
    assert_eq!(client.tools_after_a_change(), "[]");
}

#[test]
fn a_call_under_way_outlives_its_file_and_the_end_of_stdin() {
    // The timeout is longer than rmcp itself would wait for calls once stdin has ended.
    let project = Project::with_team("[plugins.probe]\ntimeout = '8s'");
    project.install(probe());
    let mut client = Client::new(&project, &["mcp", "--team", "."]);
    let sleep = json!({ "name": "obey", "arguments": { "order": "sleep" } });
    for id in ["kept", "cancelled"] {
        client.send(json!({ "id": id, "method": "tools/call", "params": sleep }));
    }
    client.send(
        json!({ "method": "notifications/cancelled", "params": { "requestId": "cancelled" } }),
    );
    client.request("ping", json!({}));
    project.write("next", "");
    fs::rename(project.path("next"), project.path("team.toml")).unwrap();
    fs::remove_file(project.path("plugins/probe.wasm")).unwrap();
    let mut messages = vec![client.next()];
    client.server.stdin = None;
    assert!(client.server.wait().unwrap().success());
    messages.extend(client.lines.iter().map(|line| line.parse::<Value>().unwrap()));
    messages.retain(|message| message["method"].is_null());
    assert_eq!((messages.len(), &messages[0]["id"]), (1, &json!("kept")));
    assert_has(messages[0]["result"]["content"].to_string(), "8s");
}

#[test]
fn a_folder_that_is_not_there_is_bad_usage() {
    let output = Project::new().cli(&["mcp", "--plugins", "absent"]);
    assert_eq!((output.code, output.stdout.as_str()), (Some(2), ""));
    assert_has(output.stderr, "absent");
}

#[test]
fn a_whole_team_is_a_tool_that_follows_its_file() {
    let team = "name = 'trips'\nmax_turns = 1\n\
                agents = [{ name = 'ann', tools = ['get_state'], approve = ['get_state'] }]";
    let script = "replies = [{ agent = 'ann', calls = [{ name = 'get_state' }] }, \
                  { agent = 'ann', text = 'Booked.' }]";
    let project = Project::scripted(team, script);
    let mut client = Client::new(&project, &["mcp", "--run", "team.toml"]);

    let waiting = client.call("trips", json!({ "task": "Book." }))["result"].take();
    let run = waiting["_meta"]["folkmoot/run"].as_str().unwrap();
    assert_has(waiting.to_string(), &format!("`folkmoot resume {run}`"));
    assert!(wait_until(|| project.cli(&["runs", "list"]).stdout.contains("waiting")));
    assert_eq!(project.cli(&["resume", run, "--approve"]).code, Some(0));
    let result = client.call("trips", json!({ "run": run }));
    assert_eq!(result["result"]["content"][0]["text"], "Booked.", "{result}");

    project.write_scripted(&format!("description = 'Books trips.'\n{team}"));
    assert_has(client.tools_after_a_change(), "Books trips.");
    project.cli(&["mcp", "--run", "missing.toml"]).assert_fails(2, "has no team");
}
