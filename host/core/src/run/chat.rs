//! The turn loop.

use std::{collections::HashMap, fmt, sync::Arc};

use futures_util::future::try_join_all;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Recorder, millis};
use crate::{
    Content, Context, Message, Stop, StopKind, Team, Transcript, Turn, TurnError,
    agent::Spoken,
    context::State,
    journal::{Changes, Checkpoint, Key, Record},
    selector::{self, Decision},
    stop::Facts,
};

/// This many turns in a row that go nowhere end the run.
const IDLE_TURNS: u32 = 3;

/// All that changes in a run.
pub(crate) struct Chat {
    recorder: Arc<Recorder>,
    transcript: Transcript,
    turns: u32,
    began: Instant,
    checkpoint: Checkpoint,
    states: HashMap<Owner, Arc<State>>,
    /// Each member's previous message.
    previous: HashMap<Arc<str>, Content>,
    /// The last turn's speakers, each with its number of turns in a row.
    streaks: HashMap<Arc<str>, u32>,
}

/// Whose state and steps these are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Member(Arc<str>),
    Selector(usize),
}

enum Next {
    Commit(Vec<Spoken>, Vec<(Owner, Changes)>),
    Complete(String),
}

impl Chat {
    pub(super) fn new(recorder: Arc<Recorder>, task: Content) -> Self {
        let (checkpoint, states, previous, streaks) = Default::default();
        let transcript = Transcript::new(task);
        Self {
            recorder,
            transcript,
            turns: 0,
            began: Instant::now(),
            checkpoint,
            states,
            previous,
            streaks,
        }
    }

    /// Takes turns until there is a reason to stop.
    pub(super) async fn hold(&mut self, outside: &CancellationToken) -> Result<Stop, TurnError> {
        self.watch(&[], &[]);
        loop {
            self.recorder.end_if_asked().await;
            if let Some(stop) = self.reason_to_stop(outside).await? {
                return Ok(stop);
            }
            let deadline =
                self.team().0.stop.as_ref().and_then(|stop| stop.deadline(&self.checkpoint.met));
            let next = match deadline.and_then(|deadline| self.began.checked_add(deadline)) {
                Some(deadline) => tokio::time::timeout_at(deadline, self.take_turn()).await.ok(),
                None => Some(self.take_turn().await),
            };
            match next.transpose()? {
                Some(Next::Commit(spoken, changes)) => self.commit(spoken, changes).await?,
                Some(Next::Complete(reason)) => return Ok(Stop::new(StopKind::Complete, reason)),
                None => self.watch(&[], &[]),
            }
        }
    }

    async fn reason_to_stop(&self, outside: &CancellationToken) -> Result<Option<Stop>, TurnError> {
        let plan = &self.team().0;
        if let Some(stop) = plan.stop.as_ref().and_then(|stop| stop.verdict(&self.checkpoint.met)) {
            return Ok(Some(stop));
        }
        let limit = if plan.max_turns.is_some_and(|limit| self.turns >= limit) {
            Stop::new(StopKind::Turns, "the limit on turns was reached")
        } else if self.checkpoint.idle_turns >= IDLE_TURNS {
            Stop::new(
                StopKind::Stalled,
                format!("{IDLE_TURNS} turns in a row were empty or repeated"),
            )
        } else {
            return Ok(outside
                .is_cancelled()
                .then(|| Stop::new(StopKind::External, "stopped from outside")));
        };
        let complete = selector::would_end(self).await?;
        Ok(Some(complete.map_or(limit, |reason| Stop::new(StopKind::Complete, reason))))
    }

    /// Changes nothing, so it can be dropped at any point.
    async fn take_turn(&self) -> Result<Next, TurnError> {
        let (speakers, changes) = match selector::choose(self).await? {
            Decision::Speak(speakers, changes) => (speakers, changes),
            Decision::End(reason) => return Ok(Next::Complete(reason)),
        };
        let seats = self.team().0.seats.iter().filter(|seat| speakers.contains(&seat.member.name));
        let turns = seats.map(|seat| {
            let context = self.context(&Owner::Member(Arc::clone(&seat.member.name)));
            Turn::take(Arc::clone(seat), context, self.next_turn())
        });
        Ok(Next::Commit(try_join_all(turns).await?, changes))
    }

