//! Finds the problems in one member's description.

use super::Member;
use crate::{
    model::{Model, estimate_tokens, with_fallbacks},
    types::{AfterTools, ConfigPath, TeamError},
};

/// Refuses settings that are out of range, or that do not go together.
pub(super) fn settings(member: &Member, path: &ConfigPath) -> Result<(), TeamError> {
    let is_public_team = member.public_team().is_some();
    if member.model.is_none() && member.agent.is_none() && !is_public_team {
        let problem = format!("the agent `{}` has no model", member.name);
        return Err(TeamError::new(path.clone(), problem)
            .or_hint("add a [models.default] table, or name a `model` or a `plugin` for it"));
    }
    let refuse_if = |is_wrong: bool, key, problem| {
        if is_wrong { Err(TeamError::of_key(path, key, problem)) } else { Ok(()) }
    };
    let has_team = member.team.is_some();
    let has_agent = member.agent.is_some();
    refuse_if(has_team && has_agent, "team", "does not go with a `plugin` or a `kind`")?;
    refuse_if(!has_team && member.report.is_some(), "report", "goes only beside `team`")?;

    let not_with_team = "do not go with `team`; give them to its agents";
    refuse_if(has_team && !member.tools.is_empty(), "tools", not_with_team)?;
    refuse_if(has_team && !member.handoffs.is_empty(), "handoffs", not_with_team)?;

    let only_with_report = "go with `team` only beside `report`";
    refuse_if(is_public_team && !member.instructions.is_blank(), "instructions", only_with_report)?;
    refuse_if(is_public_team && !member.notes.is_empty(), "notes", only_with_report)?;

    refuse_if(
        (has_agent || is_public_team) && member.output_schema.is_some(),
        "output_schema",
        "is only for an agent whose model writes its messages",
    )?;
    refuse_if(
        member.result_format.is_some() && member.after_tools != Some(AfterTools::Result),
        "result_format",
        r#"goes only beside after_tools = "result""#,
    )?;

    refuse_if(member.searches_tools && is_public_team, "tool_search", "does not go with `team`")?;

    let limits = &member.limits;
    let at_least_one = "must be at least 1";
    refuse_if(member.max_consecutive_turns == Some(0), "max_consecutive_turns", at_least_one)?;
    refuse_if(limits.rounds == Some(0), "max_tool_rounds", at_least_one)?;
    refuse_if(limits.failures == 0, "max_tool_failures", at_least_one)?;
    refuse_if(limits.repeats == 0, "max_repeated_calls", at_least_one)?;
    refuse_if(limits.parallel == 0, "max_parallel_calls", at_least_one)?;
    refuse_if(limits.output == 0, "max_tool_output", at_least_one)
}

/// Refuses a member that needs something that its model, or a fallback, is declared to lack.
pub(super) fn abilities(member: &Member, path: &ConfigPath) -> Result<(), TeamError> {
    let Some(model) = &member.model else { return Ok(()) };
    with_fallbacks(&**model).try_for_each(|model| abilities_of(member, model, path))
}

fn abilities_of(member: &Member, model: &dyn Model, path: &ConfigPath) -> Result<(), TeamError> {
    let refuse_if = |is_wrong: bool, key: &str, declared: &str| {
        if !is_wrong {
            return Ok(());
        }
        let name = &member.name;
        let model = model.name();
        let problem =
            format!("{name} cannot have `{key}` like this: its model {model} has {declared}");
        Err(TeamError::new(path.key(key), problem))
    };
    let profile = model.profile();

    // A custom agent can call its tools without its model.
    let cannot_call = member.agent.is_none() && profile.tools == Some(false);
    refuse_if(cannot_call && !member.tools.is_empty(), "tools", "tools = false")?;
    refuse_if(cannot_call && !member.handoffs.is_empty(), "handoffs", "tools = false")?;

    let lacks_json = profile.json == Some(false) && profile.structured_output != Some(true);
    refuse_if(lacks_json && member.output_schema.is_some(), "output_schema", "json = false")?;

    let is_too_large = |tokens: u64| profile.context_tokens.is_some_and(|size| tokens > size);
    let too_small = "fewer `context_tokens`";
    refuse_if(member.view.token_limit().is_some_and(is_too_large), "context", too_small)?;
    refuse_if(is_too_large(estimate_tokens(member.instructions().len())), "instructions", too_small)
}
