//! Reads a chat's committed turns back. Nothing runs, and the team plays no part.

use std::{collections::BTreeSet, sync::Arc};

use super::{Contribution, Minutes};
use crate::{
    Message, Team,
    journal::{Committed, Past, Said, StoreError, Visit, Words},
    message::Round,
};

impl Minutes {
    pub(crate) fn restore(&mut self, past: &Past) -> Result<(), StoreError> {
        self.restore_with(past, |_, _| {})
    }

    /// `edit` is given each message before it joins the transcript, with the number of its turn.
    pub(super) fn restore_with(
        &mut self,
        past: &Past,
        edit: impl Fn(u32, &mut Message),
    ) -> Result<(), StoreError> {
        while let Some(turn) = past.turn(&self.turn_key()) {
            self.check_inner_keys(turn, past)?;
            let contributions = turn.messages.iter().map(|said| self.contribution(said, past));
            let mut contributions = contributions.collect::<Result<Vec<_>, _>>()?;
            for message in contributions.iter_mut().filter_map(|part| part.messages.last_mut()) {
                edit(turn.turn, message);
            }
            self.apply(contributions, &turn.state, &turn.shared);
            self.checkpoint = turn.checkpoint.clone();
        }
        Ok(())
    }

    /// A key that led back up, too deep or to the same chat twice would make this take for ever.
    fn check_inner_keys(&self, turn: &Committed, past: &Past) -> Result<(), StoreError> {
        let (mut seen, depth) = (BTreeSet::new(), self.within.len() + 1);
        for said in &turn.messages {
            let team = if let Words::Team(key) = &said.words { Some(key) } else { None };
            for key in team.into_iter().chain(said.visits.iter().map(|visit| &visit.key)) {
                let is_one_below = key.is_under(&self.turn_key()) && key.within().len() == depth;
                if !is_one_below || depth > Team::DEPTH_LIMIT as usize || !seen.insert(key) {
                    return Err(past.lacks(key));
                }
            }
        }
        Ok(())
    }

    fn contribution(&self, said: &Said, past: &Past) -> Result<Contribution, StoreError> {
        let (member, mut nests): (Arc<str>, _) =
            (said.source.as_str().into(), self.nests_of(&said.source));
        let reply =
            |key| past.reply(key).map(|replied| &replied.reply).ok_or_else(|| past.lacks(key));
        let (content, last_reply) = match &said.words {
            Words::Content(content) => (content, None),
            Words::Reply(key) => reply(key).map(|reply| (&reply.content, Some(reply)))?,
            Words::Team(key) => {
                let earlier = nests.get(&said.source).map(AsRef::as_ref);
                let mut minutes =
                    Self::of_chat(key.clone(), earlier, self.transcript.clone(), &self.shared);
                minutes.restore(past)?;
                return Ok(minutes.into_contribution(member));
            }
        };
        for Visit { name, key, task } in &said.visits {
            let earlier = nests.get(name).map(AsRef::as_ref);
            let mut minutes = Self::of_task(key.clone(), earlier, task.clone(), &self.shared);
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
