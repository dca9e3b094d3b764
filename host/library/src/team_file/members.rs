//! Turns a parsed team file into the same description that a program would build in code.

use std::{collections::HashMap, path::PathBuf};

use folkmoot_core::{
    builtin::{CodeAgent, Human},
    team::{Member, Subagent, Team, TeamBuilder},
    types::{ConfigPath, TeamError},
};
use serde_json::Value;

use super::{
    a2a,
    agent::{AgentKind, AgentTable, OutputSchema, Returns},
    models::Models,
    pattern,
    planner::PlannerTable,
    plugins::Plugins,
    team::{PatternName, TeamTable},
    values::{Maybe as _, Names},
};

/// Resolves the names in a file's agents to models, tools, plugins, subagents and inner teams.
pub(super) struct MemberResolver<'a> {
    table: &'a TeamTable,
    models: &'a Models,
    plugins: &'a Plugins,
    resources: &'a Resources,
    is_inner_team: bool,
    /// The subagents that have been built, by their index in the file.
    subagents: HashMap<usize, Subagent>,
    /// The indexes of the subagents that are being built. Each is a tool of the one before it.
    subagents_in_progress: Vec<usize>,
}

/// What a team file takes from other files. Those are keyed by their paths as the file wrote them.
pub(super) struct Resources {
    pub(super) teams: HashMap<PathBuf, Team>,
    pub(super) schemas: HashMap<PathBuf, Value>,
    /// The names of all agents and subagents, including those of inner teams.
    pub(super) agent_names: Vec<String>,
    /// The names of the selector plugins that may ask a model, including those of inner teams.
    pub(super) asking_selectors: Vec<String>,
    /// This is false if this team or an inner one has an MCP server that was not asked for its tools.
    pub(super) are_tools_known: bool,
}

impl Resources {
    pub(super) fn new(table: &TeamTable) -> Self {
        let agents = table.agents.iter().chain(&table.subagents);
        let mut agent_names: Vec<_> = agents.map(|agent| agent.name.clone()).collect();
        if table.pattern == PatternName::Planner {
            agent_names.push(PlannerTable::lead_name(table.planner.as_ref()).into());
        }
        Self {
            teams: HashMap::new(),
            schemas: HashMap::new(),
            agent_names,
            asking_selectors: Vec::new(),
            are_tools_known: true,
        }
    }

    /// The names under which a model may be asked, and so those that a script may have replies for.
    pub(super) fn requesters(&self) -> impl Iterator<Item = &str> {
        self.agent_names.iter().chain(&self.asking_selectors).map(String::as_str)
    }
}

impl<'a> MemberResolver<'a> {
    pub(super) fn new(
        table: &'a TeamTable,
        models: &'a Models,
        plugins: &'a Plugins,
        resources: &'a Resources,
        is_inner_team: bool,
    ) -> Self {
        Self {
            table,
            models,
            plugins,
            resources,
            is_inner_team,
            subagents: HashMap::new(),
            subagents_in_progress: Vec::new(),
        }
    }

    /// Adds the file's members to a team, and then the file's other settings.
    pub(super) fn add_to(mut self, mut team: TeamBuilder) -> Result<TeamBuilder, TeamError> {
        self.check_subagents()?;
        for (index, agent) in self.table.agents.iter().enumerate() {
            let path = ConfigPath::top("agents").index(index);
            let keys = [("returns", agent.returns.is_some()), ("fan_out", agent.fan_out.is_some())];
            if let Some((key, _)) = keys.into_iter().find(|(_, is_set)| *is_set) {
                let message = format!("`{key}` goes only under [[subagents]]");
                return Err(TeamError::new(path.key(key), message));
            }
            team = team.member(self.member(agent, &path)?);
        }
        pattern::add_to(self.add_settings(team)?, self.table, self.models, self.plugins)
    }

    fn add_settings(&self, mut team: TeamBuilder) -> Result<TeamBuilder, TeamError> {
        let table = self.table;
        for (index, name) in table.hooks.iter().enumerate() {
            let named_at = ConfigPath::top("hooks").index(index);
            team = team.hook(self.plugins.hook(name, named_at)?);
        }
        if let Some(name) = &table.until {
            team = team.until(self.plugins.condition(name, ConfigPath::top("until"))?);
        }
        // A tool's name cannot be checked until every MCP server has listed its tools.
        let are_tools_known = self.resources.are_tools_known;
        if let Some(stop) = &table.stop {
            team = team.stop(stop.build(&ConfigPath::top("stop"), are_tools_known)?);
        }
        if are_tools_known {
            team = table.repeatable.iter().fold(team, TeamBuilder::repeatable);
        }
        for (name, variable) in &table.variables {
            team = team.variable(name, variable.default.as_deref());
        }
        for (key, value) in &table.state {
            team = team.state(key, value.clone());
        }
        Ok(team
            .description(&table.description)
            .maybe(table.max_turns, TeamBuilder::max_turns)
            .maybe(table.task.as_ref(), TeamBuilder::default_task))
    }

    /// Builds every subagent, so that an error is found even in one that nobody calls.
    fn check_subagents(&mut self) -> Result<(), TeamError> {
        for (index, subagent) in self.table.subagents.iter().enumerate() {
            let named_at = ConfigPath::top("subagents").index(index).key("name");
            if self.table.subagent_index(&subagent.name) != Some(index) {
                let message = format!("two subagents are called `{}`", subagent.name);
                return Err(TeamError::new(named_at, message));
            }
            _ = self.subagent(index, named_at)?;
        }
        Ok(())
    }

