//! AutoGen's JSON, run as it is and imported.

mod magentic_one;

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn export(server: &ModelServer, tools: Value) -> Value {
    let client = json!({ "provider": "autogen_ext.models.openai.OpenAIChatCompletionClient", "config": { "model": "m", "base_url": server.url, "api_key": KEY } });
    let config = json!({ "name": "ann", "system_message": "Cost: ${PRICE}", "model_client": client, "tools": tools, "reflect_on_tool_use": false });
    let ann = json!({ "provider": "autogen_agentchat.agents.AssistantAgent", "config": config });
    json!({ "provider": "autogen_agentchat.teams.RoundRobinGroupChat", "config": { "participants": [ann], "max_turns": 1 } })
}

#[test]
fn a_file_and_its_import_send_the_same_request_and_keep_the_key_apart() -> anyhow::Result<()> {
    let server = ModelServer::new(["a", "b"].map(Reply::text));
    let project = Project::new();
    project.write("chat.json", export(&server, json!([])).to_string());
    let direct = project.events(&["run", "chat.json", "Begin."]);
    assert_eq!(project.cli(&["import", "chat.json", "--out", "new"]).code, Some(0));
    assert_eq!(direct.said(), ["a"]);
    assert_eq!(project.events(&["run", "new", "Begin."]).said(), ["b"]);

    let (headers, request) = server.next_request();
    let (imported_headers, imported_request) = server.next_request();
    assert_eq!(request, imported_request);
    assert_eq!(headers["authorization"], imported_headers["authorization"]);
    assert_eq!(lines(&request)[0], "system: Cost: ${PRICE}");
    assert_eq!(headers["authorization"].to_str()?, format!("Bearer {KEY}"));
    assert!(!fs::read_to_string(project.path("new/team.toml"))?.contains(KEY));
    assert!(!project.stored().contains(KEY));
    assert_eq!(project.cli(&["replay", direct.run()]).code, Some(0));
    project.cli(&["import", "chat.json", "--out", "new"]).assert_fails(2, "exists already");
    Ok(())
}

#[test]
#[ignore = "downloads Python"]
fn a_file_beside_the_json_holds_its_grants() {
    let site = HttpServer::new(axum::Router::new().fallback(async || "reached"));
    let host = &site.address;
    let source = format!(
        "def find() -> str:\n    import requests\n    return requests.get('http://{host}').text"
    );
    let function = json!({ "source_code": source, "name": "find", "description": "", "global_imports": [], "has_cancellation_support": false });
    let executor = json!({ "provider": "autogen_ext.code_executors.local.LocalCommandLineCodeExecutor", "config": { "timeout": 7 } });
    let tools = json!([
        { "provider": "autogen_core.tools.FunctionTool", "config": function },
        { "provider": "autogen_ext.tools.code_execution.PythonCodeExecutionTool", "config": { "executor": executor } },
    ]);
    let server = ModelServer::new([Reply::text("a")]);
    let project = Project::new();
    project.write("chat.json", export(&server, tools).to_string());
    assert_has(project.cli(&["check", "chat.json"]).stderr, "in chat.grants.toml, put http = [");

    let grants = format!("plugins.find.http = ['{host}']\n[code]\ninstall = ['rich']");
    project.write("chat.grants.toml", &grants);
    let called = project.cli(&["tools", "call", "find", "{}", "--team", "chat.json"]);
    assert!(called.stdout == "reached\n" && !called.stderr.contains("grant"), "{called:?}");
    assert_eq!(project.events(&["run", "chat.json", "Begin."]).said(), ["a"]);
    assert_has(server.next_request().1.to_string(), "can add rich. The time limit is 7s.");

    for (wrong, error) in
        [("instal", "chat.grants.toml:3:1"), ("http = ['a b']\ninstall", "chat.grants.toml: ")]
    {
        project.write("chat.grants.toml", grants.replace("install", wrong));
        project.cli(&["check", "chat.json"]).assert_fails(2, error);
    }
}

#[test]
fn check_and_run_say_what_the_export_lost_as_import_does() {
    let server = ModelServer::new([Reply::text("a")]);
    let project = Project::new();
    let mut team = export(&server, json!([]));
    team["config"]["termination_condition"] =
        json!({ "provider": "TextMentionTermination", "config": { "text": "DONE" } });
    project.write("team.json", team.to_string());
    for command in [
        &["check", "team.json"][..],
        &["run", "team.json", "Begin."],
        &["import", "team.json", "--out", "new"],
    ] {
        let stderr = project.cli(command).stderr;
        assert_has(&stderr, "an export never holds the `sources`");
        assert_eq!(stderr.contains("is in .env"), command[0] == "import", "{stderr}");
    }
}

