//! Evaluates a chat's stop conditions and limits between turns.

use std::time::Duration;

use futures_util::FutureExt as _;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Chat;
use crate::{
    engine::{millis, select},
    journal::{Checkpoint, StoreError, TurnRecord},
    role::TurnError,
    team::StopInput,
    types::{Message, Stop, StopKind},
};

/// This many empty or repeated turns in a row end the chat.
const IDLE_TURNS: u32 = 3;

impl Chat {
    pub(super) async fn reason_to_stop(
        &mut self,
        stop_asked: &CancellationToken,
    ) -> Result<Option<Stop>, TurnError> {
        self.recorder().fail_if_ended()?;
        if let Err(missing) = &self.recorder().variables {
            return Ok(Some(Stop::error(missing)));
        }
        if let Some(reason) = &self.state.completion {
            return Ok(Some(Stop::new(StopKind::Complete, reason)));
        }
        let condition = self.team().0.stop.as_ref();
        if let Some(stop) = condition.and_then(|stop| stop.stop(&self.state.checkpoint.met)) {
            return Ok(Some(stop));
        }
        if let Some(stop) = self.state.stop_by_lead() {
            return Ok(Some(stop.clone()));
        }
        if let Some(limit) = self.limit_reached() {
            // A chat that has finished on its last turn counts as complete.
            let Some(completion) = select::would_complete(self).boxed().await? else {
                return Ok(Some(limit));
            };
            let stop = Stop::new(StopKind::Complete, &completion.reason);
            self.end_by_selector(completion).await?;
            return Ok(Some(stop));
        }
        if stop_asked.is_cancelled() {
            return Ok(Some(Stop::external()));
        }
        // Parallel teams spend tokens in no fixed order. So a turn that the journal already has is
        // taken even if an outer team's budget now looks spent.
        let was_begun = self.recorder().history.at(&self.state.turn_key()).next().is_some();
        Ok(if was_begun { None } else { self.scope.outer_budget_stop() })
    }

    fn limit_reached(&self) -> Option<Stop> {
        if self.team().0.max_turns.is_some_and(|limit| self.state.turns >= limit) {
            return Some(Stop::new(StopKind::Turns, "the limit on turns was reached"));
        }
        // A planner's lead deals with stalls itself.
        if self.state.checkpoint.idle_turns >= IDLE_TURNS && self.team().planner().is_none() {
            let detail = format!("{IDLE_TURNS} turns in a row were empty or repeated");
            return Some(Stop::new(StopKind::Stalled, detail));
        }
        None
    }

    /// Turns the stop into `Stalled` if the chat ran out of turns or speakers on a reply that was
    /// empty or cut off.
    pub(super) fn stall_if_unanswered(&self, stop: Stop) -> Stop {
        let has_run_out = matches!(
            stop.kind,
            StopKind::Complete | StopKind::Turns | StopKind::Messages | StopKind::Source
        );
        let Some(last) = self.state.own_messages().last() else { return stop };
        if !has_run_out || self.scope.is_inner() {
            return stop;
        }
        let problem = if last.is_empty_reply {
            "is empty"
        } else if last.is_cut_off() {
            "was cut off; raise `max_output_tokens`"
        } else {
            return stop;
        };
        Stop::new(StopKind::Stalled, format!("the last reply, {}'s, {problem}", last.source))
    }

    /// When a `timeout` condition cuts the turn short. A replay goes by the recorded times instead.
    pub(super) fn deadline(&self) -> Option<Instant> {
        if self.recorder().is_replay() {
            return None;
        }
        let deadline = self.team().0.stop.as_ref()?.deadline(&self.state.checkpoint.met)?;
        self.started.checked_add(deadline.saturating_sub(self.elapsed_before))
    }

    /// Brings the checkpoint up to date without a turn.
    pub(in crate::engine) fn update_checkpoint(&mut self) {
        self.state.checkpoint = self.checkpoint(&[], &[], self.elapsed(&self.state.checkpoint));
    }

    pub(super) fn checkpoint_after(&self, turn: &TurnRecord) -> Result<Checkpoint, StoreError> {
        let recorder = self.recorder();
        let mut messages =
            recorder.with_records(|records| self.state.messages_of(turn, records))?;
        messages.retain(|message| !message.ending.is_direction());
        let speakers: Vec<_> = turn.messages.iter().map(|message| &*message.source).collect();
        let recorded = recorder.history.records().turn(&self.state.turn_key());
        let elapsed =
            self.elapsed(recorded.map_or(&self.state.checkpoint, |turn| &turn.checkpoint));

        let mut checkpoint = self.checkpoint(&messages, &speakers, elapsed);
        let is_idle = messages.iter().all(|message| self.state.is_idle(message));
        checkpoint.idle_turns = if is_idle { checkpoint.idle_turns + 1 } else { 0 };
        Ok(checkpoint)
    }

    /// The checkpoint with the usage so far, and with the stop conditions that now hold.
    fn checkpoint(
        &self,
        new_messages: &[Message],
        speakers: &[&str],
        elapsed: Duration,
    ) -> Checkpoint {
        let counter = self.scope.counter();
        let mut checkpoint = self.state.checkpoint.clone();
        checkpoint.usage = counter.usage;
        checkpoint.elapsed_ms = millis(elapsed);
        if self.scope.is_inner() {
            checkpoint.tools_run.clone_from(&counter.tools_run);
            checkpoint.tools_failed.clone_from(&counter.tools_failed);
        }
        if let Some(condition) = &self.team().0.stop {
            let input = StopInput {
                new_messages,
                speakers,
                tools_run: &counter.tools_run,
                tools_failed: &counter.tools_failed,
                messages: self.state.message_count() + new_messages.len(),
                usage: counter.usage,
                elapsed,
            };
            condition.evaluate(&input, &mut checkpoint.met);
        }
        checkpoint
    }

    /// The running time. A replay takes it from the `recorded` checkpoint.
    fn elapsed(&self, recorded: &Checkpoint) -> Duration {
        if self.recorder().is_replay() {
            Duration::from_millis(recorded.elapsed_ms)
        } else {
            self.elapsed_before + self.started.elapsed()
        }
    }
}
