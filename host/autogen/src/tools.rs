//! An assistant's tools and workbenches.

use crate::{
    executor,
    folder::Folder,
    function::ToolOverride,
    http_tool,
    json::{Node, Object, Result},
    part,
    team_file::{AgentTable, TeamFile},
};

/// Translates the agent or the team inside a tool. The caller supplies this function, because a
/// subagent has tools in turn.
pub(crate) type TranslateSubagent = fn(
    class: &str,
    config: &mut Object,
    tool: &Node,
    team: &mut TeamFile,
    folder: &mut Folder,
) -> Result<AgentTable>;

/// Returns the entries of the agent's `tools`.
pub(crate) fn translate(
    agent: &mut Object,
    team: &mut TeamFile,
    folder: &mut Folder,
    translate_subagent: TranslateSubagent,
) -> Result<Vec<String>> {
    let mut tools = Vec::new();
    for node in agent.items("tools")? {
        tools.push(tool(&node, None, team, folder, translate_subagent)?);
    }
    // The first version of the assistant had one workbench, and not a list.
    let workbenches = match agent.non_empty("workbench") {
        Some(single) if single.value.is_object() => vec![single],
        _ => agent.items("workbench")?,
    };
    for node in workbenches {
        let (class, mut config) = node.component()?;
        match class {
            "StaticWorkbench" | "StaticStreamWorkbench" => {
                let overrides = config.get("tool_overrides");
                for node in config.items("tools")? {
                    let name = autogen_name(&node);
                    let tool_override = overrides.as_ref().and_then(|all| all.peek(name));
                    tools.push(tool(&node, tool_override, team, folder, translate_subagent)?);
                }
            }
            "McpWorkbench" => tools.push(mcp_workbench(&mut config, team, folder)?),
            _ => return Err(node.unsupported("workbench", "use StaticWorkbench or McpWorkbench")),
        }
    }
    Ok(tools)
}

/// Returns the name under which a workbench's `tool_overrides` lists a tool.
fn autogen_name<'a>(tool: &Node<'a>) -> &'a str {
    let config = &tool.value["config"];
    let name = config["name"].as_str().or(config["agent"]["config"]["name"].as_str());
    name.unwrap_or(executor::AUTOGEN_TOOL)
}

/// Returns the tool's entry in the agent's `tools`.
fn tool(
    node: &Node,
    tool_override: Option<Node>,
    team: &mut TeamFile,
    folder: &mut Folder,
    translate_subagent: TranslateSubagent,
) -> Result<String> {
    let (class, mut config) = node.component()?;
    if matches!(class, "FunctionTool" | "HttpTool") {
        let tool_override = tool_override.as_ref().map(read_override).transpose()?;
        let tool_override = tool_override.unwrap_or_default();
        if class == "HttpTool" {
            return http_tool::translate(node, &mut config, tool_override, team, folder);
        }
        return folder.functions.add(node, &mut config, tool_override, &mut folder.tool_sources);
    }
    if let Some(tool_override) = &tool_override {
        ignore_override(tool_override);
    }
    match class {
        part::CLASS => Ok(part::name(&mut config)?.into()),
        "AgentTool" | "TeamTool" => {
            let mut agent = translate_subagent(class, &mut config, node, team, folder)?;
            if !config.flag("return_value_as_last_message")? {
                agent.head.set("returns", "all");
            }
            let name = agent.name.clone();
            team.add_subagent(node, agent)?;
            Ok(name)
        }
        "PythonCodeExecutionTool" => {
            config.skip(&["description"]);
            executor::translate(&config.require("executor")?, team)?;
            node.remark(
                format!("`{}` is called `{}` here", executor::AUTOGEN_TOOL, executor::TOOL),
                "change any instructions that name it",
            );
            Ok(executor::TOOL.into())
        }
        "StdioMcpToolAdapter" | "StreamableHttpMcpToolAdapter" | "SseMcpToolAdapter" => {
            let server = add_server(&mut config, team, folder)?;
            // Only the name is needed, because the server itself describes the tool.
            let tool = config.require("tool")?;
            let name = tool.peek("name").ok_or_else(|| tool.error("missing key `name`"))?;
            Ok(format!("{server}/{}", name.text()?))
        }
        _ => Err(node.unsupported("tool", "use a FunctionTool, or an MCP server")),
    }
}

fn mcp_workbench(config: &mut Object, team: &mut TeamFile, folder: &mut Folder) -> Result<String> {
    for (_, tool_override) in config.entries("tool_overrides")? {
        ignore_override(&tool_override);
    }
    if let Some(client) = config.non_empty("model_client") {
        client.warn("the server cannot ask for a model's reply", "give it a model of its own");
    }
    Ok(format!("{}/*", add_server(config, team, folder)?))
}

/// Returns the name of the server's `[mcp]` table.
fn add_server(config: &mut Object, team: &mut TeamFile, folder: &mut Folder) -> Result<String> {
    let parameters = config.require("server_params")?;
    team.servers.add(&parameters, &mut folder.secrets, &mut folder.tool_sources)
}

fn read_override<'a>(node: &Node<'a>) -> Result<ToolOverride<'a>> {
    let mut fields = node.object()?;
    Ok(ToolOverride { name: fields.text("name")?, description: fields.text("description")? })
}

fn ignore_override(node: &Node) {
    node.warn(
        "only a FunctionTool can be overridden, so any other tool keeps its name and description",
        "change any instructions that use the other name",
    );
}
