//! A member or a selector during one turn: its state, and the keys of its steps.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::{Chat, ChatScope, Recorder, hooks::HookRunner, question};
use crate::{
    journal::{Key, Record, StateOwner},
    role::{ChatInfo, Context, ContextHost, RoleCall, States, TurnError},
    types::{Answer, Content, Level, QuestionKind, Requester, State, Transcript, secrets::Secrets},
};

/// What a member and a selector have in common while they act in one turn.
///
/// It stands behind their [`Context`]. A member also has a `Speaker` (`turn.rs`), which adds its tools
/// and its message, and a selector has a `RunningSelector` (`select/ask.rs`).
pub(super) struct Participant {
    pub(super) scope: Arc<ChatScope>,
    /// Which member or selector this is.
    pub(super) requester: Requester,
    /// Its steps are under this key.
    pub(super) key: Key,
    pub(super) transcript: Transcript,
    pub(super) states: Mutex<States>,
    /// The number of the next step. Steps run in a fixed order, so a turn that is taken again gets
    /// the same keys.
    steps: AtomicU32,
    observations: AtomicU32,
}

impl Participant {
    pub(super) fn new(chat: &Chat, owner: &StateOwner, shared: &State) -> Arc<Self> {
        let turn = chat.state.turn_key();
        let (requester, key) = match owner {
            StateOwner::Member(name) => (Requester::Member(Arc::clone(name)), turn.member(name)),
            StateOwner::Selector(index) => {
                let name = chat.team().0.selectors[*index].name();
                (Requester::Selector(name.into()), turn.child(owner))
            }
        };
        Arc::new(Self {
            scope: Arc::clone(&chat.scope),
            requester,
            key,
            transcript: chat.state.transcript.clone(),
            states: Mutex::new(States { own: chat.state.state_of(owner), shared: shared.fork() }),
            steps: AtomicU32::new(0),
            observations: AtomicU32::new(0),
        })
    }

    /// The handle that its role gets for this call.
    pub(super) fn context(self: &Arc<Self>, call: &RoleCall) -> Context {
        let recorder = self.recorder();
        let chat = ChatInfo {
            run: recorder.run_id().into(),
            user: recorder.history.header.user.clone(),
            session: recorder.history.header.session.clone(),
            key: self.key.clone(),
            within: self.scope.within.clone(),
            members: Arc::clone(&self.scope.team.0.member_info),
            seed: recorder.seed(&self.key),
            is_replay: recorder.is_replay(),
            revision: recorder.history.revision(),
        };
        Context::new(chat, call.refer_to::<dyn ContextHost>(self.clone()))
    }

    pub(super) fn recorder(&self) -> &Recorder {
        &self.scope.recorder
    }

    /// The member's name, or `None` for a selector.
    pub(super) fn member(&self) -> Option<&str> {
        self.requester.member()
    }

    pub(super) fn next_step(&self) -> Key {
        self.key.child(self.steps.fetch_add(1, Ordering::Relaxed))
    }

    /// The key that [`next_step`](Self::next_step) will give.
    pub(super) fn peek_step(&self) -> Key {
        self.key.child(self.steps.load(Ordering::Relaxed))
    }

    pub(super) fn hooks<'a>(&'a self, key: &'a Key) -> HookRunner<'a> {
        HookRunner {
            scope: &self.scope,
            key,
            member: self.member(),
            tool: None,
            transcript: &self.transcript,
        }
    }

    fn observation_key(&self) -> Key {
        self.key.child(format_args!("seen.{}", self.observations.load(Ordering::Relaxed)))
    }
}

#[async_trait]
impl ContextHost for Participant {
    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn states(&self) -> MutexGuard<'_, States> {
        self.states.lock()
    }

    fn secrets(&self) -> &Secrets {
        &self.recorder().secrets
    }

    async fn log(&self, level: Level, text: &str) {
        self.recorder().log(&self.key, self.member(), level, text).await;
    }

    async fn ask_person(&self, kind: QuestionKind) -> Result<Content, TurnError> {
        let key = self.next_step();
        Ok(match question::ask_person(self.recorder(), &key, self.member(), kind).await? {
            Answer::Text(content) | Answer::Deny(content) => content,
            Answer::Approve => Content::default(),
        })
    }

    fn recorded_observations(&self) -> Vec<Value> {
        let entries = self.recorder().history.at(&self.observation_key());
        let values = entries.filter_map(|entry| match &entry.record {
            Record::Observed { value } => Some(value.clone()),
            _ => None,
        });
        values.collect()
    }

    async fn observe(&self, value: Value) -> Result<(), TurnError> {
        let record = Record::Observed { value: self.secrets().redact_json(value) };
        Ok(self.recorder().append_once(&self.observation_key(), record).await?)
    }

    fn next_observation(&self) {
        self.observations.fetch_add(1, Ordering::Relaxed);
    }
}
