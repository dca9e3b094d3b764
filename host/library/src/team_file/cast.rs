//! Turns a parsed team file into the same description that a program would build in code.

use std::{collections::HashMap, path::PathBuf};

use folkmoot_core::types::ConfigPath;
use serde_json::Value;

use super::{
    agent::{Agent, Kind, Returns, Schema},
    models::Models,
    pattern, peers,
    plugins::Plugins,
    schema,
    values::{Maybe as _, Names},
};
use crate::{CodeAgent, Human, Member, Plugin, Subagent, Team, TeamBuilder, TeamError};

/// What the file's agents have from other files.
pub(super) struct Supplies {
    pub(super) teams: HashMap<PathBuf, Team>,
    pub(super) schemas: HashMap<PathBuf, Value>,
    /// Of the file's agents and subagents, and of those of the teams inside it.
    pub(super) names: Vec<String>,
    /// Whether every tool is known, those of the teams inside it too.
    pub(super) knows_tools: bool,
}

impl Supplies {
    pub(super) fn of(file: &schema::File) -> Self {
        let names = file.everyone().map(|(_, agent)| agent.name.clone()).collect();
        Self { teams: HashMap::new(), schemas: HashMap::new(), names, knows_tools: true }
    }
}

pub(super) struct Cast<'a> {
    file: &'a schema::File,
    models: &'a Models,
    plugins: &'a Plugins,
    supplies: &'a Supplies,
    is_inner: bool,
    /// By index. `None` is one that is being made.
    subagents: HashMap<usize, Option<Subagent>>,
}

impl<'a> Cast<'a> {
    pub(super) fn new(
        file: &'a schema::File,
        models: &'a Models,
        plugins: &'a Plugins,
        supplies: &'a Supplies,
        is_inner: bool,
    ) -> Self {
        Self { file, models, plugins, supplies, is_inner, subagents: HashMap::new() }
    }

    pub(super) fn team(mut self, mut team: TeamBuilder) -> Result<TeamBuilder, TeamError> {
        let file = self.file;
        for (index, subagent) in file.subagents.iter().enumerate() {
            let place = ConfigPath::top("subagents").index(index).key("name");
            if file.subagent(&subagent.name) != Some(index) {
                return Err(TeamError::new(
                    place,
                    format!("two subagents are called `{}`", subagent.name),
                ));
            }
            _ = self.subagent(index, place)?;
        }
        for (index, agent) in file.agents.iter().enumerate() {
            let place = ConfigPath::top("agents").index(index);
            if agent.returns.is_some() {
                return Err(TeamError::new(
                    place.key("returns"),
                    "`returns` goes only under [[subagents]]",
                ));
            }
            team = team.member(self.member(agent, &place)?);
        }
        for (index, name) in file.hooks.iter().enumerate() {
            team = team.hook(self.plugins.role(
                name,
                ConfigPath::top("hooks").index(index),
                "hook",
                Plugin::hook,
            )?);
        }
        // A name that may be of a server's tool cannot be checked until the server has listed them.
        let knows_tools = self.supplies.knows_tools;
        let stop =
            file.stop.as_ref().map(|stop| stop.condition(&ConfigPath::top("stop"), knows_tools));
        let stop = stop.transpose()?;
        let mut team =
            file.state.iter().fold(team, |team, (key, value)| team.state(key, value.clone()));
        if knows_tools {
            team = file.repeatable.iter().fold(team, TeamBuilder::repeatable);
        }
        let team = team
            .description(&file.description)
            .maybe(stop, TeamBuilder::stop)
            .maybe(file.max_turns, TeamBuilder::max_turns)
            .maybe(file.task.as_ref(), TeamBuilder::default_task);
        pattern::arrange(team, file, self.models, self.plugins)
    }

