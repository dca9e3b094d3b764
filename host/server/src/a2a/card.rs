//! Describes teams as Agent Cards.

use std::{cmp::Reverse, collections::HashMap};

use a2a::{
    AgentCapabilities, AgentCard, AgentInterface, AgentSkill, HttpAuthSecurityScheme,
    SecurityScheme,
};
use axum::{Json, http::HeaderMap};
use folkmoot_host::Team;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    app::AppState,
    auth,
    caller::Caller,
    error::ApiError,
    extract::{Path, Query},
    settings::Settings,
    teams::no_such_team,
};

pub(super) async fn read(
    app: AppState,
    Path(team): Path<String>,
    headers: HeaderMap,
) -> Result<Json<AgentCard>, ApiError> {
    let team = app.teams.get(&team)?;
    // A 401 would tell a stranger that the team exists.
    if team.source().users.is_some() {
        let identity = auth::authenticate(&app, &headers).await;
        if !identity.is_ok_and(|identity| identity.may_use(&team)) {
            return Err(no_such_team(team.name()));
        }
    }
    let needs_key = !auth::is_open(&app).await?;
    Ok(Json(agent_card(&team, &app.settings, &headers, needs_key)))
}

#[derive(Deserialize)]
pub(super) struct SearchQuery {
    #[serde(default)]
    skill: String,
}

/// Returns the cards whose skills contain any word of the query, best match first.
pub(super) async fn search(
    app: AppState,
    caller: Caller,
    Query(query): Query<SearchQuery>,
    headers: HeaderMap,
) -> Result<Json<Value>, ApiError> {
    let needs_key = !auth::is_open(&app).await?;
    let query = query.skill.to_lowercase();
    let words: Vec<_> = query
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let mut cards: Vec<_> = caller
        .teams()
        .iter()
        .map(|team| agent_card(team, &app.settings, &headers, needs_key))
        .collect();
    cards.retain(|card| words.is_empty() || count_matches(card, &words) > 0);
    cards.sort_by_cached_key(|card| Reverse(count_matches(card, &words)));
    Ok(Json(json!({ "agents": cards })))
}

fn count_matches(card: &AgentCard, words: &[&str]) -> usize {
    let text: String = card
        .skills
        .iter()
        .flat_map(|skill| [&skill.name, &skill.description].into_iter().chain(&skill.tags))
        .map(|text| text.to_lowercase() + " ")
        .collect();
    words.iter().filter(|word| text.contains(**word)).count()
}

fn agent_card(team: &Team, settings: &Settings, headers: &HeaderMap, needs_key: bool) -> AgentCard {
    let url = format!("{}/a2a/{}", settings.base_url(headers), percent_encode(team.name()));
    let mut card = AgentCard {
        name: team.name().into(),
        description: description(team),
        skills: skills(team),
        version: env!("CARGO_PKG_VERSION").into(),
        supported_interfaces: vec![AgentInterface::new(url, a2a::TRANSPORT_PROTOCOL_JSONRPC)],
        capabilities: AgentCapabilities { streaming: Some(true), ..Default::default() },
        default_input_modes: ["text/plain", "application/json", "image/png", "image/jpeg"]
            .map(Into::into)
            .into(),
        default_output_modes: ["text/plain", "image/png"].map(Into::into).into(),
        security_schemes: None,
        security_requirements: None,
        provider: None,
        documentation_url: None,
        icon_url: None,
        signatures: None,
    };
    if needs_key {
        let bearer = SecurityScheme::HttpAuth(HttpAuthSecurityScheme {
            scheme: "Bearer".into(),
            description: None,
            bearer_format: None,
        });
        card.security_schemes = Some(HashMap::from([("bearer".into(), bearer)]));
        card.security_requirements = Some(vec![HashMap::from([("bearer".into(), Vec::new())])]);
    }
    card
}

fn description(team: &Team) -> String {
    if team.description().is_empty() {
        format!("A team of {}.", member_names(team).join(", "))
    } else {
        team.description().into()
    }
}

/// The whole team is one skill, and each member that has a description is another.
fn skills(team: &Team) -> Vec<AgentSkill> {
    let mut skills = vec![skill("team", team.name(), &description(team), member_names(team))];
    for member in team.members().filter(|member| !member.description().is_empty()) {
        let id = format!("agent/{}", member.name());
        let tools = member.tools().map(|tool| tool.name());
        let tags = tools.chain([member.name()]).map(Into::into).collect();
        skills.push(skill(&id, member.name(), member.description(), tags));
    }
    skills
}

fn skill(id: &str, name: &str, description: &str, tags: Vec<String>) -> AgentSkill {
    AgentSkill {
        id: id.into(),
        name: name.into(),
        description: description.into(),
        tags,
        // The team's default task is not used as an example, because anyone may read a card.
        examples: None,
        input_modes: None,
        output_modes: None,
        security_requirements: None,
    }
}

fn member_names(team: &Team) -> Vec<String> {
    team.members().map(|member| member.name().into()).collect()
}

fn percent_encode(segment: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    segment.bytes().map(encode).collect()
}
