//! Reads a chat's committed turns back. Nothing runs, and the team plays no part.

use std::sync::Arc;

use super::{Contribution, Minutes};
use crate::{
    Message,
    journal::{Key, Past, Said, StoreError, Visit, Words},
    message::Round,
    state::State,
};

impl Minutes {
    /// The chat of a run as it opens, after the earlier runs of its conversation.
    pub(super) fn of_run(earlier: &[Past], run: &Past, shared: &State) -> Result<Self, StoreError> {
        let (mut nest, mut shared) = (None, shared.fork());
        for past in earlier {
            let mut minutes =
                Self::of_task(Key::default(), nest.as_ref(), past.task.clone(), &shared);
            minutes.restore(past)?;
            shared = minutes.shared.fork();
            nest = Some(minutes.into_private_nest().rested());
        }
        Ok(Self::of_task(Key::default(), nest.as_ref(), run.task.clone(), &shared))
    }

    pub(super) fn restore(&mut self, past: &Past) -> Result<(), StoreError> {
        while let Some(turn) = past.turn(&self.turn_key()) {
            let contributions = turn.messages.iter().map(|said| self.contribution(said, past));
            self.apply(contributions.collect::<Result<_, _>>()?, &turn.state, &turn.shared);
            self.checkpoint = turn.checkpoint.clone();
        }
        Ok(())
    }

    fn contribution(&self, said: &Said, past: &Past) -> Result<Contribution, StoreError> {
        let (member, mut nests): (Arc<str>, _) =
            (said.source.as_str().into(), self.nests_of(&said.source));
        let reply =
            |key| past.reply(key).map(|replied| &replied.reply).ok_or_else(|| past.lacks(key));
        // A key that led back up would never let this end.
        let inner = |key: &Key| match key.is_under(&self.turn_key()) {
            true => Ok(key.clone()),
            false => Err(past.lacks(key)),
        };
        let (content, last_reply) = match &said.words {
            Words::Content(content) => (content, None),
            Words::Reply(key) => reply(key).map(|reply| (&reply.content, Some(reply)))?,
            Words::Team(key) => {
                let earlier = nests.get(&said.source).map(AsRef::as_ref);
                let mut minutes =
                    Self::of_chat(inner(key)?, earlier, self.transcript.clone(), &self.shared);
                minutes.restore(past)?;
                return Ok(minutes.into_contribution(member));
            }
        };
        for Visit { name, key, task } in &said.visits {
            let earlier = nests.get(name).map(AsRef::as_ref);
            let mut minutes = Self::of_task(inner(key)?, earlier, task.clone(), &self.shared);
            minutes.restore(past)?;
            nests.insert(name.clone(), Arc::new(minutes.into_private_nest()));
        }
        let round = |key| {
            let reply = reply(key)?.clone();
            let outputs = (0..reply.calls.len()).map(|index| key.child(index)).map(|key| {
                past.call(&key)
                    .and_then(|(_, output)| output.cloned())
                    .ok_or_else(|| past.lacks(&key))
            });
            Ok(Round { outputs: outputs.collect::<Result<_, StoreError>>()?, reply })
        };
        let rounds = said.rounds.iter().map(round).collect::<Result<_, StoreError>>()?;
        let message = Message::new(
            Arc::clone(&member),
            Arc::clone(&self.within),
            self.turns + 1,
            content.clone(),
        );
        Ok(Contribution {
            member,
            messages: vec![message.after(rounds, said.ending.clone(), last_reply)],
            nests,
        })
    }
}
