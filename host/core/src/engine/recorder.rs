//! What all the chats and steps of one run share: its journal, its events and its totals.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    RunCallbacks, Workspace,
    writer::{Destination, Writer},
};
use crate::{
    journal::{Entry, Fragment, History, Journal, Key, Notifier, Record, Records, StoreError},
    role::TurnError,
    team::{Team, Variables},
    types::{Event, HookAction, Level, Requester, Usage, secrets::Secrets, text::shorten},
};

const LOG_LINE_LIMIT: usize = 4096;

/// The one way from a run to its journal and its events. [`step`](Self::step) is its main method.
pub(crate) struct Recorder {
    /// What the journal held when this process took the run over.
    pub(crate) history: Arc<History>,
    pub(crate) workspace: Workspace,
    pub(crate) callbacks: RunCallbacks,
    /// The outermost team.
    pub(crate) team: Team,
    pub(crate) secrets: Secrets,
    /// It is an error if the team of a fork or a resumed run has a new variable with no default.
    pub(super) variables: Result<Variables, String>,
    is_replay: bool,
    accepts_changes: bool,
    writer: Arc<Writer>,
    notifier: Option<Arc<dyn Notifier>>,
    totals: Mutex<Totals>,
    /// Why a hook has ended the run.
    ended: OnceLock<String>,
}

pub(crate) enum Mode {
    Live {
        journal: Box<dyn Journal>,
        /// Whether a step that differs from its record is simply taken again.
        accepts_changes: bool,
        /// Passes streamed text to the processes that follow the run.
        notifier: Option<Arc<dyn Notifier>>,
    },
    /// Nothing is stored, and every result comes from the history.
    Replay,
}

/// What the run's model replies add up to.
#[derive(Default)]
struct Totals {
    usage: Usage,
    replies: HashMap<Requester, usize>,
    /// Each model's latest adjustments, by the model's identity.
    adjustments: HashMap<String, Value>,
}

impl Recorder {
    pub(crate) fn new(
        team: Team,
        history: Arc<History>,
        mode: Mode,
        workspace: Workspace,
        callbacks: RunCallbacks,
        events: mpsc::Sender<Box<Event>>,
    ) -> Self {
        let is_replay = matches!(mode, Mode::Replay);
        let accepts_changes = matches!(mode, Mode::Live { accepts_changes: true, .. });
        let (destination, notifier) = match mode {
            Mode::Live { journal, notifier, .. } => (Destination::Journal(journal), notifier),
            Mode::Replay => (Destination::Nowhere, None),
        };
        let recorder = Self {
            secrets: secrets_to_redact(&team, &history),
            variables: team.resolve_variables(&history.header.variables),
            writer: Arc::new(Writer::new(Arc::clone(&history), destination, events)),
            notifier,
            history,
            workspace,
            callbacks,
            team,
            is_replay,
            accepts_changes,
            totals: Mutex::default(),
            ended: OnceLock::new(),
        };
        recorder.count(recorder.history.kept_entries());
        // A fork's source has paid for the entries that it keeps.
        recorder.totals.lock().usage = Usage::default();
        // A replay counts each record as it comes to it.
        if !is_replay {
            recorder.count(recorder.history.own_entries());
        }
        recorder
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.is_replay
    }

    pub(super) fn accepts_changes(&self) -> bool {
        self.accepts_changes
    }

    /// Whether Folkmoot has changed since the run began, and the team has not. Any difference in
    /// wording then comes from Folkmoot, and the record stands.
    pub(super) fn is_only_upgraded(&self) -> bool {
        self.history.is_of_other_revision()
            && !self.history.header.fingerprint.is_edited_in(&self.team.0.fingerprint)
    }

    pub(super) fn run_id(&self) -> &str {
        &self.history.header.run
    }

