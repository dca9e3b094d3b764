//! The chat stays with a member until it hands off.

use async_trait::async_trait;

use crate::{
    role::{Choice, Selection, Selector, TurnError},
    types::{Message, USER},
};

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
        // This reads the transcript and keeps no state, so a session goes on with whoever had it.
        let within = &selection.context().chat.within;
        let transcript = selection.context().transcript();
        let is_ours =
            |message: &&Message| message.source() != USER && message.within.starts_with(within);
        let Some(last) = transcript.iter().rfind(is_ours) else {
            return Ok(selection.candidates().next().map_or(Choice::Defer, Choice::speaker));
        };
        // If an inner team spoke, the member is that team and not its agent.
        let last_member = last.within.get(within.len()).map_or(last.source(), String::as_str);
        let may_speak = |name: &str| selection.candidates().any(|candidate| candidate == name);
        if let Some(receiver) = last.handoff()
            && may_speak(receiver)
        {
            selection.explain(&format!("handed over by {}", last.source()));
            return Ok(Choice::speaker(receiver));
        }
        Ok(if may_speak(last_member) { Choice::speaker(last_member) } else { Choice::Defer })
    }
}
