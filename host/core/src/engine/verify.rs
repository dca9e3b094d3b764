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

/// Checks a replay's choice of speakers against the record.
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

/// Checks a replayed turn's messages against the record.
///
/// If only Folkmoot's own wording has changed since the run, the recorded words are put into `turn`.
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

/// Checks how a replayed chat has ended, and returns its stop. That may be the recorded one.
pub(super) fn ending(chat: &Chat, ended: Result<Stop, TurnError>) -> Result<Stop, TurnError> {
    if !chat.recorder().is_replay() {
        return ended;
    }
    match ended {
        Ok(stop) => check_stop(chat, stop),
        Err(TurnError::Diverged(next)) if next.is_unrecorded => check_unrecorded_step(chat, next),
        Err(error) => Err(error),
    }
}

/// The replay has stopped by itself. The recorded run must have stopped here too, and in this way.
fn check_stop(chat: &Chat, stop: Stop) -> Result<Stop, TurnError> {
    let recorder = chat.recorder();
    let diverged = |what_the_run_did: &str| {
        let how =
            format!("the chat ends ({}), but the recorded run {what_the_run_did}", stop.detail);
        recorder.diverged(&chat.state.turn_key(), how)
    };
    if has_next_turn(chat) {
        return Err(diverged("went on"));
    }
    let Some(recorded) = recorder.history.stop(&chat.state.key) else { return Ok(stop) };
    // Releases differ in what they count as stalled.
    let is_newly_stalled =
        stop.kind == StopKind::Stalled && recorder.history.is_of_other_revision();
    if is_from_outside(chat, recorded) || is_newly_stalled {
        return Ok(recorded.clone());
    }
    if stop.kind != recorded.kind {
        return Err(diverged(&format!("ended otherwise ({})", recorded.detail)));
    }
    Ok(stop)
}

/// The replay wants a step that the record lacks. That is fine if the run was cut short here.
fn check_unrecorded_step(chat: &Chat, next: Divergence) -> Result<Stop, TurnError> {
    let recorder = chat.recorder();
    if has_next_turn(chat) {
        // The recorded turn was finished without this step.
        return Err(TurnError::Diverged(Divergence { is_unrecorded: false, ..next }));
    }
    match recorder.history.stop(&chat.state.key) {
        Some(recorded) if is_from_outside(chat, recorded) => Ok(recorded.clone()),
        Some(recorded) => {
            let how = format!("{}: it ended ({})", next.how, recorded.detail);
            Err(recorder.diverged(&chat.state.turn_key(), how))
        }
        // Only the outermost chat can tell whether the whole run was cut short.
        None if chat.scope.is_inner() => Err(TurnError::Diverged(next)),
        None => Ok(Stop::new(StopKind::Cancelled, "the record ends here, before the run did")),
    }
}

/// Whether the recorded run finished the turn that comes next.
fn has_next_turn(chat: &Chat) -> bool {
    chat.recorder().history.records().turn(&chat.state.turn_key()).is_some()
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
