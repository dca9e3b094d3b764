//! The turn loop.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::{FutureExt as _, future::BoxFuture};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use super::{Minutes, Owner, Recorder, Room, millis};
use crate::{
    Context, Level, Message, Stop, StopKind, Team, Topic, Turn, TurnError,
    agent::Spoken,
    context::side_by_side,
    journal::{Changes, Checkpoint, Committed, Record, StoreError},
    message::USER,
    selector::{self, Decision},
    state::State,
    stop::Facts,
    trace,
};

/// This many turns in a row that go nowhere end the chat.
const IDLE_TURNS: u32 = 3;
const STATE_NOT_KEPT: &str = "its changes of the shared state were not kept: with those made beside \
                              them, the state would pass the limit of 1 MiB";

/// A team at work: the run's own, or one inside it.
pub(crate) struct Chat {
    pub(crate) room: Arc<Room>,
    pub(crate) minutes: Minutes,
    began: Instant,
    /// The running time of its earlier owners.
    spent: Duration,
}

/// A turn that has been taken, and not yet stored.
struct Taken {
    spoken: Vec<Spoken>,
    states: BTreeMap<String, Changes>,
    shared: Changes,
}

impl Chat {
    /// Takes the chat up where the journal has it. A replay starts from the top.
    pub(super) fn open(room: Room, mut minutes: Minutes) -> Result<Self, StoreError> {
        let past = &room.recorder.past;
        if !room.recorder.is_replay() {
            minutes.restore(past)?;
            let adjourned = past.latest(&minutes.key, |record| match record {
                Record::Adjourned { checkpoint, .. } => Some(checkpoint),
                _ => None,
            });
            let Checkpoint { usage, tools_run, tools_failed, .. } =
                adjourned.unwrap_or(&minutes.checkpoint);
            room.spend(*usage);
            tools_run.iter().for_each(|tool| room.note_tool(tool));
            tools_failed.iter().for_each(|tool| room.note_failure(tool));
        }
        let spent = Duration::from_millis(minutes.checkpoint.elapsed_ms);
        Ok(Self { room: Arc::new(room), minutes, began: Instant::now(), spent })
    }