    /// `wanted_at` is where it is named.
    fn subagent(&mut self, index: usize, wanted_at: ConfigPath) -> Result<Subagent, TeamError> {
        let (agent, place) =
            (&self.file.subagents[index], ConfigPath::top("subagents").index(index));
        if let Some(known) = self.subagents.get(&index) {
            return known.clone().ok_or_else(|| {
                TeamError::new(wanted_at, format!("`{}` would be its own tool", agent.name))
            });
        }
        if self.subagents.values().filter(|made| made.is_none()).count()
            >= Team::DEPTH_LIMIT as usize
        {
            return Err(TeamError::new(
                wanted_at,
                format!("teams may lie at most {} deep", Team::DEPTH_LIMIT),
            ));
        }
        self.subagents.insert(index, None);
        let made = Subagent::new(self.member(agent, &place)?)
            .map_err(|mistake| mistake.moved_to(&place))?;
        let made = if agent.returns == Some(Returns::All) { made.returning_all() } else { made };
        self.subagents.insert(index, Some(made.clone()));
        Ok(made)
    }

    fn member(&mut self, agent: &Agent, place: &ConfigPath) -> Result<Member, TeamError> {
        agent.check_kind(place)?;
        // An executor writes code only if it is given a model by name.
        let is_by_model = agent.kind == Kind::Assistant
            && agent.a2a.is_none()
            && (agent.team.is_none() || agent.report.is_some());
        let model = self
            .models
            .find(agent.model.as_deref(), place)?
            .filter(|_| is_by_model || agent.model.is_some());
        let plugin = agent
            .plugin
            .as_ref()
            .map(|name| self.plugins.role(name, place.key("plugin"), "agent", Plugin::agent));
        let view =
            agent.context.as_ref().map(|context| context.view(self.models, &place.key("context")));
        let schema = agent.output_schema.as_ref().and_then(|schema| match schema {
            Schema::File(path) => self.supplies.schemas.get(path).cloned(),
            Schema::Table(table) => Some(table.clone().into()),
        });
        let mut member = agent
            .member()
            .maybe(model, Member::with_model)
            .maybe(self.executor(agent, place)?, Member::with_agent)
            .maybe((agent.kind == Kind::Human).then_some(Human), Member::with_agent)
            .maybe(plugin.transpose()?, Member::with_agent)
            .maybe(view.transpose()?, Member::with_view)
            .maybe(schema, Member::with_output_schema)
            .maybe(
                agent.team.as_ref().and_then(|path| self.supplies.teams.get(path)).cloned(),
                Member::with_team,
            );
        if !agent.tools().any(|tool| self.plugins.assumed.iter().any(|assumed| assumed == tool)) {
            member = agent.approve.iter().fold(member, Member::with_approval);
        }
        if let Some(name) = &agent.a2a {
            let (place, known) = (place.key("a2a"), self.file.a2a.keys().map(String::as_str));
            let absent =
                TeamError::unknown(place.clone(), "[a2a] table with a `url` called", name, known);
            let tool = self
                .plugins
                .tools(&format!("{name}/{name}"), place.clone())
                .ok()
                .and_then(|mut tools| tools.pop())
                .ok_or(absent)?;
            return Ok(member.with_agent(peers::agent(&*tool, place)?).with_tool(tool));
        }
        for (index, name) in agent.tools().enumerate() {
            let place = place.key("tools").index(index);
            member = match self.file.subagent(name) {
                Some(subagent) => member.with_subagent(self.subagent(subagent, place)?),
                None => {
                    self.plugins.tools(name, place)?.into_iter().fold(member, Member::with_tool)
                }
            };
        }
        Ok(member)
    }

    fn executor(&self, agent: &Agent, place: &ConfigPath) -> Result<Option<CodeAgent>, TeamError> {
        let from = agent.from.as_ref().map(Names::as_slice);
        let known = || self.supplies.names.iter().map(String::as_str).chain(["user"]);
        let stranger = from.into_iter().flatten().find(|name| known().all(|known| known != *name));
        // An inner team hears the agents around it too.
        if let Some(stranger) = stranger.filter(|_| !self.is_inner) {
            return Err(TeamError::unknown(place.key("from"), "agent", stranger, known()));
        }
        let executor = CodeAgent::default()
            .maybe(from, CodeAgent::only_from)
            .maybe(agent.max_attempts.map(u32::from), CodeAgent::max_attempts);
        Ok((agent.kind == Kind::Executor).then_some(executor))
    }
}
