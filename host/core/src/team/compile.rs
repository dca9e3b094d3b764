//! Turns a checked description into a team that is ready to run.

use std::{collections::BTreeMap, iter, sync::Arc};

use super::{
    BoundedView, CompiledMember, StopCondition, Team, TeamBuilder, TeamInner,
    pattern::CompiledPattern, until::Until, variables,
};
use crate::{
    journal::TeamFingerprint,
    model::Model,
    role::Selector,
    types::{ConfigPath, State, TeamError, secrets::Secrets},
};

/// The limit on turns of a team that has no other bound.
const DEFAULT_MAX_TURNS: u32 = 100;

pub(super) fn team(team: TeamBuilder) -> Result<Team, TeamError> {
    let models = team.models();
    let secrets = secrets(&team, &models);
    let mut members = Vec::new();
    for (index, member) in team.members.iter().enumerate() {
        let path = ConfigPath::top("agents").index(index);
        members.push(Arc::new(CompiledMember::new(member, &path, &team.members, &secrets)?));
    }
    let can_stop = team.stop.is_some() || team.until.is_some() || team.max_turns.is_some();
    let pattern = CompiledPattern::new(&team.pattern, &team.members, can_stop)?;
    let is_open = matches!(pattern, CompiledPattern::Open);
    let default_max_turns = (!is_bounded(&team, &pattern, &models)).then_some(DEFAULT_MAX_TURNS);

    Ok(Team(Arc::new(TeamInner {
        initial_state: initial_state(&team, &secrets)?,
        variables: variables::declared(&team)?,
        fingerprint: fingerprint(&team, &members, &secrets),
        bounded_views: bounded_views(&team),
        depth: team.depth(),
        selectors: selectors(&team, &pattern),
        allow_repeat: team.allow_repeat || members.len() == 1 || !is_open,
        max_turns: team.max_turns.or(default_max_turns),
        member_info: members.iter().map(|member| member.info.clone()).collect(),
        name: team.name,
        description: team.description,
        task: team.task,
        source: team.source,
        hooks: team.hooks,
        transitions: team.transitions,
        stop: team.stop,
        repeatable: team.repeatable,
        members,
        pattern,
        models,
        secrets,
    })))
}

/// The team's selectors, in the order in which they are asked.
fn selectors(team: &TeamBuilder, pattern: &CompiledPattern) -> Vec<Arc<dyn Selector>> {
    let until = team.until.clone().map(|condition| Arc::new(Until(condition)) as _);
    until.into_iter().chain(team.all_selectors().cloned()).chain(pattern.selector()).collect()
}

/// Whether every run of the team is sure to end.
fn is_bounded(team: &TeamBuilder, pattern: &CompiledPattern, models: &[Arc<dyn Model>]) -> bool {
    // A member with an agent or a team of its own need never ask a model.
    let spends_tokens =
        team.members.iter().any(|member| member.agent.is_none() && member.team.is_none());
    let is_paid =
        |model: &Arc<dyn Model>| model.profile().price.is_some_and(|price| price.output > 0.0);
    let spends_money = spends_tokens && models.iter().all(is_paid);
    pattern.is_finite()
        || team.stop.as_ref().is_some_and(|stop| stop.is_sure_to_hold(spends_tokens, spends_money))
}

fn bounded_views(team: &TeamBuilder) -> Option<Vec<BoundedView>> {
    let may_read_whole_chat = !team.hooks.is_empty()
        || !team.selectors.is_empty()
        || team.until.is_some()
        || team.inner_teams().next().is_some()
        || team.members.iter().any(|member| member.agent.is_some());
    if may_read_whole_chat {
        return None;
    }
    let mut views = Vec::new();
    for member in &team.members {
        views.push(BoundedView { member: Some(member.name.clone()), view: member.view.clone() });
    }
    if let Some(selector) = &team.model_selector {
        views.push(BoundedView { member: None, view: selector.model_view() });
    }
    views.iter().all(|each| each.view.keeps_only_latest()).then_some(views)
}

fn secrets(team: &TeamBuilder, models: &[Arc<dyn Model>]) -> Secrets {
    let mut values = team.secrets.clone();
    values.extend(models.iter().flat_map(|model| model.secrets()));
    values.extend(team.inner_teams().flat_map(|inner| inner.0.secrets.all()).cloned());
    Secrets::new(values)
}

fn initial_state(team: &TeamBuilder, secrets: &Secrets) -> Result<State, TeamError> {
    let inner = team.inner_teams().flat_map(|inner| inner.0.initial_state.iter());
    let mut state = State::default();
    for (key, value) in inner.chain(&team.state) {
        state.set(key, value.clone(), secrets).map_err(|error| {
            TeamError::new(ConfigPath::top("state").key(key), error.to_string())
        })?;
    }
    Ok(state)
}

/// The names of the parts are stored, so they must never change.
fn fingerprint(
    team: &TeamBuilder,
    members: &[Arc<CompiledMember>],
    secrets: &Secrets,
) -> TeamFingerprint {
    let mut parts = team.source.hashes.clone();
    let mut former = team.source.former_hashes.clone();
    let mut authored = BTreeMap::new();
    for (compiled, member) in iter::zip(members, &team.members) {
        let name = format!("the agent `{}`", member.name);
        if let Some(hash) = compiled.authored_hash(member) {
            authored.insert(name.clone(), hash);
        }
        parts.insert(name, compiled.hash());
        let under_member = |(part, hash): (&String, &String)| {
            (format!("{part} under `{}`", member.name), hash.clone())
        };
        for inner in member.inner_teams().map(|team| &team.0.fingerprint) {
            parts.extend(inner.parts.iter().map(under_member));
            authored.extend(inner.authored.iter().map(under_member));
            former.extend(inner.former.iter().map(under_member));
        }
    }
    let own_words = team.stop.iter().flat_map(StopCondition::words);
    let inner_words = team.inner_teams().flat_map(|inner| inner.0.fingerprint.stop_words.clone());
    TeamFingerprint {
        origin: secrets.redact_json(team.source.origin.clone()),
        parts,
        revision: TeamFingerprint::REVISION,
        authored,
        stop_words: own_words.map(|word| secrets.redact(word)).chain(inner_words).collect(),
        former,
    }
}
