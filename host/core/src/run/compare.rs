//! Holds a replayed chat to its record, turn by turn.

use std::{iter, sync::Arc, time::Duration};

use super::Chat;
use crate::{
    Divergence, Stop, StopKind, TurnError,
    journal::{Said, Words},
    team::Seat,
    text::{quoted, shorten},
};

impl Chat {
    pub(crate) fn compare_speakers(
        &self,
        now: &[String],
        then: Option<&[String]>,
    ) -> Result<(), TurnError> {
        let (recorder, key) = (self.recorder(), self.minutes.turn_key());
        match then {
            None => recorder.may_take(&key, || format!("the turn goes to {}", quoted(now))),
            Some(then) if then == now => Ok(()),
            Some(then) => recorder.may_differ(
                &key,
                format!("the turn goes to {}, and went to {}", quoted(now), quoted(then)),
            ),
        }
    }

    pub(super) fn compare_turn(&self, said: &mut [Said]) -> Result<(), TurnError> {
        let (recorder, key) = (self.recorder(), self.minutes.turn_key());
        let Some(recorded) = recorder.past.turn(&key) else {
            return recorder.may_take(&key, || "the turn comes to its end".into());
        };
        for (now, then) in iter::zip(&mut *said, &recorded.messages) {
            if recorder.is_only_upgraded() && self.is_in_our_words(now) {
                now.words = then.words.clone();
            }
        }
        let Some((now, then)) =
            iter::zip(&*said, &recorded.messages).find(|(now, then)| now != then)
        else {
            return Ok(());
        };
        let text = |said: &Said| {
            let content = match &said.words {
                Words::Content(content) => Some(content),
                Words::Reply(key) => recorder.past.reply(key).map(|replied| &replied.reply.content),
                Words::Team(_) => None,
            };
            content.map_or("its team's messages".into(), |content| {
                format!("{:?}", shorten(content.text(), 200))
            })
        };
        let how = match (text(now), text(then)) {
            (words, before) if words == before => {
                format!("{} ends its turn in another way", now.source)
            }
            (words, before) => format!("{} says {words}, and said {before}", now.source),
        };
        recorder.may_differ(&key.member(&now.source), how)
    }

    /// Whether Folkmoot wrote a message, as it does for a turn that ends at a limit.
    fn is_in_our_words(&self, said: &Said) -> bool {
        let runs_code = |seat: &Seat| seat.member.ordinary_tools().any(|tool| tool.runs_code());
        // An executor's messages are ours too.
        let is_own_agent = |seat: &Arc<Seat>| seat.member.agent.is_some() && !runs_code(seat);
        matches!(said.words, Words::Content(_))
            && !self.team().seat(&said.source).is_some_and(is_own_agent)
    }

    /// An ending that came from outside the chat cannot come about again, and is taken as recorded.
    pub(super) fn compare_ending(&self, ended: Result<Stop, TurnError>) -> Result<Stop, TurnError> {
        let (past, key) = (&self.recorder().past, self.minutes.turn_key());
        let differs = |how| {
            Err(TurnError::Diverged(Divergence { step: key.clone(), how, is_unrecorded: false }))
        };
        let is_cut_short = |stop: &Stop| {
            let is_outer_budget =
                matches!(stop.kind, StopKind::Tokens | StopKind::Cost) && self.room.is_inner();
            stop.kind.is_resumable()
                || matches!(stop.kind, StopKind::Timeout | StopKind::Hook)
                || is_outer_budget
        };
        let has_more = past.turn(&key).is_some();
        match (ended, past.ending(&self.minutes.key)) {
            (Ok(stop), _) if has_more => {
                differs(format!("the chat ends ({}), and went on", stop.detail))
            }
            (Err(TurnError::Diverged(divergence)), _) if has_more => {
                Err(TurnError::Diverged(Divergence { is_unrecorded: false, ..divergence }))
            }
            (
                Ok(_) | Err(TurnError::Diverged(Divergence { is_unrecorded: true, .. })),
                Some(recorded),
            ) if is_cut_short(recorded) => Ok(recorded.clone()),
            (
                Err(TurnError::Diverged(Divergence { is_unrecorded: true, how, .. })),
                Some(recorded),
            ) => differs(format!("{how}: it ended ({})", recorded.detail)),
            (Err(TurnError::Diverged(Divergence { is_unrecorded: true, .. })), None)
                if !self.room.is_inner() =>
            {
                Ok(Stop::new(StopKind::Cancelled, "the record ends here, before the run did"))
            }
            // Releases differ in what they count as going nowhere.
            (Ok(stop), Some(recorded))
                if stop.kind == StopKind::Stalled && past.is_of_other_revision() =>
            {
                Ok(recorded.clone())
            }
            (Ok(stop), Some(recorded)) if stop.kind != recorded.kind => differs(format!(
                "the chat ends ({}), and ended otherwise ({})",
                stop.detail, recorded.detail
            )),
            (ended, _) => ended,
        }
    }

    /// The running time at the last commit, or at the one that is about to be made.
    pub(super) fn recorded_time(&self, is_committing: bool) -> Duration {
        let next = self.recorder().past.turn(&self.minutes.turn_key()).filter(|_| is_committing);
        Duration::from_millis(
            next.map_or(&self.minutes.checkpoint, |turn| &turn.checkpoint).elapsed_ms,
        )
    }
}
