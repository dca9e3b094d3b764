//! Group chats, and the components that hold another team or agent.
//!
//! Teams hold agents, and agents hold teams and agents in turn. All of that recursion is in this
//! file, so the modules that it calls need not import it.

use std::slice;

use crate::{
    agent,
    context::{self, ContextTable, SourceFilter},
    executor,
    folder::Folder,
    graph,
    json::{Node, Object, Result},
    part,
    participants::{RENAMED_USER, USER},
    planner, selector, stop, surfer,
    team_file::{AgentTable, TeamFile},
};

const REPORT_INSTRUCTIONS: &str = "Your team has worked on a request. Its discussion follows.";
const REPORT_PROMPT: &str = "Answer the request. Whoever reads this has not seen the discussion.";

/// Translates the component of the whole file. A single agent answers once, as its `run()` does.
pub(crate) fn translate_outermost(
    node: &Node,
    default_name: &str,
    folder: &mut Folder,
) -> Result<TeamFile> {
    let name = [&node.value["config"]["name"], &node.value["label"]]
        .into_iter()
        .filter_map(|name| name.as_str())
        .find(|name| !name.is_empty() && *name != class_of(node))
        .unwrap_or(default_name);
    if is_team(node) {
        return group_chat(node, name, folder);
    }
    let mut team = TeamFile::new(node, name);
    add_participants(slice::from_ref(node), &mut team, folder)?;
    team.top.set("max_turns", 1);
    Ok(team)
}

fn group_chat(node: &Node, name: &str, folder: &mut Folder) -> Result<TeamFile> {
    let (class, mut config) = node.component()?;
    let pattern = match class {
        "RoundRobinGroupChat" => None,
        "SelectorGroupChat" => Some("selector"),
        "Swarm" => Some("swarm"),
        "GraphFlow" => Some("graph"),
        "MagenticOneGroupChat" => Some("planner"),
        _ => {
            let hint = "use RoundRobinGroupChat, SelectorGroupChat, Swarm, GraphFlow or \
                        MagenticOneGroupChat";
            return Err(node.unsupported("team", hint));
        }
    };
    // The caller has read the name and the description. Here every choice of a speaker is an event.
    config.skip(&["name", "description", "emit_team_events"]);
    let mut team = TeamFile::new(node, name);
    team.top.set("pattern", pattern);

    let participants = config.require("participants")?;
    let nodes = participants.items()?;
    if nodes.is_empty() {
        return Err(participants.error("the team has no participants"));
    }
    add_participants(&nodes, &mut team, folder)?;

    if pattern == Some("selector") {
        team.selector = Some(selector::translate(&mut config, folder)?);
    } else if pattern == Some("graph") {
        team.graph = Some(graph::translate(&config.require("graph")?, &team.participants)?);
    }
    if pattern == Some("planner") {
        team.planner = Some(planner::translate(&mut config, folder)?);
    } else if let Some(turns) = config.get("max_turns") {
        team.top.set_from(&turns.place, "max_turns", turns.count()?);
    }
    if let Some(condition) = config.get("termination_condition") {
        let mut stop = stop::translate(&condition, &team.participants)?;
        if team.planner.is_some() {
            stop.iter_mut().for_each(planner::count_task);
        }
        team.top.set_from(&condition.place, "stop", stop);
    }
    team.top.set("until", part::at(&mut config, "until")?);
    if let Some(hooks) = config.non_empty("hooks") {
        let names: Result<Vec<_>> = hooks.items()?.iter().map(part::name_of).collect();
        team.top.set("hooks", names?);
    }
    Ok(team)
}

fn add_participants(nodes: &[Node], team: &mut TeamFile, folder: &mut Folder) -> Result<()> {
    team.participants.json_names = nodes.iter().map(|node| name_of(node).into()).collect();
    if let Some(user) = nodes.iter().find(|node| name_of(node) == USER) {
        user.warn(
            format!("`{USER}` is whoever gives the task, so this agent is `{RENAMED_USER}`"),
            "give it a name of its own",
        );
    }
    for node in nodes {
        let agent = participant(node, team, folder)?;
        team.participants.speakers.insert(agent.name.clone());
        team.agents.push(agent);
    }
    Ok(())
}

/// Translates an inner team, an agent, or an agent that is wrapped in a message filter.
fn participant(node: &Node, team: &mut TeamFile, folder: &mut Folder) -> Result<AgentTable> {
    if is_team(node) {
        let name = team.participants.agent_name(name_of(node));
        let mut agent = AgentTable::new(node, name, node.value["config"]["description"].as_str());
        let speakers = add_inner_team(&mut agent, node, folder)?;
        team.participants.speakers.extend(speakers);
        return Ok(agent);
    }
    let (class, mut config) = node.component()?;
    if class != "MessageFilterAgent" {
        return single_agent(class, config, node, None, team, folder);
    }
    let wrapper = FilterWrapper {
        name: config.require("name")?.text()?,
        filter: context::read_filter(&config.require("filter")?, &team.participants)?,
    };
    let wrapped = config.require("wrapped_agent")?;
    let (class, config) = wrapped.component()?;
    single_agent(class, config, &wrapped, Some(&wrapper), team, folder)
}

