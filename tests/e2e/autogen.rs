//! AutoGen's JSON, run as it is and imported.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn export(server: &Server, tools: Value) -> Value {
    let client = json!({ "provider": "autogen_ext.models.openai.OpenAIChatCompletionClient", "config": { "model": "m", "base_url": server.url, "api_key": KEY } });
    let config = json!({ "name": "ann", "system_message": "Cost: ${PRICE}", "model_client": client, "tools": tools, "reflect_on_tool_use": false });
    let ann = json!({ "provider": "autogen_agentchat.agents.AssistantAgent", "config": config });
    json!({ "provider": "autogen_agentchat.teams.RoundRobinGroupChat", "config": { "participants": [ann], "max_turns": 1 } })
}

#[test]
fn a_file_and_its_import_send_the_same_request_and_keep_the_key_apart() -> anyhow::Result<()> {
    let (server, project) = (Server::new(["a", "b"].map(Reply::text)), Project::new());
    project.write("chat.json", export(&server, json!([])).to_string());
    let direct = project.events(&["run", "chat.json", "Begin."]);
    assert_eq!(project.cli(&["import", "chat.json", "--out", "new"]).code, Some(0));
    assert_eq!(
        (direct.said(), project.events(&["run", "new", "Begin."]).said()),
        (vec!["a"], vec!["b"])
    );

    let [(headers, first), (imported_headers, second)] = [(); 2].map(|()| server.next_request());
    assert_eq!((&first, &headers["authorization"]), (&second, &imported_headers["authorization"]));
    assert_eq!(
        (&*lines(&first)[0], headers["authorization"].to_str()?),
        ("system: Cost: ${PRICE}", &*format!("Bearer {KEY}"))
    );
    assert!(
        !fs::read_to_string(project.path("new/team.toml"))?.contains(KEY)
            && !project.stored().contains(KEY)
    );
    assert_eq!(project.cli(&["replay", direct.run()]).code, Some(0));
    project.cli(&["import", "chat.json", "--out", "new"]).assert_fails(2, "exists already");
    Ok(())
}

#[test]
fn a_fault_is_named_by_its_place_in_the_json() {
    let (server, project) = (Server::new([]), Project::new());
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
    let (server, project) = (Server::new([Reply::Message(calls)]), Project::new());
    let source = "def where() -> str:\n    import sys\n    if sys.platform != 'wasi':\n        import requests\n    return sys.platform\n";
    let config = json!({ "source_code": source, "name": "where", "description": "", "global_imports": [], "has_cancellation_support": false });
    project.write(
        "team.json",
        export(
            &server,
            json!([{ "provider": "autogen_core.tools.FunctionTool", "config": config }]),
        )
        .to_string(),
    );
    let output = Project::output(&mut project.online(&["run", "team.json", "Begin.", "--json"]));
    assert_eq!(output.story().said(), ["wasi"], "{output:?}");
    assert_has(output.stderr, "urllib");
}
