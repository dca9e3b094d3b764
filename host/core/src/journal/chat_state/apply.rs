//! Applies committed turns to a chat. No role runs here, and the team plays no part.

use std::{collections::BTreeSet, sync::Arc};

use super::{ChatState, Plan, SavedChat, StateOwner};
use crate::{
    journal::{
        Completion, Key, MessageBody, MessageRecord, Records, StoreError, SubagentCall, TurnRecord,
    },
    types::{Content, Ending, LastSpeaker, Message, ToolRound, Transcript, USER},
};

impl ChatState {
    /// Moves the chat on by one turn, which may have just been taken or have been read back.
    pub(crate) fn apply(
        &mut self,
        turn: &TurnRecord,
        records: Records<'_>,
    ) -> Result<(), StoreError> {
        self.apply_edited(turn, records, |_, _| {})
    }

    /// Applies every turn that the records have for this chat.
    pub(crate) fn restore(&mut self, records: Records<'_>) -> Result<(), StoreError> {
        self.restore_edited(records, |_, _| {})
    }

    /// As [`restore`](Self::restore). `edit` gets each speaker's last message and its turn's number.
    pub(crate) fn restore_edited(
        &mut self,
        records: Records<'_>,
        edit: impl Fn(u32, &mut Message),
    ) -> Result<(), StoreError> {
        self.apply_user_messages(records);
        while let Some(turn) = records.turn(&self.turn_key()) {
            self.apply_edited(turn, records, &edit)?;
            self.apply_user_messages(records);
        }
        if let Some(completion) = records.completion(&self.turn_key()) {
            self.apply_completion(completion);
        }
        Ok(())
    }

    /// Adds a message that the user has sent before the next turn.
    pub(crate) fn add_user_message(&mut self, content: Content) {
        self.user_message_turns.push(self.turns);
        self.transcript.push(Message::new(USER.into(), self.within.clone(), self.turns, content));
    }

    /// Adds those that the records have for the next turn, unless they are added already.
    pub(crate) fn apply_user_messages(&mut self, records: Records<'_>) {
        let added = self.user_message_turns.iter().rev().take_while(|turn| **turn == self.turns);
        for content in records.user_messages(&self.turn_key()).skip(added.count()) {
            self.add_user_message(content.clone());
        }
    }

    /// Applies the selectors' decision to end the chat.
    pub(crate) fn apply_completion(&mut self, completion: &Completion) {
        self.team.apply_changes(&completion.state);
        self.shared.apply(completion.shared.clone());
        self.completion = Some(completion.reason.clone());
    }

    /// The messages that applying this turn would add to the transcript.
    pub(crate) fn messages_of(
        &self,
        turn: &TurnRecord,
        records: Records<'_>,
    ) -> Result<Vec<Message>, StoreError> {
        let mut messages = Vec::new();
        for record in &turn.messages {
            messages.extend(self.read_messages(record, records)?.0);
        }
        Ok(messages)
    }

    fn apply_edited(
        &mut self,
        turn: &TurnRecord,
        records: Records<'_>,
        edit: impl Fn(u32, &mut Message),
    ) -> Result<(), StoreError> {
        self.check_inner_keys(turn, records)?;
        let mut by_speaker = Vec::new();
        for record in &turn.messages {
            let member: Arc<str> = record.source.as_str().into();
            let (mut messages, inner_team) = self.read_messages(record, records)?;
            if let Some(saved) = inner_team {
                self.keep_chat(&member, &record.source, saved);
            }
            for call in &record.subagent_calls {
                let saved = self.restore_subagent(&member, call, records)?;
                self.keep_chat(&member, &call.name, saved);
            }
            if let Some(last) = messages.last_mut() {
                edit(turn.turn, last);
            }
            if record.ending == Ending::Plan {
                self.begin_plan(&member);
            } else if !record.ending.is_direction() {
                // Once the lead has answered, a message from the user gets a plan of its own.
                self.plan.take_if(|plan| plan.lead == member);
            }
            by_speaker.push((member, messages));
        }
        self.add_turn(by_speaker);
        self.team.apply_changes(&turn.state);
        self.shared.apply(turn.shared.clone());
        self.checkpoint.clone_from(&turn.checkpoint);
        Ok(())
    }

    /// Adds each speaker's messages to the transcript, and counts the turn.
    pub(crate) fn add_turn(&mut self, by_speaker: Vec<(Arc<str>, Vec<Message>)>) {
        let team = &mut self.team;
        let first_of_turn = self.transcript.len();
        let mut speakers = Vec::new();
        team.has_handoff = false;
        for (member, mut messages) in by_speaker {
            if let Some(first) = messages.first_mut() {
                first.parallel_before += self.transcript.len() - first_of_turn;
            }
            let last_message = messages.last().cloned();
            if let Some(last) = &last_message {
                team.has_handoff |= last.within == self.within && last.handoff().is_some();
            }
            for message in messages {
                self.directions += usize::from(message.ending.is_direction());
                team.latest_messages.insert(Arc::clone(&message.source), message.clone());
                self.transcript.push(message);
            }
            let previous = team.last_speakers.iter().find(|speaker| speaker.member == member);
            let streak = previous.map_or(1, |speaker| speaker.streak + 1);
            speakers.push(LastSpeaker { member, streak, last_message });
        }
        // The user's answer to a handoff leaves the pattern where it was.
        if speakers.iter().all(|speaker| *speaker.member != *USER) {
            team.last_speakers = speakers.into();
        }
        self.turns += 1;
    }

