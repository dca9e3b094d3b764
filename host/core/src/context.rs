//! What agents and selectors have in common: a view of the chat, state, and the journal.

use std::{fmt, panic::AssertUnwindSafe, sync::Arc};

use futures_util::{FutureExt as _, future::join_all};
use serde_json::Value;

use crate::{
    Level, Member, ModelError, Transcript,
    hook::Site,
    journal::{Key, Record, StoreError},
    run::{Recorder, Room},
    state::State,
};

/// The chat as one agent or selector sees it during one turn.
pub struct Context {
    pub(crate) room: Arc<Room>,
    /// The member, or `None` for a selector.
    pub(crate) caller: Option<Arc<str>>,
    pub(crate) key: Key,
    pub(crate) state: State,
    pub(crate) shared: State,
    transcript: Transcript,
    /// Steps take `&mut self`, so their order, and with it their keys, cannot vary.
    steps: u32,
    /// Counted apart, so that a plugin that only looks at the clock once more keeps its steps.
    observations: u32,
}

impl Context {
    pub(crate) fn new(
        room: Arc<Room>,
        caller: Option<Arc<str>>,
        key: Key,
        transcript: Transcript,
        state: State,
        shared: State,
    ) -> Self {
        Self { room, caller, key, state, shared, transcript, steps: 0, observations: 0 }
    }

    /// The chat so far.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// The team's members, in order.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.room.team.members()
    }

    /// A value that this agent or selector kept earlier in the run.
    pub fn state(&self, key: &str) -> Option<&Value> {
        self.state.get(key)
    }

    /// Keeps a value for later turns of this run; null forgets it. It is stored when the turn ends,
    /// and dropped if this agent or selector fails.
    ///
    /// # Errors
    ///
    /// If the state would pass 1 MiB, or is nested more than 64 deep.
    pub fn set_state(&mut self, key: &str, value: Value) -> Result<(), TurnError> {
        self.state.set(key, value, self.room.recorder.secrets())
    }

    /// A value of the state that the whole run shares.
    pub fn shared(&self, key: &str) -> Option<&Value> {
        self.shared.get(key)
    }

    /// Sets one, in the same way as [`set_state`](Self::set_state).
    ///
    /// # Errors
    ///
    /// If the shared state would pass 1 MiB, or is nested more than 64 deep.
    pub fn set_shared(&mut self, key: &str, value: Value) -> Result<(), TurnError> {
        self.shared.set(key, value, self.room.recorder.secrets())
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        self.recorder().log(&self.key, self.caller.as_deref(), level, text).await;
    }

    /// Random bytes that belong to this turn of this run, and are the same if it is run again.
    pub fn seed(&self) -> [u8; 32] {
        self.recorder().seed(&self.key)
    }

    /// Whether this run's plugins draw from the system, rather than from [`seed`](Self::seed).
    #[doc(hidden)]
    pub fn records_randomness(&self) -> bool {
        self.recorder().past.header.provenance.revision > 0
    }

    /// Whether the run is being replayed, and so must touch nothing outside itself.
    pub fn is_replay(&self) -> bool {
        self.recorder().is_replay()
    }

    /// What [`observe`](Self::observe) was given at this point when the turn was run before.
    #[doc(hidden)]
    pub fn observed_before(&self) -> impl Iterator<Item = &Value> {
        let entries = self.recorder().past.at(&self.observation_key());
        entries.filter_map(|entry| match &entry.record {
            Record::Observed { value } => Some(value),
            _ => None,
        })
    }

    /// Stores what was seen outside the chat, so that a second run of the turn can see the same.
    #[doc(hidden)]
    pub async fn observe(&self, seen: Value) -> Result<(), TurnError> {
        let value = self.recorder().secrets().scrub_json(seen);
        Ok(self.recorder().record_once(&self.observation_key(), Record::Observed { value }).await?)
    }

    /// Moves on to the point after the next step.
    #[doc(hidden)]
    pub fn next_observation(&mut self) {
        self.observations += 1;
    }

    fn observation_key(&self) -> Key {
        self.key.child(format_args!("seen.{}", self.observations))
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.room.recorder
    }

    pub(crate) fn next_step(&mut self) -> Key {
        self.steps += 1;
        self.key.child(self.steps - 1)
    }

    /// The key that [`next_step`](Self::next_step) will give.
    pub(crate) fn peek_step(&self) -> Key {
        self.key.child(self.steps)
    }

    pub(crate) fn site<'a>(&'a self, key: &'a Key) -> Site<'a> {
        let (room, member) = (&*self.room, self.caller.as_deref());
        Site { room, key, member, tool: None, transcript: &self.transcript }
    }
}

/// Why an agent or a selector could not finish its turn. It must pass on any that it is given,
/// other than [`Failed`](Self::Failed).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TurnError {
    /// Its own failure. This costs the one turn or choice, and the chat goes on.
    #[error("{0}")]
    Failed(String),
    /// A model gave no reply. This ends the run.
    #[error("{model}: {error}")]
    #[non_exhaustive]
    Model {
        /// The model's name.
        model: String,
        /// What went wrong.
        error: ModelError,
    },
    /// A member's answer does not fit its output schema. This ends the run.
    #[error("{member}'s answer does not fit its output schema: {reasons}")]
    #[non_exhaustive]
    Malformed {
        /// The member.
        member: String,
        /// What is wrong with its last answer.
        reasons: String,
    },
    /// The journal cannot be written. This ends the run.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A person must answer first. This parks the run.
    #[error("a person must answer first")]
    Waiting,
    /// A run that is resumed or replayed has left its record. This ends it.
    #[error("{0}")]
    Diverged(Divergence),
}

impl TurnError {
    /// The agent's or selector's own failure.
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }
}

/// The first step at which a run differs from its record, and how.
#[derive(Debug)]
pub struct Divergence {
    pub(crate) step: Key,
    pub(crate) how: String,
    /// Whether the record only lacks the step, as it does where the run was cut short.
    pub(crate) is_unrecorded: bool,
}

impl fmt::Display for Divergence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "step {} differs from the record: {}", self.step.as_str(), self.how)
    }
}

/// Does all the work, even if some fails, so that none is left half done when the run is resumed.
/// A wait is reported only if nothing worse happened.
pub(crate) async fn side_by_side<T>(
    work: impl IntoIterator<Item = impl Future<Output = Result<T, TurnError>>>,
) -> Result<Vec<T>, TurnError> {
    let (mut done, mut pause) = (Vec::new(), None);
    for result in join_all(work).await {
        match result {
            Ok(value) => done.push(value),
            Err(
                error @ (TurnError::Waiting
                | TurnError::Diverged(Divergence { is_unrecorded: true, .. })),
            ) => pause = pause.or(Some(error)),
            Err(error) => return Err(error),
        }
    }
    pause.map_or(Ok(done), Err)
}

/// Runs an embedder's code, and gives the message of a panic in it as an error.
pub(crate) async fn contain<T>(work: impl Future<Output = T>) -> Result<T, String> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or_else(|| panic.downcast_ref::<&str>().copied());
        format!("it panicked: {}", message.unwrap_or("no message"))
    })
}
