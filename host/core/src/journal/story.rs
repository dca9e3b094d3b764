//! Derives events from the journal, for a live run and a stored one alike.

use std::collections::HashMap;

use super::{Entry, Key, Record, Said, Words};
use crate::{Content, Event, ToolOutput, message::USER};

/// The events of a stored run.
///
/// # Errors
///
/// The key of a reply that a message refers to, if the journal lacks it.
pub fn story(entries: Vec<Entry>) -> Result<Vec<Event>, Key> {
    let mut teller = Storyteller::default();
    let mut events = Vec::new();
    for entry in entries {
        teller.tell(entry, &mut events)?;
    }
    Ok(events)
}

/// Turns entries into events, in the order written.
#[derive(Default)]
pub(crate) struct Storyteller {
    /// Replies that a message may yet refer to.
    replies: HashMap<Key, Content>,
}

impl Storyteller {
    pub(crate) fn tell(&mut self, entry: Entry, events: &mut Vec<Event>) -> Result<(), Key> {
        let event = match entry.record {
            Record::Started { run, team, models, workspace, .. } => {
                Event::RunStarted { run, team, models, workspace }
            }
            Record::Task { content } => Event::Message { source: USER.into(), content, turn: 0 },
            Record::Selected { turn, speakers, by, reason, fallback } => {
                Event::SpeakerSelected { turn, speakers, by, reason, fallback }
            }
            Record::Retried { source, attempt, delay_ms, reason } => {
                Event::ModelRetry { source, attempt, delay_ms, reason }
            }
            Record::Replied { source, model, reply, duration_ms, .. } => {
                let is_remark = !reply.calls.is_empty() && !reply.content.is_blank();
                let remark = is_remark.then(|| reply.content.clone());
                self.replies.insert(entry.key, reply.content);
                let usage = reply.usage.unwrap_or_default();
                Event::ModelReply { source, model, remark, usage, duration_ms }
            }
            Record::ToolStarted { source, id, name, arguments, parent, .. } => {
                Event::ToolCall { source, id, name, arguments, parent }
            }
            Record::ToolFinished { source, id, name, output, duration_ms } => {
                let ToolOutput { content, is_error, files } = output;
                Event::ToolResult { source, id, name, content, is_error, files, duration_ms }
            }
            Record::Hooked { source, hook, point, action, reason } => {
                Event::Hook { source, hook, point, action, reason }
            }
            Record::Observed { .. } => return Ok(()),
            Record::Logged { source, level, text } => Event::Log { source, level, text },
            Record::Committed { turn, messages, .. } => {
                for Said { source, words, .. } in messages {
                    let content = match words {
                        Words::Content(content) => content,
                        Words::Reply(key) => self.replies.remove(&key).ok_or(key)?,
                    };
                    events.push(Event::Message { source, content, turn });
                }
                self.replies.clear();
                return Ok(());
            }
            Record::Finished { stop, usage, turns } => Event::RunFinished { stop, usage, turns },
        };
        events.push(event);
        Ok(())
    }
}