    /// Holds a chat inside another's turn, until it stops.
    pub(crate) fn convene<'a>(
        outer: &'a Arc<Room>,
        team: &'a Team,
        minutes: Minutes,
    ) -> BoxFuture<'a, Result<(Minutes, Stop), TurnError>> {
        async move {
            let recorder = &outer.recorder;
            let mut chat = Self::open(outer.inner(team, Arc::clone(&minutes.within)), minutes)?;
            if let Some(stop) =
                recorder.past.ending(&chat.minutes.key).filter(|_| !recorder.is_replay())
            {
                return Ok((chat.minutes, stop.clone()));
            }
            let mut stop = chat.hold(&CancellationToken::new()).await?;
            stop.detail = recorder.secrets().scrub(stop.detail);
            chat.watch(&[], &[]);
            let record = Record::Adjourned {
                stop: stop.clone(),
                checkpoint: chat.minutes.checkpoint.clone(),
            };
            recorder.record(&chat.minutes.key, record).await?;
            Ok((chat.minutes, stop))
        }
        .boxed()
    }

    /// Leaves the time since it was opened uncounted.
    pub(super) fn start_clock(&mut self) {
        self.began = Instant::now();
    }

    /// Takes turns until there is a reason to stop.
    pub(super) async fn hold(&mut self, outside: &CancellationToken) -> Result<Stop, TurnError> {
        let ended = self.take_turns(outside).await.map(|stop| self.stall_if_unanswered(stop));
        if self.recorder().is_replay() { self.compare_ending(ended) } else { ended }
    }

    async fn take_turns(&mut self, outside: &CancellationToken) -> Result<Stop, TurnError> {
        self.watch(&[], &[]);
        let mut stop = self.reason_to_stop(outside).await?;
        loop {
            match stop {
                Some(stop) => return Ok(stop),
                None => stop = self.advance(outside).await?,
            }
        }
    }

    /// Takes one turn, as a worker does, and gives the reason if there is to be no other.
    pub(super) async fn hold_for_a_turn(&mut self) -> Result<Option<Stop>, TurnError> {
        let outside = CancellationToken::new();
        self.watch(&[], &[]);
        let stop = match self.reason_to_stop(&outside).await? {
            None => self.advance(&outside).await?,
            stop => stop,
        };
        Ok(stop.map(|stop| self.stall_if_unanswered(stop)))
    }

    /// A run whose last reply is empty or cut off has not succeeded by running out of turns.
    fn stall_if_unanswered(&self, stop: Stop) -> Stop {
        let has_run_out = matches!(
            stop.kind,
            StopKind::Complete | StopKind::Turns | StopKind::Messages | StopKind::Source
        );
        let Some(last) = self.minutes.said().last() else { return stop };
        if !has_run_out || self.room.is_inner() {
            return stop;
        }
        let fault = if last.is_empty_reply {
            "is empty"
        } else if last.is_cut_off() {
            "was cut off; raise `max_output_tokens`"
        } else {
            return stop;
        };
        Stop::new(StopKind::Stalled, format!("the last reply, {}'s, {fault}", last.source))
    }

    async fn advance(&mut self, outside: &CancellationToken) -> Result<Option<Stop>, TurnError> {
        let taken = match self.deadline() {
            Some(deadline) => tokio::time::timeout_at(deadline, self.take_turn()).await.ok(),
            None => Some(self.take_turn().await),
        };
        match taken.transpose()? {
            Some(Ok(taken)) => self.commit(taken).await?,
            Some(Err(complete)) => return Ok(Some(Stop::new(StopKind::Complete, complete))),
            None => self.watch(&[], &[]),
        }
        self.reason_to_stop(outside).await
    }

    async fn reason_to_stop(&self, outside: &CancellationToken) -> Result<Option<Stop>, TurnError> {
        self.recorder().end_if_asked().await;
        let (plan, checkpoint) = (&self.team().0, &self.minutes.checkpoint);
        if let Some(stop) = plan.stop.as_ref().and_then(|stop| stop.verdict(&checkpoint.met)) {
            return Ok(Some(stop));
        }
        let limit = if plan.max_turns.is_some_and(|limit| self.minutes.turns >= limit) {
            Stop::new(StopKind::Turns, "the limit on turns was reached")
        } else if checkpoint.idle_turns >= IDLE_TURNS {
            Stop::new(
                StopKind::Stalled,
                format!("{IDLE_TURNS} turns in a row were empty or repeated"),
            )
        } else if outside.is_cancelled() {
            return Ok(Some(Stop::external()));
        } else {
            // Teams side by side spend in no fixed order, so a turn that was begun is not held to it.
            let was_begun = self.recorder().past.at(&self.minutes.turn_key()).next().is_some();
            return Ok(self.room.outer_budget().filter(|_| !was_begun));
        };
        let complete = selector::would_end(self).await?;
        Ok(Some(complete.map_or(limit, |reason| Stop::new(StopKind::Complete, reason))))
    }

    fn deadline(&self) -> Option<Instant> {
        let condition = self.team().0.stop.as_ref().filter(|_| !self.recorder().is_replay())?;
        let deadline = condition.deadline(&self.minutes.checkpoint.met)?;
        self.began.checked_add(deadline.saturating_sub(self.spent))
    }

    /// The next turn, or why the chat is complete. It changes nothing, so it can be dropped at any
    /// point.
    async fn take_turn(&self) -> Result<Result<Taken, String>, TurnError> {
        let (speakers, mut states, mut shared) = match selector::choose(self).await? {
            Decision::Speak { speakers, states, shared } => (speakers, states, shared),
            Decision::End(reason) => return Ok(Err(reason)),
        };
        let turns = speakers.into_iter().map(|name| self.give_turn(name, &shared));
        let mut spoken = side_by_side(turns).await?;
        for turn in &mut spoken {
            let owner = Owner::Member(Arc::clone(&turn.contribution.member));
            states.insert(owner.to_string(), std::mem::take(&mut turn.state));
            if shared.try_apply(std::mem::take(&mut turn.shared)).is_err() {
                let member = &turn.contribution.member;
                let key = self.minutes.turn_key().member(member);
                self.recorder().log(&key, Some(member), Level::Error, STATE_NOT_KEPT).await;
            }
        }
        states.retain(|_, changes| !changes.is_empty());
        Ok(Ok(Taken { spoken, states, shared: shared.changes }))
    }

    async fn give_turn(&self, name: Arc<str>, shared: &State) -> Result<Spoken, TurnError> {
        let mut context = self.context(&Owner::Member(Arc::clone(&name)), shared);
        let number = self.minutes.turns + 1;
        match self.team().seat(&name) {
            Some(seat) => {
                let turn =
                    Turn::take(Arc::clone(seat), context, number, self.minutes.nests_of(&name));
                turn.instrument(trace::turn(&name, number)).await
            }
            None => {
                let answer = context.ask_person(Topic::Message).await?;
                Ok(Spoken::plain(Message::new(
                    USER.into(),
                    Arc::clone(&self.room.within),
                    number,
                    answer,
                )))
            }
        }
    }

    /// Stores the turn as a whole: its messages, and all the state that it changed.
    async fn commit(&mut self, Taken { spoken, states, shared }: Taken) -> Result<(), TurnError> {
        let key = self.minutes.turn_key();
        let (mut said, contributions): (Vec<_>, Vec<_>) =
            spoken.into_iter().map(|turn| (turn.said, turn.contribution)).unzip();
        if self.recorder().is_replay() {
            self.compare_turn(&mut said)?;
        }
        let messages: Vec<_> = contributions.iter().flat_map(|part| &part.messages).collect();
        let speakers: Vec<_> = contributions.iter().map(|part| &*part.member).collect();
        let is_idle = messages.iter().all(|message| self.minutes.goes_nowhere(message));
        let checkpoint = &mut self.minutes.checkpoint;
        checkpoint.idle_turns = if is_idle { checkpoint.idle_turns + 1 } else { 0 };
        self.watch(&messages, &speakers);

        // Applied first: a cancellation that comes while the reader is slow finds the turn stored.
        let first_message = self.minutes.transcript.len();
        self.minutes.apply(contributions, &states, &shared);
        let (turn, checkpoint) = (self.minutes.turns, self.minutes.checkpoint.clone());
        let record = Record::Committed(Committed {
            turn,
            messages: said,
            state: states,
            shared,
            checkpoint,
        });
        let stored = self.recorder().record(&key, record).await;
        // A message that is not stored must not become the run's answer.
        Ok(stored.inspect_err(|_| self.minutes.discard_turn(first_message))?)
    }

    /// Brings the checkpoint up to date with messages that are about to join the transcript.
    fn watch(&mut self, said: &[&Message], speakers: &[&str]) {
        let elapsed = match self.recorder().is_replay() {
            true => self.recorded_time(!speakers.is_empty()),
            false => self.spent + self.began.elapsed(),
        };
        let messages = self.minutes.message_count() + said.len();
        let (mut meter, checkpoint) = (self.room.meter(), &mut self.minutes.checkpoint);
        (checkpoint.usage, checkpoint.elapsed_ms) = (meter.usage, millis(elapsed));
        if self.room.is_inner() {
            checkpoint.tools_run.clone_from(&meter.tools_run);
            checkpoint.tools_failed.clone_from(&meter.tools_failed);
        }
        if let Some(stop) = &self.room.team.0.stop {
            let tools_run: Vec<_> = meter.tools_run.iter().map(String::as_str).collect();
            let tools_failed: Vec<_> = meter.tools_failed.iter().map(String::as_str).collect();
            let facts = Facts {
                said,
                speakers,
                tools_run: &tools_run,
                tools_failed: &tools_failed,
                messages,
                usage: meter.usage,
                elapsed,
            };
            stop.observe(&facts, &mut checkpoint.met);
            meter.met.clone_from(&checkpoint.met);
        }
    }

    pub(crate) fn context(&self, owner: &Owner, shared: &State) -> Context {
        let turn = self.minutes.turn_key();
        let (caller, key) = match owner {
            Owner::Member(name) => (Some(Arc::clone(name)), turn.member(name)),
            Owner::Selector(_) => (None, turn.child(owner)),
        };
        let (transcript, state) = (self.minutes.transcript.clone(), self.minutes.state_of(owner));
        Context::new(Arc::clone(&self.room), caller, key, transcript, state, shared.fork())
    }

    pub(crate) fn team(&self) -> &Team {
        &self.room.team
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.room.recorder
    }
}