    fn subagent(&mut self, index: usize, named_at: ConfigPath) -> Result<Subagent, TeamError> {
        if let Some(subagent) = self.subagents.get(&index) {
            return Ok(subagent.clone());
        }
        let agent = &self.table.subagents[index];
        if self.subagents_in_progress.contains(&index) {
            return Err(TeamError::new(
                named_at,
                format!("`{}` would be its own tool", agent.name),
            ));
        }
        if self.subagents_in_progress.len() >= Team::DEPTH_LIMIT as usize {
            let message = format!("teams may lie at most {} deep", Team::DEPTH_LIMIT);
            return Err(TeamError::new(named_at, message));
        }
        let path = ConfigPath::top("subagents").index(index);
        self.subagents_in_progress.push(index);
        let member = self.member(agent, &path)?;
        self.subagents_in_progress.pop();

        let mut subagent = Subagent::new(member).map_err(|error| error.moved_to(&path))?;
        if agent.returns == Some(Returns::All) {
            subagent = subagent.returning_all();
        }
        subagent = subagent.maybe(agent.fan_out, Subagent::fanning_out);
        self.subagents.insert(index, subagent.clone());
        Ok(subagent)
    }

    fn member(&mut self, agent: &AgentTable, path: &ConfigPath) -> Result<Member, TeamError> {
        agent.check_keys(path)?;
        let mut member = agent.member();
        if agent.model.is_some() || agent.uses_default_model() {
            let model = self.models.named_or_default(agent.model.as_deref(), path)?;
            member = member.maybe(model, Member::with_model);
        }
        match agent.kind {
            AgentKind::Executor => member = member.with_agent(self.executor(agent, path)?),
            AgentKind::Human => member = member.with_agent(Human),
            AgentKind::Assistant => {}
        }
        if let Some(name) = &agent.plugin {
            member = member.with_agent(self.plugins.agent(name, path.key("plugin"))?);
        }
        if let Some(context) = &agent.context {
            member = member.with_view(context.view(self.models, &path.key("context"))?);
        }
        if let Some(team) = agent.team.as_ref().and_then(|file| self.resources.teams.get(file)) {
            member = member.with_team(team.clone());
        }
        member = member.maybe(self.output_schema(agent), Member::with_output_schema);
        // `approve` may name a tool of an MCP server that has not listed its tools.
        let is_assumed = |tool: &str| self.plugins.assumed_tools.iter().any(|name| name == tool);
        if !agent.tool_references().any(is_assumed) {
            member = agent.approve.iter().fold(member, Member::with_approval);
        }
        match &agent.a2a {
            Some(name) => self.add_remote_agent(member, name, path.key("a2a")),
            None => self.add_tools(member, agent, path),
        }
    }

    fn output_schema(&self, agent: &AgentTable) -> Option<Value> {
        match agent.output_schema.as_ref()? {
            OutputSchema::File(file) => self.resources.schemas.get(file).cloned(),
            OutputSchema::Table(table) => Some(table.clone().into()),
        }
    }

    fn add_tools(
        &mut self,
        mut member: Member,
        agent: &AgentTable,
        path: &ConfigPath,
    ) -> Result<Member, TeamError> {
        for (index, reference) in agent.tool_references().enumerate() {
            let named_at = path.key("tools").index(index);
            if let Some(subagent) = self.table.subagent_index(reference) {
                member = member.with_subagent(self.subagent(subagent, named_at)?);
            } else {
                let tools = self.plugins.tools(reference, named_at)?;
                member = tools.into_iter().fold(member, Member::with_tool);
            }
        }
        Ok(member)
    }

    /// A remote agent takes its turns by calling the tool that its `[a2a.NAME]` table makes.
    fn add_remote_agent(
        &self,
        member: Member,
        name: &str,
        named_at: ConfigPath,
    ) -> Result<Member, TeamError> {
        let tools = self.plugins.tools(&format!("{name}/{name}"), named_at.clone());
        let Some(tool) = tools.unwrap_or_default().pop() else {
            let known = self.table.a2a.keys().map(String::as_str);
            let what = "[a2a] table with a `url` called";
            return Err(TeamError::unknown(named_at, what, name, known));
        };
        Ok(member.with_agent(a2a::agent(&*tool, named_at)?).with_tool(tool))
    }

    fn executor(&self, agent: &AgentTable, path: &ConfigPath) -> Result<CodeAgent, TeamError> {
        let from = agent.from.as_ref().map(Names::as_slice);
        let known = || self.resources.agent_names.iter().map(String::as_str).chain(["user"]);
        let is_unknown = |name: &&String| known().all(|known| known != *name);
        // An inner team also receives the messages of the agents around it, which are not known here.
        if !self.is_inner_team
            && let Some(name) = from.unwrap_or_default().iter().find(is_unknown)
        {
            return Err(TeamError::unknown(path.key("from"), "agent", name, known()));
        }
        Ok(CodeAgent::default()
            .maybe(from, CodeAgent::only_from)
            .maybe(agent.max_attempts.map(u32::from), CodeAgent::max_attempts))
    }
}