#[test]
#[cfg(unix)]
fn a_server_runs_in_its_cwd_and_a_failed_call_of_it_ends_the_chat() -> anyhow::Result<()> {
    let calls = json!({ "tool_calls": [{ "function": { "name": "die", "arguments": "{}" } }] });
    let server = ModelServer::new([Reply::Message(calls.clone()), Reply::Message(calls)]);
    let project = Project::new();
    project.write("sub/server.sh", include_str!("mcp/server.sh"));
    let args = ["-c", ". ./server.sh # --token pa$sword1"];
    let parameters = json!({ "command": "/bin/sh", "args": args, "cwd": project.path("sub") });
    let mut team = export(&server, json!([]));
    team["config"]["max_turns"] = 2.into();
    team["config"]["participants"][0]["config"]["workbench"] =
        json!({ "provider": "McpWorkbench", "config": { "server_params": parameters } });
    team["config"]["termination_condition"] =
        json!({ "provider": "FunctionCallTermination", "config": { "function_name": "die" } });
    project.write("team.json", team.to_string());

    for command in [&["import", "team.json", "--out", "new"][..], &["check", "team.json"]] {
        let output = project.cli(command);
        assert_eq!(output.code, Some(0), "{output:?}");
        assert!(!output.stderr.contains("sword1") && !project.path("sub/pid").exists());
    }
    assert!(!fs::read_to_string(project.path("new/team.toml"))?.contains("sword1"));
    for team in ["team.json", "new"] {
        assert_eq!(project.events(&["run", team, "Begin."]).stop(), "tool");
    }
    assert_eq!(fs::read_to_string(project.path("sub/deaths"))?, "died\ndied\n");
    assert!(!project.stored().contains("sword1"));
    Ok(())
}

#[test]
fn an_error_gives_its_path_in_the_json() {
    let server = ModelServer::new([]);
    let project = Project::new();
    for (pointer, value, reason) in [
        ("/config/participants/0/provider", "mine.Agent", "team.json: config.participants[0]"),
        (
            "/config/participants/0/config/model_client/config/base_url",
            "nowhere",
            "team.json: config.participants[0].config.model_client",
        ),
    ] {
        let mut team = export(&server, json!([]));
        *team.pointer_mut(pointer).expect("a key") = value.into();
        project.write("team.json", team.to_string());
        project.cli(&["check", "team.json"]).assert_fails(2, reason);
    }
}

#[test]
#[ignore = "downloads Python"]
fn a_function_runs_in_the_sandbox_and_what_it_lacks_is_named() {
    let calls = json!({ "tool_calls": [{ "function": { "name": "where", "arguments": "{}" } }] });
    let server = ModelServer::new([Reply::Message(calls)]);
    let project = Project::new();
    let source = "def where() -> str:\n    import sys\n    if sys.platform != 'wasi':\n        import feedparser\n    return sys.platform\n";
    let config = json!({ "source_code": source, "name": "where", "description": "", "global_imports": [], "has_cancellation_support": false });
    project.write(
        "team.json",
        export(
            &server,
            json!([{ "provider": "autogen_core.tools.FunctionTool", "config": config }]),
        )
        .to_string(),
    );
    let output = Project::output(&mut project.command_with_own_env(&[
        "run",
        "team.json",
        "Begin.",
        "--json",
    ]));
    assert_eq!(output.captured_run().said(), ["wasi"], "{output:?}");
    assert_has(output.stderr, r#"packages = ["feedparser"]"#);
}

#[test]
#[ignore = "downloads Python"]
fn import_knows_which_modules_the_sandbox_has() {
    const LIST: &str = "import pkgutil, sys\n\
        names = {module.name for module in pkgutil.iter_modules()} | set(sys.builtin_module_names)\n\
        print(*(name for name in names if name.isidentifier() and name[0] != '_'))";
    // The sandbox has these modules, but they do not work there or are of no use.
    const UNUSABLE: &str = "antigravity ctypes curses host multiprocessing pty socket \
        this tty turtle";
    let project = Project::new();
    let output = Project::output(&mut project.command_with_own_env(&["exec", "-c", LIST]));
    let found = output.stdout.split_whitespace().chain(["__future__"]);
    let mut usable: Vec<_> =
        found.filter(|name| !UNUSABLE.split(' ').any(|other| other == *name)).collect();
    usable.retain(|name| !["folkmoot", "tools"].contains(name));
    usable.sort_unstable();
    let listed = include_str!("../../../autogen/src/function/modules.txt");
    assert_eq!(usable, Vec::from_iter(listed.lines()), "{output:?}");
}
