//! Turns a parsed team file into the same description that a program would build in code.

use folkmoot_core::Place;

use super::{
    models::Models,
    plugins::Plugins,
    schema::{self, Pattern},
    values::Maybe as _,
};
use crate::{Member, Mistake, ModelSelector, Plugin, TeamBuilder};

pub(super) fn team(
    mut team: TeamBuilder,
    file: schema::File,
    models: &Models,
    plugins: &Plugins,
) -> Result<TeamBuilder, Mistake> {
    for (index, agent) in file.agents.into_iter().enumerate() {
        team = team.member(member(agent, &Place::top("agents").index(index), models, plugins)?);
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
        .map(|name| plugins.role(&name, &place, "selector", Plugin::selector))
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
    agent: schema::Agent,
    place: &Place,
    models: &Models,
    plugins: &Plugins,
) -> Result<Member, Mistake> {
    let plugin =
        agent.plugin.map(|name| plugins.role(&name, place, "agent", Plugin::agent)).transpose()?;
    let member = Member::new(agent.name)
        .with_description(agent.description)
        .with_instructions(agent.instructions)
        .maybe(models.find(agent.model.as_deref(), place)?, Member::with_model)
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
        Ok(member.with_tool(plugins.tool(name, place.key("tools").index(index))?))
    })
}
