//! Derives events from the journal, for a live run and a stored one alike.

use std::collections::HashMap;

use super::{
    Committed, Entry, Header, Key, Past, Record, Replied, Said, StoreError, ToolStarted, Words,
};
use crate::{Content, Event, ToolOutput, message::USER};

/// Turns entries into events, in the order written.
#[derive(Default)]
pub(crate) struct Storyteller {
    /// Replies that a message may yet refer to.
    replies: HashMap<Key, Content>,
}

impl Storyteller {
    /// The events of some entries of the run whose past this is.
    pub(crate) fn tell(
        &mut self,
        past: &Past,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Result<Vec<Event>, StoreError> {
        let mut events = Vec::new();
        for entry in entries {
            self.tell_one(entry, &mut events).map_err(|key| past.lacks(&key))?;
        }
        Ok(events)
    }

    /// Fails with the key of a reply that a message refers to, and that it has not been told.
    fn tell_one(&mut self, entry: Entry, events: &mut Vec<Event>) -> Result<(), Key> {
        let Entry { key, record } = entry;
        let within = key.within();
        let event = match record {
            Record::Started(Header { run, team, models, workspace, .. }) => {
                Event::RunStarted { run, team, models, workspace }
            }
            Record::Task { content } => {
                Event::Message { source: USER.into(), content, turn: 0, handoff: None, within }
            }
            Record::Selected { turn, speakers, by, reason, fallback } => {
                Event::SpeakerSelected { turn, speakers, by, reason, fallback, within }
            }
            Record::Retried { source, attempt, delay_ms, reason } => {
                Event::ModelRetry { source, attempt, delay_ms, reason, within }
            }
            Record::Replied(Replied { source, model, reply, duration_ms, .. }) => {
                let is_remark = !reply.calls.is_empty() && !reply.content.is_blank();
                let remark = is_remark.then(|| reply.content.clone());
                let (usage, step) = (reply.usage.unwrap_or_default(), key.as_str().into());
                self.replies.insert(key, reply.content);
                Event::ModelReply { source, model, remark, usage, duration_ms, step, within }
            }
            Record::ToolStarted(ToolStarted {
                source,
                id,
                name,
                arguments,
                parent,
                attempt,
                refused,
                ..
            }) => Event::ToolCall { source, id, name, arguments, parent, attempt, refused, within },
            Record::ToolFinished { source, id, name, output, duration_ms } => {
                let ToolOutput { content, is_error, files, .. } = output;
                Event::ToolResult { source, id, name, content, is_error, files, duration_ms }
            }
            Record::Asked { question } => Event::Question(question),
            Record::Answered { id, answer } => Event::Answer { id, answer },
            Record::Hooked { source, hook, point, action, reason, .. } => {
                Event::Hook { source, hook, point, action, reason }
            }
            Record::Logged { source, level, text } => Event::Log { source, level, text },
            Record::Committed(turn) => return self.tell_turn(&key, turn, events),
            Record::Finished { stop, usage, turns } => Event::RunFinished { stop, usage, turns },
            Record::Observed { .. }
            | Record::Deposited { .. }
            | Record::Snapshot { .. }
            | Record::Rejected { .. }
            | Record::Resumed { .. }
            | Record::Adjourned { .. } => {
                return Ok(());
            }
        };
        events.push(event);
        Ok(())
    }

    /// Takes in what has been told already.
    pub(crate) fn catch_up(&mut self, past: &Past) -> Result<(), StoreError> {
        let matters =
            |entry: &&Entry| matches!(entry.record, Record::Replied(_) | Record::Committed(_));
        // No message refers to a reply from before the outermost chat's last turn.
        self.tell(past, past.this_turn().iter().filter(matters).cloned()).map(drop)
    }

    fn tell_turn(
        &mut self,
        key: &Key,
        turn: Committed,
        events: &mut Vec<Event>,
    ) -> Result<(), Key> {
        let Committed { turn, messages, .. } = turn;
        for Said { source, words, ending, .. } in messages {
            let content = match words {
                Words::Content(content) => content,
                Words::Reply(key) => self.replies.remove(&key).ok_or(key)?,
                // Each was told as its own turn ended.
                Words::Team(_) => continue,
            };
            let handoff = ending.handoff().map(Into::into);
            events.push(Event::Message { source, content, turn, handoff, within: key.within() });
        }
        self.replies.retain(|reply, _| !reply.is_under(key));
        Ok(())
    }
}
