//! The turn loop.

mod last_turn;
mod stopping;

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt as _;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{
    ChatScope, Recorder,
    join::join_steps,
    select::{self, Decision, Speakers},
    turn, verify,
};
use crate::{
    journal::{ChatState, Completion, History, Record, StoreError, TurnRecord},
    role::TurnError,
    team::Team,
    types::{Level, Stop},
};

const STATE_NOT_KEPT: &str = "its changes of the shared state were not kept: with those made beside \
                              them, the state would pass the limit of 1 MiB";

/// One team's conversation: the run's own, or that of a team inside it.
pub(crate) struct Chat {
    pub(super) scope: Arc<ChatScope>,
    pub(crate) state: ChatState,
    started: Instant,
    /// How long the chat had run before this process resumed it.
    elapsed_before: Duration,
}

/// What comes of trying to take a turn.
enum TurnOutcome {
    Spoken(TurnRecord),
    Complete(Completion),
    TimedOut,
}

impl Chat {
    /// Takes turns until there is a reason to stop.
    pub(crate) async fn run(&mut self, stop_asked: &CancellationToken) -> Result<Stop, TurnError> {
        let ended = self.run_turns(stop_asked).await;
        verify::ending(self, ended)
    }

    async fn run_turns(&mut self, stop_asked: &CancellationToken) -> Result<Stop, TurnError> {
        self.update_checkpoint();
        loop {
            self.join_recorded_messages().await?;
            if let Some(stop) = self.reason_to_stop(stop_asked).await? {
                return Ok(self.stall_if_unanswered(stop));
            }
            self.join_sent_messages().await?;
            self.run_turn().await?;
        }
    }

    /// Takes a turn, and another for as long as `goes_on` says so, as a worker does. Returns the stop
    /// if the chat is over.
    pub(crate) async fn run_while(
        &mut self,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<Option<Stop>, TurnError> {
        let never = CancellationToken::new();
        self.update_checkpoint();
        let mut stop = self.reason_to_stop(&never).await?;
        while stop.is_none() {
            self.run_turn().await?;
            stop = self.reason_to_stop(&never).await?;
            if !goes_on() {
                break;
            }
        }
        Ok(stop.map(|stop| self.stall_if_unanswered(stop)))
    }

    async fn run_turn(&mut self) -> Result<(), TurnError> {
        self.scope.begin_turn(&self.state.checkpoint);
        match self.speak_until_deadline().await? {
            TurnOutcome::Spoken(mut turn) => {
                verify::turn(self, &mut turn)?;
                turn.checkpoint = self.checkpoint_after(&turn)?;
                let recorder = &self.scope.recorder;
                recorder.append(&self.state.turn_key(), Record::Committed(turn.clone())).await?;
                recorder.with_records(|records| self.state.apply(&turn, records))?;
                if !self.scope.is_inner() {
                    recorder.forget_open_turn();
                }
            }
            TurnOutcome::Complete(completion) => self.end_by_selector(completion).await?,
            TurnOutcome::TimedOut => self.update_checkpoint(),
        }
        Ok(())
    }

    /// This does not change the chat's state, so its future can be dropped at any point.
    async fn speak_until_deadline(&self) -> Result<TurnOutcome, TurnError> {
        let speak = async {
            Ok(match select::choose(self).boxed().await? {
                Decision::Speak(speakers) => {
                    TurnOutcome::Spoken(self.run_speakers(speakers).await?)
                }
                Decision::Complete(completion) => TurnOutcome::Complete(completion),
            })
        };
        match self.deadline() {
            Some(deadline) => {
                timeout_at(deadline, speak).await.unwrap_or(Ok(TurnOutcome::TimedOut))
            }
            None => speak.await,
        }
    }

    /// Lets the speakers speak in parallel, and merges their records in the team's order.
    async fn run_speakers(&self, speakers: Speakers) -> Result<TurnRecord, TurnError> {
        let Speakers { names, selector_state, mut shared } = speakers;
        let is_last = matches!(&names[..], [only] if self.ends_on_reply_of(only));
        let parts =
            join_steps(names.iter().map(|name| turn::run(self, name, &shared, is_last))).await?;
        let number = self.state.turns + 1;
        let mut turn = TurnRecord { turn: number, state: selector_state, ..TurnRecord::default() };
        for (name, part) in names.iter().zip(parts) {
            turn.messages.extend(part.messages);
            turn.state.extend(part.state);
            if shared.try_apply(part.shared).is_err() {
                let key = self.state.turn_key().member(name);
                self.recorder().log(&key, Some(name), Level::Error, STATE_NOT_KEPT).await;
            }
        }
        turn.state.retain(|_, changes| !changes.is_empty());
        turn.shared = shared.changes;
        Ok(turn)
    }

    /// Ends the chat as the selectors have decided, and keeps the state that they changed.
    async fn end_by_selector(&mut self, mut completion: Completion) -> Result<(), StoreError> {
        // Runs of revision 0 dropped that state, and must behave the same when they are resumed.
        if self.recorder().history.revision() == 0 {
            completion = Completion { reason: completion.reason, ..Completion::default() };
        }
        completion.state.retain(|_, changes| !changes.is_empty());
        if !completion.state.is_empty() || !completion.shared.is_empty() {
            let record = Record::Completed(completion.clone());
            self.recorder().append(&self.state.turn_key(), record).await?;
        }
        self.state.apply_completion(&completion);
        Ok(())
    }

    /// Continues a chat from where the journal has it. A replay starts from its first turn, or that
    /// of a fork from the first that it took itself, since the turns before had another team.
    pub(crate) fn open(scope: ChatScope, mut state: ChatState) -> Result<Self, StoreError> {
        let history = &scope.recorder.history;
        if !scope.recorder.is_replay() {
            state.restore(history.records())?;
            scope.count_checkpoint(
                history.final_checkpoint(&state.key).unwrap_or(&state.checkpoint),
            );
        } else if !scope.is_inner()
            && let Some(kept) = History::from_entries(history.kept_entries().to_vec())
        {
            state.restore(kept.records())?;
            scope.count_checkpoint(&state.checkpoint);
        }
        let elapsed_before = Duration::from_millis(state.checkpoint.elapsed_ms);
        Ok(Self { scope: Arc::new(scope), state, started: Instant::now(), elapsed_before })
    }

    /// Restarts the clock, so that time spent in a queue does not count toward a timeout.
    pub(crate) fn start_clock(&mut self) {
        self.started = Instant::now();
    }

    /// Applies a turn that was stored just before the loop was cancelled, if there is one.
    pub(crate) async fn catch_up(&mut self) -> Result<(), StoreError> {
        let recorder = &self.scope.recorder;
        if recorder.is_replay() {
            return Ok(());
        }
        recorder.wait_for_writes().await;
        recorder.with_records(|records| self.state.restore(records))
    }

    pub(super) fn team(&self) -> &Team {
        &self.scope.team
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.scope.recorder
    }
}
