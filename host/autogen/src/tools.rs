//! An assistant's tools and workbenches.

use crate::{
    agent::{self, Agent},
    executor,
    folder::Folder,
    json::{Node, Object, Result},
    team::Team,
};

/// The name and the description that a workbench gives a tool instead of its own.
#[derive(Clone, Copy, Default)]
pub(crate) struct Override<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) description: Option<&'a str>,
}

/// The entries of the agent's `tools`.
pub(crate) fn translate(
    agent: &mut Object,
    team: &mut Team,
    folder: &mut Folder,
) -> Result<Vec<String>> {
    let mut tools = Vec::new();
    for node in agent.items("tools")? {
        tools.push(tool(&node, None, team, folder)?);
    }
    // The first version of the assistant had one workbench, and not a list.
    let workbenches = match agent.filled("workbench") {
        Some(single) if single.value.is_object() => vec![single],
        _ => agent.items("workbench")?,
    };
    for node in workbenches {
        let (class, mut config) = node.component()?;
        match class {
            "StaticWorkbench" | "StaticStreamWorkbench" => {
                let overrides = config.get("tool_overrides");
                for node in config.items("tools")? {
                    let name = node.value["config"]["name"].as_str();
                    let name = name.or(node.value["config"]["agent"]["config"]["name"].as_str());
                    let name = name.unwrap_or(executor::AUTOGEN_TOOL);
                    let changes = overrides.as_ref().and_then(|overrides| overrides.peek(name));
                    tools.push(tool(&node, changes, team, folder)?);
                }
            }
            "McpWorkbench" => tools.push(mcp_workbench(&mut config, team, folder)?),
            _ => return Err(node.unsupported("workbench", "use StaticWorkbench or McpWorkbench")),
        }
    }
    Ok(tools)
}

fn tool(
    node: &Node,
    changes: Option<Node>,
    team: &mut Team,
    folder: &mut Folder,
) -> Result<String> {
    let (class, mut config) = node.component()?;
    if class == "FunctionTool" {
        let changes = changes.as_ref().map(read_override).transpose()?.unwrap_or_default();
        return folder.functions.add(node, &mut config, changes, &mut folder.sources);
    }
    changes.as_ref().inspect(|changes| ignore_override(changes));
    match class {
        "AgentTool" => {
            let agent = agent::translate(&config.need("agent")?, team, folder)?;
            subagent(node, &mut config, agent, team)
        }
        "TeamTool" => {
            let name = config.need("name")?.text()?;
            let mut agent = Agent::new(node, name, config.text("description")?);
            agent.nest(&config.need("team")?, folder)?;
            subagent(node, &mut config, agent, team)
        }
        "PythonCodeExecutionTool" => {
            config.skip(&["description"]);
            executor::sandbox(&config.need("executor")?, team)?;
            node.remark(
                format!("`{}` is called `{}` here", executor::AUTOGEN_TOOL, executor::TOOL),
                "change any instructions that name it",
            );
            Ok(executor::TOOL.into())
        }
        "StdioMcpToolAdapter" | "StreamableHttpMcpToolAdapter" | "SseMcpToolAdapter" => {
            let server = team.servers.add(&config.need("server_params")?, folder)?;
            // The rest of it is a copy of what the server itself will say.
            let tool = config.need("tool")?;
            let name = tool.peek("name").ok_or_else(|| tool.fault("missing key `name`"))?;
            Ok(format!("{server}/{}", name.text()?))
        }
        _ => Err(node.unsupported("tool", "use a FunctionTool, or an MCP server")),
    }
}

fn subagent(node: &Node, config: &mut Object, mut agent: Agent, team: &mut Team) -> Result<String> {
    agent.head.set("returns", (!config.flag("return_value_as_last_message")?).then_some("all"));
    let name = agent.name.clone();
    team.add_subagent(node, agent)?;
    Ok(name)
}

fn mcp_workbench(config: &mut Object, team: &mut Team, folder: &mut Folder) -> Result<String> {
    config.entries("tool_overrides")?.iter().for_each(|(_, changes)| ignore_override(changes));
    if let Some(client) = config.filled("model_client") {
        client.warn("the server cannot ask for a model's reply", "give it a model of its own");
    }
    Ok(format!("{}/*", team.servers.add(&config.need("server_params")?, folder)?))
}

fn read_override<'a>(node: &Node<'a>) -> Result<Override<'a>> {
    let mut changes = node.object()?;
    Ok(Override { name: changes.text("name")?, description: changes.text("description")? })
}

fn ignore_override(node: &Node) {
    node.warn(
        "only a FunctionTool can be overridden, so any other tool keeps its name and description",
        "change any instructions that use the other name",
    );
}
