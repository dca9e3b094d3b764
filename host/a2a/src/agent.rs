//! An agent whose turns are taken by a remote agent.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Agent, Turn, TurnError},
    types::{Content, Message},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::exchange::PeerMessage;

const STATE_KEY: &str = "a2a";

/// Makes a remote agent a member of a team. On each turn it sends the remote agent the messages
/// since its last turn, and the answer becomes the member's message.
///
/// It sends them by calling a [`Peer::tool`](crate::Peer::tool) that its member must have. Each
/// exchange is therefore recorded as a tool call, and a resume or a replay does not repeat it.
///
/// ```
/// # use folkmoot_a2a::{Peer, PeerAgent};
/// # use folkmoot_core::team::Member;
/// let tool = Peer::new("https://agents.example.com/a2a/billing")?.tool("billing");
/// let member = Member::new("Billing").with_tool(tool).with_agent(PeerAgent::new("billing"));
/// # Ok::<(), folkmoot_a2a::PeerError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PeerAgent {
    tool: String,
}

/// What the agent keeps between turns. The journal stores the names of these fields.
#[derive(Default, Serialize, Deserialize)]
struct PeerState {
    /// How many of the transcript's messages the remote agent already has.
    #[serde(rename = "heard")]
    sent: usize,
    context: Option<String>,
    task: Option<String>,
}

impl PeerAgent {
    /// Returns an agent that sends its messages by calling the member's tool of this name.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into() }
    }
}

#[async_trait]
impl Agent for PeerAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let stored = turn.context().state(STATE_KEY);
        let state = stored.and_then(|state| PeerState::deserialize(state).ok()).unwrap_or_default();
        let transcript = turn.context().transcript();
        // `Turn::new_messages` would not do, since some agents must be sent old messages again.
        let unsent: Vec<_> = transcript
            .iter()
            .skip(state.sent)
            .filter(|message| message.source() != turn.member().name())
            .collect();
        let request = PeerMessage {
            message: join_messages(&unsent),
            context: state.context,
            task: state.task,
        };

        let output = turn.call_tool(&self.tool, json!(request)).await?;
        let Ok(reply) = serde_json::from_str::<PeerMessage>(output.content.text()) else {
            return Err(TurnError::failed(output.content));
        };
        // An agent that returns no context remembers nothing, so it gets the whole chat each time.
        let sent = if reply.context.is_some() { transcript.len() } else { 0 };
        let state = PeerState { sent, context: reply.context, task: reply.task };
        turn.context_mut().set_state(STATE_KEY, json!(state))?;
        Ok(Content::from(reply.message).with_images(output.content.images().iter().cloned()))
    }
}

fn join_messages(messages: &[&Message]) -> String {
    match messages {
        [] => "Continue.".into(),
        // A single message is sent without its speaker, since it may be the answer to a question.
        [only] => only.content().to_string(),
        several => {
            let texts = several
                .iter()
                .map(|message| format!("{}: {}", message.source(), message.content()));
            texts.collect::<Vec<_>>().join("\n\n")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_names_do_not_change() -> serde_json::Result<()> {
        let state = json!({ "heard": 3, "context": "c", "task": "t" });
        assert_eq!(json!(PeerState::deserialize(&state)?), state);
        let message = json!({ "message": "Hello.", "context": "c", "task": "t" });
        assert_eq!(json!(PeerMessage::deserialize(&message)?), message);
        Ok(())
    }
}
