//! The chat stays with a member until it hands off.

use async_trait::async_trait;

use crate::{Choice, Message, Selection, Selector, TurnError, message::USER};

pub(super) struct Swarm;

#[async_trait]
impl Selector for Swarm {
    fn name(&self) -> &str {
        "swarm"
    }

    fn may_end(&self) -> bool {
        false
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        // From the transcript, so that a conversation goes on with whoever had it.
        let within = selection.context().room.within.clone();
        let transcript = selection.context().transcript().clone();
        let is_ours =
            |message: &&Message| message.source() != USER && message.within.starts_with(&within);
        let Some(last) = transcript.iter().rfind(is_ours) else {
            return Ok(selection.candidates().next().map_or(Choice::Defer, Choice::speaker));
        };
        let holder = last.within.get(within.len()).map_or(last.source(), String::as_str);
        let may_speak = |name: &&str| selection.candidates().any(|candidate| candidate == *name);
        match (last.handoff().filter(may_speak), Some(holder).filter(may_speak)) {
            (Some(receiver), _) => {
                selection.explain(&format!("handed over by {}", last.source()));
                Ok(Choice::speaker(receiver))
            }
            (None, holder) => Ok(holder.map_or(Choice::Defer, Choice::speaker)),
        }
    }
}
