//! The tools by which a model, or a [`PeerAgent`](crate::PeerAgent), reaches remote agents.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{Content, ToolOutput, ToolSpec, text::suggest},
};
use serde::Deserialize as _;
use serde_json::{Value, json};

use crate::{
    Peer,
    card::Card,
    exchange::{Failure, Letter},
};

pub(crate) struct PeerTool {
    peer: Peer,
    spec: ToolSpec,
    job: Job,
}

enum Job {
    Ask,
    Find,
    Delegate,
}

pub(crate) fn ask(peer: Peer, name: &str) -> PeerTool {
    let spec = ToolSpec::new(
        name,
        format!("Sends a message to the remote agent {name}, and gives its answer."),
        letter(),
    );
    PeerTool { peer, spec, job: Job::Ask }
}

pub(crate) fn find(peer: Peer) -> PeerTool {
    let skill = json!({ "type": "string", "description": "A few words on what is needed. Leave it out to list them all." });
    let spec = ToolSpec::new(
        "find_agents",
        "Searches a registry for remote agents that have a skill.",
        json!({ "properties": { "skill": skill } }),
    );
    PeerTool { peer, spec, job: Job::Find }
}

pub(crate) fn delegate(peer: Peer) -> PeerTool {
    let mut parameters = letter();
    parameters["properties"]["agent"] =
        json!({ "type": "string", "description": "Its name, from find_agents." });
    parameters["required"] = json!(["agent", "message"]);
    let spec = ToolSpec::new(
        "delegate",
        "Sends a message to an agent of the registry, and gives its answer.",
        parameters,
    );
    PeerTool { peer, spec, job: Job::Delegate }
}

fn letter() -> Value {
    let text = |description| json!({ "type": "string", "description": description });
    let properties = json!({
        "message": text("All that it needs: it does not see this chat."),
        "context": text("From its last answer, to carry that conversation on."),
        "task": text("From its last answer, if that asked for something."),
    });
    json!({ "properties": properties, "required": ["message"] })
}

#[async_trait]
impl Tool for PeerTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        matches!(self.job, Job::Find)
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        match tokio::time::timeout(self.peer.timeout, self.work(&arguments, context)).await {
            Ok(Ok(content)) => ToolOutput::ok(content),
            Ok(Err(error)) => ToolOutput::error(format!("The remote agent failed: {error}")),
            Err(_) => ToolOutput::error(format!(
                "The remote agent gave no answer in {:?}.",
                self.peer.timeout
            )),
        }
    }
}

impl PeerTool {
    async fn work(&self, arguments: &Value, context: &ToolContext) -> Result<Content, Failure> {
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        let card = match self.job {
            Job::Ask => self.peer.card().await?,
            Job::Find => {
                let cards = self.peer.cards(text("skill")).await?;
                let describe = |card: &Card| {
                    let skills: Value = card
                        .skills
                        .iter()
                        .map(|skill| format!("{}: {}", skill.name, skill.description))
                        .collect();
                    json!({ "agent": card.name, "description": card.description, "skills": skills })
                };
                return Ok(cards.iter().map(describe).collect::<Value>().to_string().into());
            }
            // By name alone, so that a model cannot lead the host to a URL of its own.
            Job::Delegate => {
                let (cards, name) = (self.peer.cards("").await?, text("agent"));
                let hint = suggest(name, cards.iter().map(|card| &*card.name)).unwrap_or_default();
                cards
                    .into_iter()
                    .find(|card| card.name == name)
                    .ok_or(format!("the registry has no agent `{name}`; {hint}"))?
            }
        };
        self.peer.send(&card, Letter::deserialize(arguments)?, context.idempotency_key()).await
    }
}
