//! Finds the problems that lie between a team's parts, such as a name that refers to nobody.

use std::collections::HashMap;

use super::{Member, Pattern, Team, TeamBuilder, stop::KnownNames};
use crate::types::{ConfigPath, TeamError, ToolSpec, USER, normalize_name};

pub(super) fn team(team: &TeamBuilder) -> Result<(), TeamError> {
    check_member_names(&team.members)?;
    check_shape(team)?;
    check_handoffs(team)?;
    check_transitions(team)?;

    let models = team.models();
    let unpriced = models.iter().find(|model| model.profile().price.is_none());
    let mut names =
        KnownNames { unpriced_model: unpriced.map(|model| model.name()), ..KnownNames::default() };
    for member in &team.members {
        collect_names(member, true, &mut names);
    }
    for (index, tool) in team.repeatable.iter().enumerate() {
        if !names.tools.contains(&tool.as_str()) {
            let path = ConfigPath::top("repeatable").index(index);
            return Err(TeamError::unknown(path, "tool", tool, names.tools));
        }
    }
    // The user speaks in the chat only to answer a handoff.
    if names.receivers.contains(&USER) {
        names.speakers.push(USER);
    }
    if let Some(stop) = &team.stop {
        stop.check(&ConfigPath::top("stop"), &names)?;
    }
    // A view may also name the user for the sake of the task.
    names.speakers.push(USER);
    check_views(team, &names.speakers)
}

fn check_member_names(members: &[Member]) -> Result<(), TeamError> {
    if members.is_empty() {
        return Err(TeamError::new(ConfigPath::top("agents"), "the team has no agents")
            .or_hint("add an [[agents]] table with a `name`"));
    }
    let mut seen = HashMap::new();
    for (index, name) in members.iter().map(Member::name).enumerate() {
        let problem = match seen.insert(normalize_name(name), name) {
            _ if name.trim().is_empty() => "an agent's name is empty".into(),
            _ if name == USER => format!("`{USER}` is the name of whoever gives the task"),
            Some(earlier) if earlier == name => format!("two agents are called `{name}`"),
            Some(earlier) => {
                format!("a model could not tell the agents `{earlier}` and `{name}` apart")
            }
            None => continue,
        };
        let path = ConfigPath::top("agents").index(index).key("name");
        return Err(TeamError::new(path, problem).or_hint("give it a name of its own"));
    }
    Ok(())
}

fn check_shape(team: &TeamBuilder) -> Result<(), TeamError> {
    if team.max_turns == Some(0) {
        return Err(TeamError::of_key(&ConfigPath::default(), "max_turns", "must be at least 1"));
    }
    if team.depth() > Team::DEPTH_LIMIT {
        let problem = format!("teams may lie at most {} deep", Team::DEPTH_LIMIT);
        return Err(TeamError::new(ConfigPath::top("agents"), problem));
    }
    let has_selector = team.all_selectors().next().is_some() || !team.transitions.is_empty();
    if has_selector && !matches!(team.pattern, Pattern::RoundRobin) {
        let problem = "this pattern chooses the speakers by itself, and takes no selector";
        return Err(TeamError::new(ConfigPath::top("pattern"), problem));
    }
    Ok(())
}

/// A receiver that is not a member must be the user, or one on which the chat stops.
fn check_handoffs(team: &TeamBuilder) -> Result<(), TeamError> {
    let stops_on = |name: &str| team.stop.as_ref().is_some_and(|stop| stop.has_handoff_to(name));
    for (member_index, member) in team.members.iter().enumerate() {
        for (index, handoff) in member.handoffs.iter().enumerate() {
            if !is_speaker(team, &handoff.to) && !stops_on(&handoff.to) {
                let path = ConfigPath::top("agents").index(member_index).key("handoffs");
                return Err(unknown_speaker(team, path.index(index), &handoff.to));
            }
        }
    }
    Ok(())
}

fn check_transitions(team: &TeamBuilder) -> Result<(), TeamError> {
    for (speaker, followers) in &team.transitions {
        let path = ConfigPath::top("selector").key("transitions").key(speaker);
        if !is_speaker(team, speaker) {
            return Err(unknown_speaker(team, path, speaker));
        }
        for (index, name) in followers.iter().enumerate() {
            if name == USER || !is_speaker(team, name) {
                let members = team.members.iter().map(Member::name);
                return Err(TeamError::unknown(path.index(index), "agent", name, members));
            }
        }
    }
    Ok(())
}

fn check_views(team: &TeamBuilder, speakers: &[&str]) -> Result<(), TeamError> {
    // An inner team may also see speakers that are not known yet.
    let speakers = (!team.is_inner).then_some(speakers);
    for (index, member) in team.members.iter().enumerate() {
        member.view.check(&ConfigPath::top("agents").index(index).key("context"), speakers)?;
    }
    for selector in team.all_selectors() {
        selector.model_view().check(&ConfigPath::top("selector").key("context"), speakers)?;
    }
    Ok(())
}

fn is_speaker(team: &TeamBuilder, name: &str) -> bool {
    name == USER || team.members.iter().any(|member| member.name() == name)
}

fn unknown_speaker(team: &TeamBuilder, path: ConfigPath, name: &str) -> TeamError {
    TeamError::unknown(path, "agent", name, team.members.iter().map(Member::name).chain([USER]))
}

/// `is_public` says whether the member's messages reach the outermost chat.
fn collect_names<'a>(member: &'a Member, is_public: bool, names: &mut KnownNames<'a>) {
    names.tools.extend(member.tools().map(ToolSpec::name));
    if is_public {
        names.speakers.push(member.name());
        names.receivers.extend(member.handoffs.iter().map(|handoff| handoff.to.as_str()));
    }
    let is_team_public = is_public && member.public_team().is_some();
    for inner in member.inner_teams().flat_map(Team::members) {
        collect_names(inner, is_team_public, names);
    }
}
