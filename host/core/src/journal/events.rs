//! Derives events from records, for a live run and a stored one alike.

use super::{
    Entry, Header, Key, MessageBody, Record, Records, ReplyRecord, StoreError, ToolStart,
    TurnRecord,
};
use crate::types::{Event, ToolOutput, USER};

/// The events of some entries, in order. `records` holds the replies that their messages refer to.
pub(crate) fn events_of<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
    records: Records<'_>,
) -> Result<Vec<Event>, StoreError> {
    let mut events = Vec::new();
    for Entry { key, record } in entries {
        match record {
            Record::Committed(turn) => events.extend(message_events(key, turn, records)?),
            other => events.extend(event(key, other.clone())),
        }
    }
    Ok(events)
}

fn message_events(
    key: &Key,
    turn: &TurnRecord,
    records: Records<'_>,
) -> Result<Vec<Event>, StoreError> {
    let mut events = Vec::new();
    for message in &turn.messages {
        let content = match &message.body {
            MessageBody::Content(content) => content,
            MessageBody::Reply(reply) => &records.reply(reply)?.reply.content,
            // The inner team's own turns have emitted these messages.
            MessageBody::Team(_) => continue,
        };
        events.push(Event::Message {
            source: message.source.clone(),
            content: content.clone(),
            turn: turn.turn,
            handoff: message.ending.handoff().map(Into::into),
            within: key.within(),
        });
    }
    Ok(events)
}

fn event(key: &Key, record: Record) -> Option<Event> {
    let within = key.within();
    Some(match record {
        Record::Started(Header { run, team, models, workspace, .. }) => {
            Event::RunStarted { run, team, models, workspace }
        }
        Record::Task { content } => {
            Event::Message { source: USER.into(), content, turn: 0, handoff: None, within }
        }
        Record::UserMessage { turn, content } => {
            Event::Message { source: USER.into(), content, turn, handoff: None, within }
        }
        Record::Selected { turn, speakers, by, reason, fallback } => {
            Event::SpeakerSelected { turn, speakers, by, reason, fallback, within }
        }
        Record::Retried { source, attempt, delay_ms, reason } => {
            Event::ModelRetry { source, attempt, delay_ms, reason, within }
        }
        Record::Replied(ReplyRecord { source, model, reply, duration_ms, .. }) => {
            let has_remark = !reply.calls.is_empty() && !reply.content.is_blank();
            Event::ModelReply {
                source,
                model,
                remark: has_remark.then_some(reply.content),
                usage: reply.usage.unwrap_or_default(),
                duration_ms,
                step: key.as_str().into(),
                within,
            }
        }
        Record::ToolStarted(start) => {
            let ToolStart { source, id, name, arguments, parent, attempt, refused, .. } = start;
            Event::ToolCall { source, id, name, arguments, parent, attempt, refused, within }
        }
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
        Record::Finished { stop, usage, turns } => Event::RunFinished { stop, usage, turns },
        Record::Committed(_)
        | Record::Completed(_)
        | Record::ToolPaused
        | Record::Observed { .. }
        | Record::FilesUploaded { .. }
        | Record::FolderSaved { .. }
        | Record::Snapshot { .. }
        | Record::Rejected(_)
        | Record::Resumed { .. }
        | Record::InnerChatEnded { .. } => return None,
    })
}
