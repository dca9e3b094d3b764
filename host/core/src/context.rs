//! What agents and selectors have in common: a view of the chat, their own state, and the journal.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt as _;
use serde_json::Value;

use crate::{
    Level, Member, ModelError, Transcript,
    hook::Site,
    journal::{Changes, Key, Record, StoreError, is_too_deep},
    run::Recorder,
};

/// The most that one agent or selector may keep, as JSON.
const STATE_LIMIT: usize = 1 << 20;

/// What one agent or selector keeps between its turns in one run.
pub(crate) type State = BTreeMap<String, Value>;

/// The chat as one agent or selector sees it during one turn.
pub struct Context {
    pub(crate) recorder: Arc<Recorder>,
    /// The member, or `None` for a selector.
    pub(crate) caller: Option<Arc<str>>,
    pub(crate) key: Key,
    pub(crate) changes: Changes,
    transcript: Transcript,
    state: Arc<State>,
    /// Steps take `&mut self`, so their order, and with it their keys, cannot vary.
    steps: u32,
}

impl Context {
    pub(crate) fn new(
        recorder: Arc<Recorder>,
        caller: Option<Arc<str>>,
        key: Key,
        transcript: Transcript,
        state: Arc<State>,
    ) -> Self {
        Self { recorder, caller, key, changes: Changes::new(), transcript, state, steps: 0 }
    }

    /// The chat so far.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// The team's members, in order.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.recorder.team().members()
    }

    /// A value that this agent or selector kept earlier in the run.
    pub fn state(&self, key: &str) -> Option<&Value> {
        self.changes.get(key).or_else(|| self.state.get(key)).filter(|value| !value.is_null())
    }

    /// Keeps a value for later turns of this run; null forgets it. It is stored when the turn ends,
    /// and dropped if this agent or selector fails.
    ///
    /// # Errors
    ///
    /// If the state would pass 1 MiB, or is nested more than 64 deep.
    pub fn set_state(&mut self, key: &str, value: Value) -> Result<(), TurnError> {
        if is_too_deep(&value) {
            return Err(TurnError::failed("its state is nested more than 64 deep"));
        }
        let secrets = self.recorder.secrets();
        let (key, value) = (secrets.scrub(key), secrets.scrub_json(value));
        let unchanged = self.state.iter().filter(|(kept, _)| !self.changes.contains_key(*kept));
        let others = unchanged.chain(&self.changes).filter(|(other, _)| **other != key);
        let size = |(key, value): (&String, &Value)| key.len() + value.to_string().len();
        if others.chain([(&key, &value)]).map(size).sum::<usize>() > STATE_LIMIT {
            return Err(TurnError::failed("its state would pass the limit of 1 MiB"));
        }
        self.changes.insert(key, value);
        Ok(())
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        self.recorder.log(&self.key, self.caller.as_deref(), level, text).await;
    }

    /// Random bytes that belong to this turn of this run, and are the same if it is run again.
    pub fn seed(&self) -> [u8; 32] {
        self.recorder.seed(&self.key)
    }

    /// Stores something seen outside the chat, so that a second run of the turn can see the same.
    #[doc(hidden)]
    pub async fn observe(&mut self, value: Value) -> Result<(), TurnError> {
        let (key, value) = (self.next_step(), self.recorder.secrets().scrub_json(value));
        Ok(self.recorder.record(&key, Record::Observed { value }).await?)
    }

    pub(crate) fn next_step(&mut self) -> Key {
        self.steps += 1;
        self.key.child(self.steps - 1)
    }

    pub(crate) fn site<'a>(&'a self, key: &'a Key) -> Site<'a> {
        Site {
            recorder: &self.recorder,
            key,
            member: self.caller.as_deref(),
            tool: None,
            transcript: &self.transcript,
        }
    }
}

/// Why an agent or a selector could not finish its turn.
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
    /// The journal cannot be written. This ends the run.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl TurnError {
    /// The agent's or selector's own failure.
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }
}

/// Runs an embedder's code, and gives the message of a panic in it as an error.
pub(crate) async fn contain<T>(work: impl Future<Output = T>) -> Result<T, String> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or_else(|| panic.downcast_ref::<&str>().copied());
        format!("it panicked: {}", message.unwrap_or("no message"))
    })
}