/// A `MessageFilterAgent` around another agent.
struct FilterWrapper<'a> {
    name: &'a str,
    filter: Vec<SourceFilter<'a>>,
}

fn single_agent(
    class: &str,
    mut config: Object,
    node: &Node,
    wrapper: Option<&FilterWrapper>,
    team: &mut TeamFile,
    folder: &mut Folder,
) -> Result<AgentTable> {
    let filter = wrapper.map(|wrapper| wrapper.filter.as_slice());
    let mut new_table = || {
        let own_name = config.require("name")?.text()?;
        let name = wrapper.map_or(own_name, |wrapper| wrapper.name);
        if name != own_name {
            node.warn(
                format!("its messages come from `{name}`, its filter's name, and not `{own_name}`"),
                "give the two one name",
            );
        }
        let mut description = config.text("description")?;
        if class == "MultimodalWebSurfer" {
            description = Some(surfer::web_description(description));
        }
        Ok(AgentTable::new(node, team.participants.agent_name(name), description))
    };
    match class {
        "AssistantAgent" => agent::assistant(new_table()?, config, filter, team, folder, subagent),
        "CodeExecutorAgent" => executor::agent(new_table()?, config, filter, team, folder),
        "MultimodalWebSurfer" => surfer::web(new_table()?, config, filter, folder),
        "FileSurfer" => surfer::files(new_table()?, config, filter, folder),
        "UserProxyAgent" | "SocietyOfMindAgent" => {
            let agent = new_table()?;
            if filter.is_some() {
                node.warn("its message filter has no effect", "filter the assistants instead");
            }
            if class == "UserProxyAgent" {
                Ok(agent::user_proxy(agent, config))
            } else {
                society_of_mind(agent, config, folder)
            }
        }
        part::CLASS => agent::program(new_table()?, config, team),
        "MessageFilterAgent" => Err(node.unsupported("filtered agent", "join the filters into one")),
        _ => Err(node.unsupported(
            "agent",
            "use an AssistantAgent with tools, or remove it, import the team, and add an agent with a `plugin`",
        )),
    }
}

fn society_of_mind(
    mut agent: AgentTable,
    mut config: Object,
    folder: &mut Folder,
) -> Result<AgentTable> {
    agent.head.set("instructions", config.text("instruction")?.unwrap_or(REPORT_INSTRUCTIONS));
    agent::set_model(&mut agent, &mut config, folder)?;
    add_inner_team(&mut agent, &config.require("team")?, folder)?;
    agent.head.set("report", config.text("response_prompt")?.unwrap_or(REPORT_PROMPT));
    if ContextTable::read(&mut config, None)?.into_value().is_some() {
        config.require("model_context")?.warn(
            "its `model_context` has no effect",
            "in the inner team's file, give its agents a `context`",
        );
    }
    Ok(agent)
}

/// Translates the agent of an `AgentTool`, or the team of a `TeamTool`.
fn subagent(
    class: &str,
    config: &mut Object,
    tool: &Node,
    team: &mut TeamFile,
    folder: &mut Folder,
) -> Result<AgentTable> {
    if class == "AgentTool" {
        return participant(&config.require("agent")?, team, folder);
    }
    let name = config.require("name")?.text()?;
    let mut agent = AgentTable::new(tool, name, config.text("description")?);
    add_inner_team(&mut agent, &config.require("team")?, folder)?;
    Ok(agent)
}

/// Translates a team into a file of its own, which becomes the agent's `team`. Returns the names of
/// those who speak in that team.
fn add_inner_team(agent: &mut AgentTable, node: &Node, folder: &mut Folder) -> Result<Vec<String>> {
    let inner = group_chat(node, &agent.name, folder)?;
    let speakers = inner.participants.speakers.iter().cloned().collect();
    agent.head.set("team", folder.add_inner_team(&agent.name, inner));
    Ok(speakers)
}

fn is_team(node: &Node) -> bool {
    node.value["component_type"] == "team" || node.value["config"].get("participants").is_some()
}

/// Returns the name of an agent or a team. A team without one is named after its class.
fn name_of<'a>(node: &Node<'a>) -> &'a str {
    node.value["config"]["name"].as_str().unwrap_or_else(|| class_of(node))
}

fn class_of<'a>(node: &Node<'a>) -> &'a str {
    node.value["provider"].as_str().and_then(|path| path.rsplit('.').next()).unwrap_or_default()
}