    /// If the lead had a plan before, the members forget that plan and their work on it, so that
    /// they do not repeat what led to the stall.
    fn begin_plan(&mut self, lead: &Arc<str>) {
        if let Some(plan) = &self.plan {
            let length = self.transcript.len();
            self.transcript.discard_from(plan.start);
            self.discarded += length - self.transcript.len();
            let lead = StateOwner::Member(Arc::clone(lead)).to_string();
            self.team.states.retain(|owner, _| *owner == lead || !owner.starts_with('@'));
            self.team.saved_chats.clear();
        }
        self.plan = Some(Plan { lead: Arc::clone(lead), start: self.transcript.len() });
    }

    /// One speaker's messages. If the speaker is an inner team, this returns its saved chat too.
    fn read_messages(
        &self,
        record: &MessageRecord,
        records: Records<'_>,
    ) -> Result<(Vec<Message>, Option<SavedChat>), StoreError> {
        let message = match &record.body {
            MessageBody::Content(content) => self.message(record, content, records)?,
            MessageBody::Reply(key) => {
                let reply = &records.reply(key)?.reply;
                self.message(record, &reply.content, records)?.with_reply(reply)
            }
            MessageBody::Team(key) => {
                let saved = self.saved_chat(&record.source, &record.source);
                let transcript = self.transcript.clone();
                let mut inner = Self::for_transcript(key.clone(), saved, transcript, &self.shared);
                inner.restore(records)?;
                let messages = inner.own_messages().to_vec();
                let saved = SavedChat { transcript: Transcript::default(), ..inner.save() };
                return Ok((messages, Some(saved)));
            }
        };
        Ok((vec![message], None))
    }

    fn message(
        &self,
        record: &MessageRecord,
        content: &Content,
        records: Records<'_>,
    ) -> Result<Message, StoreError> {
        let rounds = record.rounds.iter().map(|key| tool_round(key, records));
        let rounds = rounds.collect::<Result<_, _>>()?;
        let source = record.source.as_str().into();
        let message = Message::new(source, self.within.clone(), self.turns + 1, content.clone());
        Ok(message.with_rounds(rounds, record.ending.clone()))
    }

    fn restore_subagent(
        &self,
        member: &str,
        call: &SubagentCall,
        records: Records<'_>,
    ) -> Result<SavedChat, StoreError> {
        let saved = self.saved_chat(member, &call.name);
        let mut inner = Self::for_task(call.key.clone(), saved, call.task.clone(), &self.shared);
        inner.restore(records)?;
        Ok(inner.save())
    }

    fn saved_chat(&self, member: &str, name: &str) -> Option<&SavedChat> {
        self.team.saved_chats.get(member)?.get(name).map(Arc::as_ref)
    }

    fn keep_chat(&mut self, member: &Arc<str>, name: &str, saved: SavedChat) {
        let chats = self.team.saved_chats.entry(Arc::clone(member)).or_default();
        chats.insert(name.into(), Arc::new(saved));
    }

    /// Refuses a damaged journal whose keys lead back up or to one chat twice, which would recurse
    /// for ever.
    fn check_inner_keys(&self, turn: &TurnRecord, records: Records<'_>) -> Result<(), StoreError> {
        let depth = self.within.len() + 1;
        let mut seen = BTreeSet::new();
        for key in turn.messages.iter().flat_map(inner_keys) {
            let is_one_below = key.is_under(&self.turn_key()) && key.within().len() == depth;
            if !is_one_below || depth > Key::TEAM_DEPTH_LIMIT as usize || !seen.insert(key) {
                return Err(records.missing(key));
            }
        }
        Ok(())
    }
}

/// The keys of the inner chats that a speaker held.
fn inner_keys(record: &MessageRecord) -> impl Iterator<Item = &Key> {
    let team = if let MessageBody::Team(key) = &record.body { Some(key) } else { None };
    team.into_iter().chain(record.subagent_calls.iter().map(|call| &call.key))
}

fn tool_round(key: &Key, records: Records<'_>) -> Result<ToolRound, StoreError> {
    let reply = records.reply(key)?.reply.clone();
    let outputs =
        (0..reply.calls.len()).map(|index| records.tool_output(&key.child(index)).cloned());
    Ok(ToolRound { outputs: outputs.collect::<Result<_, _>>()?, reply })
}
