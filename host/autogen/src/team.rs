//! Group chats, each as one team file.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use crate::{
    agent::{self, Agent},
    executor,
    folder::Folder,
    function::Functions,
    graph,
    json::{Node, Object, Result},
    mcp::Servers,
    model::Models,
    selector, stop,
    writer::{Table, Writer, span},
};

/// The source of the task, in AutoGen and here.
pub(crate) const USER: &str = "user";
/// What becomes of an agent that AutoGen let share that name.
const RENAMED_USER: &str = "User";

pub(crate) struct Team {
    top: Table,
    /// The pattern's own table, with its header.
    pattern: Option<(&'static str, Table)>,
    agents: Vec<Agent>,
    subagents: Vec<Agent>,
    /// Each subagent's JSON, by its name.
    subagent_sources: HashMap<String, serde_json::Value>,
    pub(crate) servers: Servers,
    /// The longest time limit among its executors.
    pub(crate) code_timeout: Option<Duration>,
    /// Whose messages its chat can hold, those of nested teams included.
    pub(crate) speakers: BTreeSet<String>,
    /// What the JSON calls its participants.
    participants: BTreeSet<String>,
}

/// The team of the whole file. An agent by itself answers once, as its `run()` does.
pub(crate) fn outermost(node: &Node, otherwise: &str, folder: &mut Folder) -> Result<Team> {
    let names = [&node.value["config"]["name"], &node.value["label"]];
    let mut names = names.into_iter().filter_map(|name| name.as_str());
    let name = names.find(|name| !name.is_empty() && *name != class_of(node)).unwrap_or(otherwise);
    if is_team(node) {
        return Team::translate(node, name, folder);
    }
    let mut team = Team::new(node, name);
    team.seat(std::slice::from_ref(node), folder)?;
    team.top.set("max_turns", 1);
    Ok(team)
}

pub(crate) fn is_team(node: &Node) -> bool {
    node.value["component_type"] == "team" || node.value["config"].get("participants").is_some()
}

/// Of an agent or a team. A team that has none goes by its class.
pub(crate) fn name_of<'a>(node: &Node<'a>) -> &'a str {
    node.value["config"]["name"].as_str().unwrap_or_else(|| class_of(node))
}

fn class_of<'a>(node: &Node<'a>) -> &'a str {
    node.value["provider"].as_str().and_then(|path| path.rsplit('.').next()).unwrap_or_default()
}

impl Team {
    fn new(node: &Node, name: &str) -> Self {
        let mut top = Table::new(&node.place);
        top.set("name", name);
        Self {
            top,
            pattern: None,
            agents: Vec::new(),
            subagents: Vec::new(),
            subagent_sources: HashMap::new(),
            servers: Servers::default(),
            code_timeout: None,
            speakers: BTreeSet::new(),
            participants: BTreeSet::new(),
        }
    }

    pub(crate) fn translate(node: &Node, name: &str, folder: &mut Folder) -> Result<Self> {
        let (class, mut config) = node.component()?;
        let pattern = match class {
            "RoundRobinGroupChat" => None,
            "SelectorGroupChat" => Some("selector"),
            "Swarm" => Some("swarm"),
            "GraphFlow" => Some("graph"),
            _ => {
                let hint = "use RoundRobinGroupChat, SelectorGroupChat, Swarm or GraphFlow";
                return Err(node.unsupported("team", hint));
            }
        };
        // Whoever holds the team reads the first two. Each choice of a speaker is always an event.
        config.skip(&["name", "description", "emit_team_events"]);
        let mut team = Self::new(node, name);
        team.top.set("pattern", pattern);
        let participants = config.need("participants")?;
        match &participants.items()?[..] {
            [] => return Err(participants.fault("the team has no participants")),
            participants => team.seat(participants, folder)?,
        }
        team.pattern = match pattern {
            Some("selector") => Some(("[selector]", selector::table(&mut config, folder)?)),
            Some("graph") => Some(("[graph]", graph::table(&config.need("graph")?, &team)?)),
            _ => None,
        };
        team.end(&mut config)?;
        Ok(team)
    }

    fn seat(&mut self, participants: &[Node], folder: &mut Folder) -> Result<()> {
        self.participants = participants.iter().map(|node| name_of(node).into()).collect();
        if let Some(user) = participants.iter().find(|node| name_of(node) == USER) {
            user.warn(
                format!("`{USER}` is whoever gives the task, so this agent is `{RENAMED_USER}`"),
                "give it a name of its own",
            );
        }
        for participant in participants {
            let agent = agent::translate(participant, self, folder)?;
            self.speakers.insert(agent.name.clone());
            self.agents.push(agent);
        }
        Ok(())
    }

    fn end(&mut self, config: &mut Object) -> Result<()> {
        if let Some(turns) = config.get("max_turns") {
            self.top.set_from(&turns.place, "max_turns", turns.count()?);
        }
        if let Some(condition) = config.get("termination_condition") {
            let stop = stop::translate(&condition, self)?;
            self.top.set_from(&condition.place, "stop", stop);
        }
        Ok(())
    }

    /// What this file calls the agent that the JSON calls `name`.
    pub(crate) fn agent_name<'a>(&self, name: &'a str) -> &'a str {
        if name == USER && self.participants.contains(USER) { RENAMED_USER } else { name }
    }

    /// The same for the target of a handoff. AutoGen lets any name stand for whoever is outside
    /// the team, and here that is `user`.
    pub(crate) fn receiver<'a>(&self, target: &Node<'a>) -> Result<&'a str> {
        let name = target.text()?;
        if name == USER || self.participants.contains(name) {
            return Ok(self.agent_name(name));
        }
        target.warn(
            format!("`{name}` is no agent of this team, so a handoff to it goes to the user"),
            "name an agent, or `user`",
        );
        Ok(USER)
    }

    /// The same for the source of a message, where `user` is the task as well.
    pub(crate) fn sources<'a>(&self, name: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        std::iter::once(name).chain(Some(self.agent_name(name)).filter(|renamed| *renamed != name))
    }

    /// `tool` is its component, by which one that several agents share is known.
    pub(crate) fn add_subagent(&mut self, tool: &Node, agent: Agent) -> Result<()> {
        let config = &tool.value["config"];
        match self.subagent_sources.insert(agent.name.clone(), config.clone()) {
            None => self.subagents.push(agent),
            Some(earlier) if earlier == *config => {}
            Some(_) => {
                let fault = format!("another agent or team is a tool called `{}` too", agent.name);
                return Err(tool.fault(fault).hint("give it a name of its own"));
            }
        }
        Ok(())
    }

    /// Only the outermost team has `models`.
    pub(crate) fn write(self, writer: &mut Writer, models: Option<&Models>, functions: &Functions) {
        writer.table("", &self.top);
        models.inspect(|models| models.write(writer));
        if let Some((header, table)) = self.pattern.filter(|(_, table)| !table.is_empty()) {
            writer.table(header, &table);
        }
        if let Some(timeout) = self.code_timeout.filter(|limit| *limit != executor::TIMEOUT) {
            let mut code = Table::new(self.top.place());
            code.set("timeout", span(timeout));
            writer.table("[code]", &code);
        }
        self.servers.write(writer);
        // Only a running server can say whether it has a tool of a function's name.
        let functions = self.servers.is_empty().then_some(functions);
        for (header, agents) in [("[[agents]]", self.agents), ("[[subagents]]", self.subagents)] {
            agents.into_iter().for_each(|agent| writer.table(header, &agent.table(functions)));
        }
    }
}
