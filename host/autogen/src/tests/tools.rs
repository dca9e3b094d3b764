use super::*;

fn with_tools(tools: Value) -> Translation {
    translated(&assistant("ann", json!({ "tools": tools })))
}

#[test]
fn a_function_becomes_a_file_with_its_imports() {
    let imports = json!([
        { "name": "statistics", "alias": "stats" },
        { "module": "typing", "imports": ["List"] },
    ]);
    let source =
        "async def mean(xs: List[int], cancellation_token: CancellationToken):\r\n    ...\r\n";
    let translation =
        with_tools(json!([function("average", source, json!({ "global_imports": imports }))]));
    let expected = r#"import statistics as stats
from typing import List

import folkmoot.autogen
from folkmoot.autogen import CancellationToken


async def mean(xs: List[int], cancellation_token: CancellationToken):
    ...


folkmoot.autogen.offer(
    mean,
    name="average",
    description="Does it.",
)
"#;
    assert_eq!(translation.text("plugins/average.py"), expected);
    assert_eq!(translation.warning_texts(), [""; 0]);
}

#[test]
fn imports_that_were_not_declared_are_supplied_where_they_are_plain() {
    let source = "def f(a: Optional[Any]):\n    \"\"\"List it.\"\"\"\n    import os\n    return json.dumps(os.sep)";
    let translation = with_tools(json!([function("f", source, json!({}))]));
    let start = "import json\nfrom typing import Any, Optional\n\nimport folkmoot.autogen\n";
    assert!(translation.text("plugins/f.py").starts_with(start));
}

#[test]
fn what_a_function_needs_is_named_with_what_to_do() {
    let source = "def find(q: str):\n    import requests, bs4, markdown\n    \
                  return requests.get('https://api.example.com/' + os.getenv('FIND_KEY'))";
    let translation =
        with_tools(json!([function("find", source, json!({ "global_imports": ["os"] }))]));
    let hints: Vec<_> =
        translation.warnings.iter().filter_map(|warning| warning.hint.as_deref()).collect();
    assert_eq!(
        hints,
        [
            r#"put packages = ["markdown"] under [plugins.find]"#,
            r#"put http = ["api.example.com"] under [plugins.find]"#,
            r#"put env = ["FIND_KEY"] under [plugins.find]"#,
        ]
    );
}

#[test]
fn agents_share_a_function_that_is_the_same_and_not_one_that_only_has_its_name() {
    let with = |name, body| {
        let tool = function("get", &format!("def get(): return {body}"), json!({}));
        assistant(name, json!({ "tools": [tool] }))
    };
    let participants = [with("ann", 1), with("bob", 1), with("cy", 2)];
    let translation = translated(&team("Swarm", json!({ "participants": participants })));
    let tools = [0, 1, 2].map(|index| translation.top()["agents"][index]["tools"][0].take());
    assert_eq!(tools, ["get/get", "get/get", "get_2/get"]);
    assert_eq!(translation.files.len(), 3);
}

#[test]
fn a_workbench_may_rename_a_function() {
    let config = json!({
        "tools": [function("add", "def add(): ...", json!({}))],
        "tool_overrides": { "add": { "name": "sum" } },
    });
    let agent = json!({
        "workbench": component("StaticWorkbench", config),
        "reflect_on_tool_use": true,
        "max_tool_iterations": 3,
    });
    assert_eq!(
        translated(&assistant("ann", agent)).top()["agents"][0],
        json!({ "name": "ann", "tools": ["sum"], "after_tools": "reflect", "max_tool_rounds": 3 })
    );
}

#[test]
fn agents_and_teams_as_tools_become_subagents() {
    let agent = component("AgentTool", json!({ "agent": assistant("cy", json!({})) }));
    let config = json!({
        "name": "crew",
        "description": "Writes.",
        "team": team("RoundRobinGroupChat", json!({})),
        "return_value_as_last_message": true,
    });
    let top = with_tools(json!([agent, component("TeamTool", config)])).top();
    assert_eq!(top["agents"][0]["tools"], json!(["cy", "crew"]));
    let subagents = json!([
        { "name": "cy", "returns": "all" },
        { "name": "crew", "description": "Writes.", "team": "crew.toml" },
    ]);
    assert_eq!(top["subagents"], subagents);
}

#[test]
fn mcp_servers_become_tables_without_their_keys() {
    let workbench = |parameters| component("McpWorkbench", json!({ "server_params": parameters }));
    let local = workbench(json!({
        "type": "StdioServerParams",
        "command": "npx",
        "args": ["-y", "@scope/notes@1", "--token", "hunter1"],
        "env": { "DB_PASSWORD": "hunter2", "MODE": "read" },
    }));
    let remote = workbench(json!({
        "type": "StreamableHttpServerParams",
        "url": "https://example.com/mcp",
        "headers": { "Authorization": "Bearer hunter3" },
    }));
    let translation = translated(&assistant("ann", json!({ "workbench": [local, remote] })));
    let servers = json!({
        "notes": {
            "command": "npx",
            "args": ["-y", "@scope/notes@1", "--token", "${TEAM_TOKEN}"],
            "env": { "DB_PASSWORD": "${TEAM_DB_PASSWORD_SECRET}", "MODE": "read" },
        },
        "example_com": {
            "url": "https://example.com/mcp",
            "headers": { "Authorization": "Bearer ${TEAM_AUTHORIZATION_SECRET}" },
        },
    });
    assert_eq!(translation.top()["mcp"], servers);
    assert_eq!(translation.top()["agents"][0]["tools"], json!(["notes/*", "example_com/*"]));
    assert!(!translation.text("team.toml").contains("hunter"));
    assert_eq!(translation.secrets.len(), 3);
}

#[test]
fn a_secret_inside_a_command_line_is_in_neither_the_arguments_nor_the_servers_name() {
    let parameters = json!({ "command": "sh", "args": ["-c", "serve --token hunter2"] });
    let workbench = component("McpWorkbench", json!({ "server_params": parameters }));
    let translation = translated(&assistant("ann", json!({ "workbench": workbench })));
    assert!(!translation.text("team.toml").contains("hunter"));
    assert_eq!(Vec::from_iter(translation.secrets.values()), ["serve --token hunter2"]);
}
