//! The tools through which a model, or a [`PeerAgent`](crate::PeerAgent), reaches remote agents.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{Content, ToolOutput, ToolSpec, text::suggest},
};
use serde::Deserialize as _;
use serde_json::{Value, json};

use crate::{
    card::Card,
    exchange::{self, PeerMessage},
    transport::{BoxError, PeerSettings},
};

pub(crate) struct PeerTool {
    peer: PeerSettings,
    spec: ToolSpec,
    action: Action,
}

enum Action {
    /// Sends a message to the peer itself.
    Send,
    /// Searches the peer's registry.
    FindAgents,
    /// Sends a message to an agent in the peer's registry.
    Delegate,
}

impl PeerTool {
    pub(crate) fn send(peer: PeerSettings, name: &str) -> Self {
        let description =
            format!("Sends a message to the remote agent {name}, and gives its answer.");
        let spec = ToolSpec::new(name, description, message_parameters());
        Self { peer, spec, action: Action::Send }
    }

    pub(crate) fn find_agents(peer: PeerSettings) -> Self {
        let skill =
            string_parameter("A few words on what is needed. Leave it out to list them all.");
        let spec = ToolSpec::new(
            "find_agents",
            "Searches a registry for remote agents that have a skill.",
            json!({ "properties": { "skill": skill } }),
        );
        Self { peer, spec, action: Action::FindAgents }
    }

    pub(crate) fn delegate(peer: PeerSettings) -> Self {
        let mut parameters = message_parameters();
        parameters["properties"]["agent"] = string_parameter("Its name, from find_agents.");
        parameters["required"] = json!(["agent", "message"]);
        let spec = ToolSpec::new(
            "delegate",
            "Sends a message to an agent of the registry, and gives its answer.",
            parameters,
        );
        Self { peer, spec, action: Action::Delegate }
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<Content, BoxError> {
        let argument = |name: &str| arguments[name].as_str().unwrap_or_default();
        let card = match self.action {
            Action::Send => Card::fetch(&self.peer).await?,
            Action::Delegate => self.card_named(argument("agent")).await?,
            Action::FindAgents => {
                let cards = Card::search(&self.peer, argument("skill")).await?;
                return Ok(cards.iter().map(summary).collect::<Value>().to_string().into());
            }
        };
        let message = PeerMessage::deserialize(arguments)?;
        exchange::send(&self.peer, &card, message, context.idempotency_key()).await
    }

    /// Finds an agent in the registry. A model passes only a name, so it cannot make the host send
    /// a request to a URL of its choice.
    async fn card_named(&self, name: &str) -> Result<Card, BoxError> {
        let mut cards = Card::search(&self.peer, "").await?;
        if let Some(position) = cards.iter().position(|card| card.name == name) {
            return Ok(cards.swap_remove(position));
        }
        let hint = suggest(name, cards.iter().map(|card| &*card.name)).unwrap_or_default();
        Err(format!("the registry has no agent `{name}`; {hint}").into())
    }
}

#[async_trait]
impl Tool for PeerTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        matches!(self.action, Action::FindAgents)
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let limit = self.peer.timeout;
        match tokio::time::timeout(limit, self.run(&arguments, context)).await {
            Ok(Ok(content)) => ToolOutput::ok(content),
            Ok(Err(error)) => ToolOutput::error(format!("The remote agent failed: {error}")),
            Err(_) => ToolOutput::error(format!("The remote agent gave no answer in {limit:?}.")),
        }
    }
}

/// Returns the schema of a [`PeerMessage`].
fn message_parameters() -> Value {
    let properties = json!({
        "message": string_parameter("All that it needs: it does not see this chat."),
        "context": string_parameter("From its last answer, to carry that conversation on."),
        "task": string_parameter("From its last answer, if that asked for something."),
    });
    json!({ "properties": properties, "required": ["message"] })
}

fn string_parameter(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

/// Returns what a model is shown of a card.
fn summary(card: &Card) -> Value {
    let skills = card.skills.iter().map(|skill| format!("{}: {}", skill.name, skill.description));
    let skills: Value = skills.collect();
    json!({ "agent": card.name, "description": card.description, "skills": skills })
}