    /// Stores the turn as a whole: its messages, and all the state that it changed.
    async fn commit(
        &mut self,
        spoken: Vec<Spoken>,
        mut changes: Vec<(Owner, Changes)>,
    ) -> Result<(), TurnError> {
        let (mut said, mut messages, mut tools_run) = (Vec::new(), Vec::new(), Vec::new());
        for turn in spoken {
            changes.push((Owner::Member(Arc::clone(&turn.message.source)), turn.changes));
            tools_run.extend(turn.tools_run);
            said.push(turn.said);
            messages.push(turn.message);
        }
        changes.retain(|(_, changes)| !changes.is_empty());
        let is_idle = messages.iter().all(|message| self.goes_nowhere(message));
        self.checkpoint.idle_turns = if is_idle { self.checkpoint.idle_turns + 1 } else { 0 };
        self.watch(&messages, &tools_run);

        let state =
            changes.iter().map(|(owner, changes)| (owner.to_string(), changes.clone())).collect();
        let checkpoint = self.checkpoint.clone();
        let record =
            Record::Committed { turn: self.next_turn(), messages: said, state, checkpoint };
        let key = self.turn_key();

        // Applied first: a cancellation that comes while the reader is slow finds the turn stored.
        self.turns += 1;
        let streak = |name: &Arc<str>| {
            (Arc::clone(name), self.streaks.get(name).map_or(1, |turns| turns + 1))
        };
        self.streaks = messages.iter().map(|message| streak(&message.source)).collect();
        for message in messages {
            self.previous.insert(Arc::clone(&message.source), message.content.clone());
            self.transcript.push(message);
        }
        for (owner, changes) in changes {
            let state = Arc::make_mut(self.states.entry(owner).or_default());
            state.extend(changes);
            state.retain(|_, value| !value.is_null());
        }
        Ok(self.recorder.record(&key, record).await.inspect_err(|_| self.turns -= 1)?)
    }

    fn goes_nowhere(&self, message: &Message) -> bool {
        let repeats = |previous: &Content| previous.text().trim() == message.content.text().trim();
        message.content.is_blank() || self.previous.get(&message.source).is_some_and(repeats)
    }

    /// Brings the checkpoint up to date with messages that are about to join the transcript.
    fn watch(&mut self, said: &[Message], tools_run: &[String]) {
        let (usage, elapsed) = (self.recorder.usage(), self.began.elapsed());
        (self.checkpoint.usage, self.checkpoint.elapsed_ms) = (usage, millis(elapsed));
        if let Some(stop) = &self.recorder.team().0.stop {
            let messages = self.transcript.len() + said.len();
            let facts = Facts { said, tools_run, messages, tokens: usage.total(), elapsed };
            stop.observe(&facts, &mut self.checkpoint.met);
        }
    }

    /// The members who may speak next, in the team's order.
    pub(crate) fn eligible(&self) -> Vec<Arc<str>> {
        let team = self.team();
        let may_speak = |member: &&crate::Member| {
            let limit = if team.0.allow_repeat { member.max_consecutive_turns } else { Some(1) };
            limit.is_none_or(|limit| {
                self.streaks.get(&member.name).is_none_or(|turns| *turns < limit)
            })
        };
        team.members().filter(may_speak).map(|member| Arc::clone(&member.name)).collect()
    }

    /// The first of the candidates to come after the last speaker, going round.
    pub(crate) fn next_in_order(&self, candidates: &[Arc<str>]) -> Arc<str> {
        let last = self.transcript.last().map(Message::source);
        let mut later =
            self.team().members().skip_while(|member| Some(member.name()) != last).skip(1);
        let next = later.find(|member| candidates.contains(&member.name));
        Arc::clone(next.map_or(&candidates[0], |member| &member.name))
    }

    pub(crate) fn context(&self, owner: &Owner) -> Context {
        let (caller, key) = match owner {
            Owner::Member(name) => (Some(Arc::clone(name)), self.turn_key().member(name)),
            Owner::Selector(_) => (None, self.turn_key().child(owner)),
        };
        let state = self.states.get(owner).cloned().unwrap_or_default();
        Context::new(Arc::clone(&self.recorder), caller, key, self.transcript.clone(), state)
    }

    pub(crate) fn team(&self) -> &Team {
        self.recorder.team()
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    pub(crate) fn next_turn(&self) -> u32 {
        self.turns + 1
    }

    pub(crate) fn turn_key(&self) -> Key {
        Key::default().child(self.next_turn())
    }

    pub(super) fn answer(&self) -> Option<Content> {
        self.transcript[1..].last().map(|message| message.content.clone())
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Member(name) => write!(formatter, "@{name}"),
            Self::Selector(index) => write!(formatter, "select.{index}"),
        }
    }
}
