//! The one way from a run to its journal and its reader: first stored, then told.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use serde_json::Value;
use tokio::sync::{Notify, mpsc};

use super::{Audience, Workspace, outbox::Outbox};
use crate::{
    Event, HookAction, Level, Team, Usage,
    journal::{Entry, Journal, Key, Past, Record, StoreError, Storyteller},
    secrets::Secrets,
    text::shorten,
};

const LOG_LINE_LIMIT: usize = 4096;

/// Shared by everything that runs within one run.
pub(crate) struct Recorder {
    /// What was in the journal when this process took the run up.
    pub(crate) past: Arc<Past>,
    pub(crate) workspace: Workspace,
    pub(super) mode: Arc<Mode>,
    pub(crate) audience: Audience,
    team: Team,
    secrets: Secrets,
    /// Held from a write until its events are queued, so that they come in the journal's order.
    teller: Arc<tokio::sync::Mutex<Storyteller>>,
    pub(super) outbox: Arc<Outbox>,
    tally: Mutex<Tally>,
    /// Why a hook wants the run ended.
    ending: OnceLock<String>,
    at_a_good_end: Notify,
}

pub(super) enum Mode {
    Live {
        journal: Box<dyn Journal>,
        /// Whether a step that differs from its record is simply taken again.
        accepts_changes: bool,
    },
    /// Nothing is stored, and every result comes from the past.
    Replay,
}

impl Mode {
    async fn store(&self, entries: &[Entry]) -> Result<(), StoreError> {
        match self {
            Self::Live { journal, .. } => journal.append(entries).await,
            Self::Replay => Ok(()),
        }
    }
}

#[derive(Default)]
struct Tally {
    usage: Usage,
    replies: HashMap<Option<String>, usize>,
    /// The latest of each model, by its identity.
    adjustments: HashMap<String, Value>,
}

impl Recorder {
    pub(super) fn new(
        team: Team,
        past: Arc<Past>,
        mode: Mode,
        workspace: Workspace,
        audience: Audience,
        events: mpsc::Sender<Event>,
    ) -> Self {
        Self {
            secrets: team.0.secrets.for_run(&past),
            past,
            workspace,
            mode: Arc::new(mode),
            audience,
            team,
            teller: Arc::default(),
            outbox: Arc::new(Outbox::new(events)),
            tally: Mutex::default(),
            ending: OnceLock::new(),
            at_a_good_end: Notify::new(),
        }
    }

    /// Takes in what earlier owners did, and tells nobody.
    pub(super) async fn catch_up(&self) -> Result<(), StoreError> {
        self.past.entries().iter().for_each(|entry| self.heed(&entry.record));
        self.teller.lock().await.catch_up(&self.past)
    }

    pub(crate) fn run(&self) -> &str {
        &self.past.header.run
    }

    /// The outermost team.
    pub(crate) fn team(&self) -> &Team {
        &self.team
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub(crate) fn seed(&self, key: &Key) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.past.header.seed.as_bytes()).update(key.as_str().as_bytes());
        hasher.finalize().into()
    }

    pub(crate) async fn record(&self, key: &Key, record: Record) -> Result<(), StoreError> {
        self.record_all(vec![Entry { key: key.clone(), record }]).await
    }

    /// Records what a turn that is run again may come to a second time.
    pub(crate) async fn record_once(&self, key: &Key, record: Record) -> Result<(), StoreError> {
        if !self.is_replay() && self.past.at(key).any(|entry| entry.record == record) {
            return Ok(());
        }
        self.record(key, record).await
    }

    /// Stores the entries as one, then sends their events and waits for the reader.
    ///
    /// The write is a task of its own. If the caller is cancelled, as by an inner team's timeout,
    /// whatever is stored is still sent.
    pub(crate) async fn record_all(&self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let mut teller = Arc::clone(&self.teller).lock_owned().await;
        entries.iter().for_each(|entry| self.heed(&entry.record));
        let mode = Arc::clone(&self.mode);
        let past = Arc::clone(&self.past);
        let outbox = Arc::clone(&self.outbox);
        let write = tokio::spawn(async move {
            mode.store(&entries).await?;
            teller.tell(&past, entries)?.into_iter().for_each(|event| outbox.push(event));
            Ok::<_, StoreError>(())
        });
        write.await.map_err(|panic| StoreError::unusable("of this run", panic))??;
        self.outbox.flush().await;
        Ok(())
    }

    /// Records something on which nothing depends. A store that is failing is reported by the next
    /// write that matters.
    pub(crate) async fn note(&self, key: &Key, record: Record) {
        if let Err(error) = self.record_once(key, record).await {
            tracing::warn!(%error, "a note was not stored");
        }
    }

    pub(crate) async fn log(&self, key: &Key, source: Option<&str>, level: Level, text: &str) {
        let text = shorten(&self.secrets().scrub(text), LOG_LINE_LIMIT).into_owned();
        self.note(key, Record::Logged { source: source.map(Into::into), level, text }).await;
    }

    /// Sends the events of entries that are stored already.
    pub(super) async fn announce(&self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let events = self.teller.lock().await.tell(&self.past, entries)?;
        events.into_iter().for_each(|event| self.emit(event));
        Ok(())
    }

    /// Stores entries after any write that is under way. It sends no event, and so never waits for
    /// the reader.
    pub(super) async fn store(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let _earlier_writes = self.teller.lock().await;
        self.mode.store(entries).await
    }

    /// What a record means for the whole run, whether it is new or read back.
    fn heed(&self, record: &Record) {
        if let Some(replied) = record.paid_reply() {
            let mut tally = self.tally();
            tally.usage += replied.reply.usage.unwrap_or_default();
            *tally.replies.entry(replied.source.clone()).or_default() += 1;
            if let Some(adjusted) = &replied.adjusted {
                tally.adjustments.insert(adjusted.model.clone(), adjusted.adjustments.clone());
            }
        } else if let Record::Hooked {
            hook, action: HookAction::End, reason: Some(reason), ..
        } = record
        {
            _ = self.ending.set(format!("the hook `{hook}` ended the run: {reason}"));
        }
    }

    /// Queues an event for the reader, and does not wait.
    pub(crate) fn emit(&self, event: Event) {
        self.outbox.push(event);
    }

    pub(crate) fn inspect(&self, caller: Option<&str>, body: &[u8]) {
        if let Some(inspector) = &self.audience.inspector {
            inspector(caller, &self.secrets().scrub(String::from_utf8_lossy(body)));
        }
    }

    /// Called between steps. If a hook has ended the run, this never returns.
    pub(crate) async fn end_if_asked(&self) {
        if self.ending.get().is_some() {
            self.at_a_good_end.notify_one();
            std::future::pending().await
        }
    }

    /// Gives the reason, once the run has stopped at [`end_if_asked`](Self::end_if_asked).
    pub(super) async fn ended(&self) -> String {
        self.at_a_good_end.notified().await;
        self.ending.get().cloned().unwrap_or_default()
    }

    /// The tokens of every reply, even one that a later turn did not use.
    pub(super) fn usage(&self) -> Usage {
        self.tally().usage
    }

    pub(crate) fn replies_to(&self, caller: Option<&str>) -> usize {
        self.tally().replies.get(&caller.map(Into::into)).copied().unwrap_or(0)
    }

    /// Those with which the model of this identity was last answered.
    pub(crate) fn adjustments(&self, model: &str) -> Option<Value> {
        self.tally().adjustments.get(model).cloned()
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
