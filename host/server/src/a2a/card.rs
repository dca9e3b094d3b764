//! Agent Cards, made from teams.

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
    Fault, Settings, State,
    fault::{Path, Query},
    guard::base_url,
};

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    skill: String,
}

pub(super) async fn card(
    app: State,
    Path(team): Path<String>,
    headers: HeaderMap,
) -> Result<Json<AgentCard>, Fault> {
    Ok(Json(of(&app.teams.get(&team)?, &app.settings, &headers)))
}

/// The cards whose skills have any of the words, those with most first.
pub(super) async fn registry(
    app: State,
    Query(Search { skill }): Query<Search>,
    headers: HeaderMap,
) -> Json<Value> {
    let skill = skill.to_lowercase();
    let words: Vec<_> = skill
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let score = |card: &AgentCard| {
        let texts = card
            .skills
            .iter()
            .flat_map(|skill| [&skill.name, &skill.description].into_iter().chain(&skill.tags));
        let text = texts.map(|text| text.to_lowercase() + " ").collect::<String>();
        words.iter().filter(|word| text.contains(**word)).count()
    };
    let mut cards: Vec<_> =
        app.teams.all().iter().map(|team| of(team, &app.settings, &headers)).collect();
    cards.retain(|card| words.is_empty() || score(card) > 0);
    cards.sort_by_cached_key(|card| Reverse(score(card)));
    Json(json!({ "agents": cards }))
}

/// The team is one skill, and each agent that has a description another. Anyone may read a card,
/// so the team's task is not its example.
fn of(team: &Team, settings: &Settings, headers: &HeaderMap) -> AgentCard {
    let names: Vec<_> = team.members().map(|member| member.name().to_owned()).collect();
    let description = match team.description() {
        "" => format!("A team of {}.", names.join(", ")),
        given => given.into(),
    };
    let skill = |id: String, name: &str, description: &str, tags| {
        let (name, description) = (name.into(), description.into());
        AgentSkill {
            id,
            name,
            description,
            tags,
            examples: None,
            input_modes: None,
            output_modes: None,
            security_requirements: None,
        }
    };
    let whole = skill("team".into(), team.name(), &description, names);
    let members = team.members().filter(|member| !member.description().is_empty()).map(|member| {
        let tags =
            member.tools().map(|tool| tool.name()).chain([member.name()]).map(Into::into).collect();
        skill(format!("agent/{}", member.name()), member.name(), member.description(), tags)
    });
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    let url = format!(
        "{}/a2a/{}",
        base_url(settings, headers),
        team.name().bytes().map(escape).collect::<String>()
    );
    let bearer = SecurityScheme::HttpAuth(HttpAuthSecurityScheme {
        scheme: "Bearer".into(),
        description: None,
        bearer_format: None,
    });
    AgentCard {
        name: team.name().into(),
        skills: [whole].into_iter().chain(members).collect(),
        description,
        version: env!("CARGO_PKG_VERSION").into(),
        supported_interfaces: vec![AgentInterface::new(url, a2a::TRANSPORT_PROTOCOL_JSONRPC)],
        capabilities: AgentCapabilities { streaming: Some(true), ..Default::default() },
        default_input_modes: ["text/plain", "application/json", "image/png", "image/jpeg"]
            .map(Into::into)
            .into(),
        default_output_modes: ["text/plain", "image/png"].map(Into::into).into(),
        security_schemes: settings
            .token
            .as_ref()
            .map(|_| HashMap::from([("bearer".into(), bearer)])),
        security_requirements: settings
            .token
            .as_ref()
            .map(|_| vec![HashMap::from([("bearer".into(), Vec::new())])]),
        provider: None,
        documentation_url: None,
        icon_url: None,
        signatures: None,
    }
}
