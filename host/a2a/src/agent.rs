//! A remote agent in a member's place.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Agent, Turn, TurnError},
    types::Content,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::exchange::Letter;

const STATE_KEY: &str = "a2a";

/// Sends a remote agent what has been said since its last turn, and says its answer.
///
/// It speaks through a [`Peer::tool`](crate::Peer::tool) of its member, so that each exchange is
/// recorded like any call, and none is repeated by a resume or a replay.
#[derive(Clone, Debug)]
pub struct PeerAgent {
    tool: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Thread {
    /// How many messages it has been sent.
    heard: usize,
    context: Option<String>,
    task: Option<String>,
}

impl PeerAgent {
    /// One that speaks through the tool of this name.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into() }
    }
}

#[async_trait]
impl Agent for PeerAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let kept =
            turn.context().state(STATE_KEY).and_then(|thread| Thread::deserialize(thread).ok());
        let (Thread { heard, context, task }, transcript) =
            (kept.unwrap_or_default(), turn.context().transcript());
        let news: Vec<_> = transcript
            .iter()
            .skip(heard)
            .filter(|message| message.source() != turn.member().name())
            .collect();
        let message = match &news[..] {
            [] => "Continue.".into(),
            // By itself, since it may be the answer to a question.
            [only] => only.content().to_string(),
            all => Vec::from_iter(
                all.iter().map(|message| format!("{}: {}", message.source(), message.content())),
            )
            .join("\n\n"),
        };
        let output = turn.call_tool(&self.tool, json!(Letter { message, context, task })).await?;
        let Ok(Letter { message, context, task }) = serde_json::from_str(output.content.text())
        else {
            return Err(TurnError::failed(output.content));
        };
        // An agent that keeps no conversation must be told all of it each time.
        let heard = if context.is_some() { transcript.len() } else { 0 };
        turn.context_mut().set_state(STATE_KEY, json!(Thread { heard, context, task }))?;
        Ok(Content::from(message).with_images(output.content.images().iter().cloned()))
    }
}
