//! Turns a parsed team file into the same description that a program would build in code.

use folkmoot_core::Place;

use super::{
    code,
    models::Models,
    plugins::Plugins,
    schema::{self, Kind, Pattern},
    values::{Maybe as _, Names},
};
use crate::{CodeAgent, Member, Mistake, ModelSelector, Plugin, TeamBuilder};

pub(super) fn team(
    mut team: TeamBuilder,
    file: schema::File,
    models: &Models,
    plugins: &Plugins,
) -> Result<TeamBuilder, Mistake> {
    let names: Vec<_> = file.agents.iter().map(|agent| agent.name.clone()).collect();
    for (index, agent) in file.agents.into_iter().enumerate() {
        team = team.member(member(
            agent,
            &Place::top("agents").index(index),
            &names,
            models,
            plugins,
        )?);
    }
    for (index, name) in file.hooks.iter().enumerate() {
        team = team.hook(plugins.role(
            name,
            Place::top("hooks").index(index),
            "hook",
            Plugin::hook,
        )?);
    }
    let stop = file.stop.map(|stop| stop.condition(&Place::top("stop"))).transpose()?;
    let team = team
        .maybe(stop, TeamBuilder::stop)
        .maybe(file.max_turns, TeamBuilder::max_turns)
        .maybe(file.task, TeamBuilder::default_task);
    match (file.pattern, file.selector) {
        (Pattern::RoundRobin, None) => Ok(team),
        (Pattern::RoundRobin, Some(_)) => {
            Err(Mistake::new(Place::top("selector"), "a round robin has no selector")
                .or_hint(r#"put pattern = "selector" at the top of the file"#))
        }
        (Pattern::Selector, table) => selectors(team, table.unwrap_or_default(), models, plugins),
    }
}

fn selectors(
    team: TeamBuilder,
    table: schema::Selector,
    models: &Models,
    plugins: &Plugins,
) -> Result<TeamBuilder, Mistake> {
    let place = Place::top("selector");
    let plugin = table
        .plugin
        .map(|name| plugins.role(&name, place.key("plugin"), "selector", Plugin::selector))
        .transpose()?;
    // Beside a plugin, a model chooses only if something about it is set.
    let wants_model = plugin.is_none()
        || table.model.is_some()
        || table.prompt.is_some()
        || table.max_attempts.is_some();
    let team = team.allow_repeat(table.allow_repeat).maybe(plugin, TeamBuilder::selector);
    if !wants_model {
        return Ok(team);
    }
    let model = models.find(table.model.as_deref(), &place)?.ok_or_else(|| {
        Mistake::new(Place::top("pattern"), "the selector has no model").or_hint(
            "name a `model` or a `plugin` under [selector], or add a [models.default] table",
        )
    })?;
    let selector = ModelSelector::new(model)
        .maybe(table.prompt, ModelSelector::prompt)
        .maybe(table.max_attempts.map(u32::from), ModelSelector::max_attempts);
    Ok(team.model_selector(selector))
}

fn member(
    mut agent: schema::Agent,
    place: &Place,
    names: &[String],
    models: &Models,
    plugins: &Plugins,
) -> Result<Member, Mistake> {
    let executor = executor(&mut agent, place, names)?;
    // An executor writes code only if it is given a model by name.
    let model = models
        .find(agent.model.as_deref(), place)?
        .filter(|_| executor.is_none() || agent.model.is_some());
    let plugin = agent
        .plugin
        .map(|name| plugins.role(&name, place.key("plugin"), "agent", Plugin::agent))
        .transpose()?;
    let member = Member::new(agent.name)
        .with_description(agent.description)
        .with_instructions(agent.instructions)
        .maybe(model, Member::with_model)
        .maybe(executor, Member::with_agent)
        .maybe(plugin, Member::with_agent)
        .maybe(agent.max_consecutive_turns, Member::max_consecutive_turns)
        .maybe(agent.max_tool_rounds, Member::max_tool_rounds)
        .maybe(agent.max_tool_failures, Member::max_tool_failures)
        .maybe(agent.max_repeated_calls, Member::max_repeated_calls)
        .maybe(agent.max_parallel_calls, Member::max_parallel_calls)
        .maybe(
            agent.max_tool_output.map(|size| size.0.try_into().unwrap_or(usize::MAX)),
            Member::max_tool_output,
        );
    agent.tools.iter().enumerate().try_fold(member, |member, (index, name)| {
        Ok(plugins
            .tools(name, place.key("tools").index(index))?
            .into_iter()
            .fold(member, Member::with_tool))
    })
}

/// The agent of `kind = "executor"`, which is given the tool that it runs code with.
fn executor(
    agent: &mut schema::Agent,
    place: &Place,
    names: &[String],
) -> Result<Option<CodeAgent>, Mistake> {
    let refuse = |key, fault| Err(Mistake::new(place.key(key), format!("`{key}` {fault}")));
    match agent.kind {
        Kind::Assistant if agent.from.is_some() => {
            return refuse("from", r#"goes only with kind = "executor""#);
        }
        Kind::Assistant if agent.max_attempts.is_some() => {
            return refuse("max_attempts", r#"goes only with kind = "executor""#);
        }
        Kind::Assistant => return Ok(None),
        Kind::Executor if agent.plugin.is_some() => {
            return refuse("plugin", r#"does not go with kind = "executor""#);
        }
        Kind::Executor => {}
    }
    let from = agent.from.take().map(Names::into_vec);
    let known = || names.iter().map(String::as_str).chain(["user"]);
    if let Some(stranger) = from.iter().flatten().find(|name| known().all(|known| known != *name)) {
        return Err(Mistake::unknown(place.key("from"), "agent", stranger, known()));
    }
    if agent.tools.iter().all(|tool| tool != code::TOOL) {
        agent.tools.push(code::TOOL.into());
    }
    let executor = CodeAgent::default().maybe(from, CodeAgent::only_from);
    Ok(Some(executor.maybe(agent.max_attempts.map(u32::from), CodeAgent::max_attempts)))
}
