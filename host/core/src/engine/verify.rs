//! Compares what a replay computes with what the recorded run did.

use std::iter;

use super::{Chat, step::Recorded};
use crate::{
    journal::{History, MessageBody, MessageRecord, TurnRecord},
    role::{Divergence, TurnError},
    types::{
        Stop, StopKind,
        text::{quoted, shorten},
    },
};

pub(super) fn speakers(chat: &Chat, chosen: &[String]) -> Result<(), TurnError> {
    let recorder = chat.recorder();
    if !recorder.is_replay() {
        return Ok(());
    }
    let key = chat.state.turn_key();
    let describe = || format!("the turn goes to {}", quoted(chosen));
    let recorded = match recorder.history.speakers(&key) {
        None => Recorded::Missing,
        Some(before) if before == chosen => Recorded::Done(()),
        Some(before) => {
            Recorded::Different(format!("{}, and went to {}", describe(), quoted(before)))
        }
    };
    recorder.verify(&key, recorded, describe)
}

/// Where only Folkmoot's own wording has changed, this puts the recorded words into `turn`.
pub(super) fn turn(chat: &Chat, turn: &mut TurnRecord) -> Result<(), TurnError> {
    let recorder = chat.recorder();
    if !recorder.is_replay() {
        return Ok(());
    }
    let key = chat.state.turn_key();
    let describe = || "the turn comes to its end".into();
    let Some(recorded) = recorder.history.records().turn(&key) else {
        return recorder.verify(&key, Recorded::Missing, describe);
    };
    for (now, before) in iter::zip(&mut turn.messages, &recorded.messages) {
        if recorder.is_only_upgraded() && is_written_by_folkmoot(chat, now) {
            now.body = before.body.clone();
        }
        recorder.verify(
            &key.member(&now.source),
            compare(now, before, &recorder.history),
            describe,
        )?;
    }
    Ok(())
}

fn compare(now: &MessageRecord, before: &MessageRecord, history: &History) -> Recorded<()> {
    if now == before {
        return Recorded::Done(());
    }
    let says = quote(now, history);
    let said = quote(before, history);
    Recorded::Different(if says == said {
        format!("{} ends its turn in another way", now.source)
    } else {
        format!("{} says {says}, and said {said}", now.source)
    })
}

fn quote(message: &MessageRecord, history: &History) -> String {
    let content = match &message.body {
        MessageBody::Content(content) => Some(content),
        MessageBody::Reply(key) => history.reply(key).map(|replied| &replied.reply.content),
        MessageBody::Team(_) => None,
    };
    match content {
        Some(content) => format!("{:?}", shorten(content.text(), 200)),
        None => "its team's messages".into(),
    }
}

/// Folkmoot writes the message of a turn that ends at a limit, and those of a code agent.
fn is_written_by_folkmoot(chat: &Chat, message: &MessageRecord) -> bool {
    let has_custom_agent = chat.team().member(&message.source).is_some_and(|member| {
        let runs_code = member.config.ordinary_tools().any(|tool| tool.runs_code());
        member.config.agent.is_some() && !runs_code
    });
    matches!(message.body, MessageBody::Content(_)) && !has_custom_agent
}

/// Returns the chat's stop, which in a replay may be the recorded one.
pub(super) fn ending(chat: &Chat, ended: Result<Stop, TurnError>) -> Result<Stop, TurnError> {
    let recorder = chat.recorder();
    if !recorder.is_replay() {
        return ended;
    }
    let key = chat.state.turn_key();
    let has_more_turns = recorder.history.records().turn(&key).is_some();
    let recorded = recorder.history.stop(&chat.state.key);
    let (stop, comparison) = match (ended, recorded) {
        (Ok(stop), _) if has_more_turns => {
            let how = format!("the chat ends ({}), and went on", stop.detail);
            (stop, Recorded::Different(how))
        }
        (Ok(stop), None) => (stop, Recorded::Done(())),
        (Ok(stop), Some(recorded)) => compare_stops(chat, stop, recorded),
        (Err(TurnError::Diverged(divergence)), _) if has_more_turns => {
            return Err(TurnError::Diverged(Divergence { is_unrecorded: false, ..divergence }));
        }
        // The replay has come to the end of the record, and wants to go on.
        (Err(TurnError::Diverged(next)), Some(recorded)) if next.is_unrecorded => {
            if is_from_outside(chat, recorded) {
                return Ok(recorded.clone());
            }
            let how = format!("{}: it ended ({})", next.how, recorded.detail);
            (recorded.clone(), Recorded::Different(how))
        }
        (Err(TurnError::Diverged(next)), None) if next.is_unrecorded && !chat.scope.is_inner() => {
            return Ok(Stop::new(StopKind::Cancelled, "the record ends here, before the run did"));
        }
        (Err(error), _) => return Err(error),
    };
    recorder.verify(&key, comparison, || "the chat ends".into())?;
    Ok(stop)
}

fn compare_stops(chat: &Chat, stop: Stop, recorded: &Stop) -> (Stop, Recorded<()>) {
    // Releases differ in what they count as stalled.
    let is_newly_stalled =
        stop.kind == StopKind::Stalled && chat.recorder().history.is_of_other_revision();
    if is_from_outside(chat, recorded) || is_newly_stalled {
        return (recorded.clone(), Recorded::Done(()));
    }
    if stop.kind == recorded.kind {
        return (stop, Recorded::Done(()));
    }
    let how = format!("the chat ends ({}), and ended otherwise ({})", stop.detail, recorded.detail);
    (stop, Recorded::Different(how))
}

/// Whether a stop came from outside the chat, so that a replay cannot reproduce it.
fn is_from_outside(chat: &Chat, stop: &Stop) -> bool {
    match stop.kind {
        StopKind::Timeout | StopKind::Hook => true,
        // It may be the budget of an outer team.
        StopKind::Tokens | StopKind::Cost => chat.scope.is_inner(),
        kind => kind.is_resumable(),
    }
}