    pub(super) fn seed(&self, key: &Key) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.history.header.seed.as_bytes()).update(key.as_str().as_bytes());
        hasher.finalize().into()
    }

    /// Stores a record, and then emits its events.
    pub(crate) async fn append(&self, key: &Key, record: Record) -> Result<(), StoreError> {
        self.append_all(vec![Entry::new(key, record)]).await
    }

    /// Counts the entries' tokens, stores all of them or none, and then emits their events. A
    /// replay does the same, but its writer stores nothing.
    pub(super) async fn append_all(&self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let Some(first) = entries.first() else { return Ok(()) };
        let _active = self.callbacks.begin_step(&first.key);
        self.count(&entries);
        self.writer.append(entries).await
    }

    /// Appends a record, unless this turn stored the same one before it was interrupted.
    pub(super) async fn append_once(&self, key: &Key, record: Record) -> Result<(), StoreError> {
        if !self.is_replay && self.history.at(key).any(|entry| entry.record == record) {
            return Ok(());
        }
        self.append(key, record).await
    }

    /// Appends a record on which nothing depends. If the store is failing, the next write that
    /// matters reports it.
    pub(super) async fn append_note(&self, key: &Key, record: Record) {
        if let Err(error) = self.append_once(key, record).await {
            tracing::warn!(%error, "a note was not stored");
        }
    }

    pub(super) async fn log(&self, key: &Key, source: Option<&str>, level: Level, text: &str) {
        let text = shorten(&self.secrets.redact(text), LOG_LINE_LIMIT).into_owned();
        self.append_note(key, Record::Logged { source: source.map(Into::into), level, text }).await;
    }

    /// In a replay, counts recorded entries and emits their events. A resumed run has done both
    /// already.
    pub(super) fn emit_if_replaying<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> impl Future<Output = Result<(), StoreError>> {
        let entries =
            if self.is_replay { entries.into_iter().cloned().collect() } else { Vec::new() };
        self.append_all(entries)
    }

    /// Queues the events of entries that are stored already.
    pub(crate) fn emit_stored(&self, entries: &[Entry]) -> Result<(), StoreError> {
        self.writer.emit(entries)
    }

    /// Queues an event that has no record.
    pub(super) fn emit(&self, event: Event) {
        if let Some(notifier) = &self.notifier {
            let fragment = Fragment { after: self.writer.entry_count(), event: event.clone() };
            notifier.offer(self.run_id(), json!(fragment).to_string());
        }
        self.writer.outbox.push(event);
    }

    /// Calls `read` with the history and the records of the current turn.
    pub(super) fn with_records<T>(&self, read: impl FnOnce(Records<'_>) -> T) -> T {
        self.writer.with_records(read)
    }

    /// Frees the records of a turn that the outermost chat has applied.
    pub(super) fn forget_open_turn(&self) {
        self.writer.forget_open_turn();
    }

    pub(super) async fn wait_for_writes(&self) {
        self.writer.wait_for_writes().await;
    }

    /// Stores the run's last record without emitting it, and releases the run.
    pub(crate) async fn close(&self, last: Record) -> Result<(), StoreError> {
        self.writer.close(Entry::new(&Key::ROOT, last)).await
    }

    /// Waits until the reader has every event. The future does not keep the recorder alive.
    pub(crate) fn flush(&self) -> impl Future<Output = ()> + use<> {
        let outbox = Arc::clone(&self.writer.outbox);
        async move { outbox.flush().await }
    }

    /// Call this before the step at `key` changes the workspace.
    pub(super) async fn prepare_to_write_files(&self, key: &Key) -> Result<(), StoreError> {
        self.workspace.download().await?;
        let append = |record| async { self.append(&Key::ROOT, record).await };
        self.workspace.save_version(key.turn().unwrap_or(0), append).await
    }

    /// Shows the body of a model request to the run's inspector, if it has one.
    pub(super) fn inspect(&self, member: Option<&str>, body: &[u8]) {
        if let Some(inspector) = &self.callbacks.inspector {
            inspector(member, &self.secrets.redact(String::from_utf8_lossy(body)));
        }
    }

    /// Fails if a hook has ended the run. This is called between steps, so that no step is left
    /// half done.
    pub(super) fn fail_if_ended(&self) -> Result<(), TurnError> {
        match self.ended.get() {
            Some(reason) => Err(TurnError::EndedByHook(reason.clone())),
            None => Ok(()),
        }
    }

    /// The tokens of every reply, even one that no turn used.
    pub(crate) fn usage(&self) -> Usage {
        self.totals.lock().usage
    }

    pub(super) fn replies_to(&self, requester: &Requester) -> usize {
        self.totals.lock().replies.get(requester).copied().unwrap_or(0)
    }

    /// The adjustments that went with this model's latest reply. `model` is its identity.
    pub(super) fn adjustments(&self, model: &str) -> Option<Value> {
        self.totals.lock().adjustments.get(model).cloned()
    }

    /// Adds entries to the run's totals, whether they are new or read back.
    fn count(&self, entries: &[Entry]) {
        for Entry { record, .. } in entries {
            if let Some(replied) = record.paid_reply() {
                let mut totals = self.totals.lock();
                totals.usage += replied.reply.usage.unwrap_or_default();
                *totals.replies.entry(replied.requester()).or_default() += 1;
                if let Some(adjusted) = &replied.adjusted {
                    totals.adjustments.insert(adjusted.model.clone(), adjusted.adjustments.clone());
                }
            }
            if let Record::Hooked { hook, action: HookAction::End, reason: Some(why), .. } = record
            {
                _ = self.ended.set(format!("the hook `{hook}` ended the run: {why}"));
            }
        }
    }
}

/// A run of revision 0 redacted fewer secrets, so its journal may hold some in the clear. Redacting
/// those now would hide nothing, and would make the run differ from its record.
fn secrets_to_redact(team: &Team, history: &History) -> Secrets {
    if history.revision() > 0 {
        return team.0.secrets.clone();
    }
    // The header is skipped: it holds the team file's text, on which no step depends.
    let entries = history.entries().iter().skip(1);
    let texts = entries.map(|entry| serde_json::to_string(&entry.record).unwrap_or_default());
    team.0.secrets.absent_from(texts)
}
