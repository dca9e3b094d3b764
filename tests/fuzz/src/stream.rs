//! Whatever a provider sends, the run ends, blames only the provider, and is stored as it was seen.
//!
//! An input's first line has a provider's name, a status and a content type. The rest is the body.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use folkmoot_host::{Member, Provider, Remote, StopKind, Team};
use serde_json::json;

use crate::{Harness, server::Server, split_line};

/// Each has a parser of its own, or its own rules in a shared one.
const PROVIDERS: [Provider; 6] = [
    Provider::Anthropic,
    Provider::DeepSeek,
    Provider::Gemini,
    Provider::Ollama,
    Provider::OpenAiResponses,
    Provider::OpenRouter,
];

/// A team for each provider, by the provider's name.
pub(crate) struct Teams(HashMap<String, Team>);

impl Teams {
    pub(crate) fn new(server: &Server) -> Result<Self> {
        let mut teams = HashMap::new();
        for provider in PROVIDERS {
            let model = Remote::builder(provider, "m")
                .base_url(format!("http://{}", server.address))
                .api_key("a-key-0123456789")
                .max_retries(0);
            let ann = Member::new("ann").with_model(model.build()?).max_tool_rounds(1);
            // The second turn sends the parsed reply back.
            let team = Team::builder("team").member(ann).max_turns(2).build()?;
            teams.insert(provider.to_string(), team);
        }
        Ok(Self(teams))
    }
}

pub(crate) async fn check(harness: &Harness, input: &[u8]) -> Result<()> {
    let (line, body) = split_line(input);
    let [provider, status, content_type] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        return Ok(());
    };
    let Some(team) = harness.streams.0.get(provider) else { return Ok(()) };
    let head = format!("HTTP/1.1 {status}\r\ncontent-type: {content_type}\r\n\r\n");
    harness.server.respond_with([head.as_bytes(), body].concat());

    let host = harness.host().build()?;
    let mut run = host.run(team, "Begin.");
    let id = run.id().to_owned();
    let mut seen = Vec::new();
    while let Some(event) = run.next_event().await {
        seen.push(json!(event));
    }
    let stop = run.finish().await.stop;
    let is_providers = stop.detail.starts_with(&format!("{provider}/m: "));
    ensure!(stop.kind != StopKind::Error || is_providers, "{}", stop.detail);
    seen.retain(|event| event["type"] != "text_delta");
    let stored = host.recording(&id).await?.events()?;
    ensure!(json!(stored) == json!(seen), "{stored:?} is stored for {seen:?}");
    Ok(())
}
