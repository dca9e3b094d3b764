//! What agents and selectors have in common: the chat, their state and the log.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use parking_lot::MutexGuard;
use serde_json::Value;

use super::{HostRef, TurnError};
use crate::{
    journal::Key,
    types::{
        Changes, Content, Level, MemberInfo, QuestionKind, State, TeamPath, Transcript,
        secrets::Secrets,
    },
};

/// The chat as one agent or selector sees it during one turn.
///
/// It can be cloned and sent to another task. Once the turn is over, it has an empty transcript and
/// no state, and refuses changes.
#[derive(Clone)]
pub struct Context {
    pub(crate) chat: Arc<ChatInfo>,
    pub(super) host: HostRef<dyn ContextHost>,
}

/// What does not change during a turn.
pub(crate) struct ChatInfo {
    pub(crate) run: String,
    pub(crate) user: Option<String>,
    pub(crate) session: Option<String>,
    pub(crate) key: Key,
    pub(crate) within: TeamPath,
    pub(crate) members: Arc<[MemberInfo]>,
    pub(crate) seed: [u8; 32],
    pub(crate) is_replay: bool,
    /// The run's [revision](crate::journal::TeamFingerprint::REVISION).
    pub(crate) revision: u32,
}

/// The two tables that an agent or a selector can change.
pub(crate) struct States {
    pub(crate) own: State,
    pub(crate) shared: State,
}

/// What the engine does for a [`Context`].
#[async_trait]
pub(crate) trait ContextHost: Send + Sync {
    fn transcript(&self) -> &Transcript;
    fn states(&self) -> MutexGuard<'_, States>;
    fn secrets(&self) -> &Secrets;
    async fn log(&self, level: Level, text: &str);
    async fn ask_person(&self, kind: QuestionKind) -> Result<Content, TurnError>;
    fn recorded_observations(&self) -> Vec<Value>;
    async fn observe(&self, value: Value) -> Result<(), TurnError>;
    fn next_observation(&self);
}

impl Context {
    pub(crate) fn new(chat: ChatInfo, host: HostRef<dyn ContextHost>) -> Self {
        Self { chat: Arc::new(chat), host }
    }

    /// The id of the run.
    pub fn run_id(&self) -> &str {
        &self.chat.run
    }

    /// The run's user, if it has one. No model can change this.
    pub fn user(&self) -> Option<&str> {
        self.chat.user.as_deref()
    }

    /// The id of the run's session, if it has one. Two users may choose the same id.
    pub fn session(&self) -> Option<&str> {
        self.chat.session.as_deref()
    }

    /// The chat so far.
    ///
    /// This copies nothing. If you keep it after the turn, the run must copy the list to add to it.
    pub fn transcript(&self) -> Transcript {
        self.host.get().map(|host| host.transcript().clone()).unwrap_or_default()
    }

    /// The team's members, in order.
    pub fn members(&self) -> impl Iterator<Item = &MemberInfo> {
        self.chat.members.iter()
    }

    /// A value that this agent or selector kept earlier in the run.
    pub fn state(&self, key: &str) -> Option<Value> {
        self.host.get().ok()?.states().own.get(key).cloned()
    }

    /// A copy of all that this agent or selector has kept.
    pub fn all_state(&self) -> Changes {
        self.host.get().map(|host| host.states().own.values()).unwrap_or_default()
    }

    /// Keeps a value for later turns of this run; null forgets it. It is stored when the turn ends,
    /// and dropped if this agent or selector fails.
    ///
    /// # Errors
    ///
    /// If the state would pass 1 MiB, the value is nested more than 64 deep, or the turn is over.
    pub fn set_state(&mut self, key: &str, value: Value) -> Result<(), TurnError> {
        let host = self.host.get()?;
        Ok(host.states().own.set(key, value, host.secrets())?)
    }

    /// A value of the state that the whole run shares.
    pub fn shared(&self, key: &str) -> Option<Value> {
        self.host.get().ok()?.states().shared.get(key).cloned()
    }

    /// A copy of the whole shared state.
    pub fn all_shared(&self) -> Changes {
        self.host.get().map(|host| host.states().shared.values()).unwrap_or_default()
    }

    /// Sets a value of the shared state, in the same way as [`set_state`](Self::set_state).
    ///
    /// # Errors
    ///
    /// As [`set_state`](Self::set_state).
    pub fn set_shared(&mut self, key: &str, value: Value) -> Result<(), TurnError> {
        let host = self.host.get()?;
        Ok(host.states().shared.set(key, value, host.secrets())?)
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        if let Ok(host) = self.host.get() {
            host.log(level, text).await;
        }
    }

    /// Random bytes that belong to this turn of this run, and are the same if it is run again.
    pub fn seed(&self) -> [u8; 32] {
        self.chat.seed
    }

    /// Whether the run is being replayed, and so must touch nothing outside itself.
    pub fn is_replay(&self) -> bool {
        self.chat.is_replay
    }

    /// Asks a person for text, as a step of the turn.
    pub(crate) async fn ask_person(&mut self, kind: QuestionKind) -> Result<Content, TurnError> {
        self.host.step(|host| async move { host.ask_person(kind).await }).await
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Context").field("key", &self.chat.key).finish_non_exhaustive()
    }
}
