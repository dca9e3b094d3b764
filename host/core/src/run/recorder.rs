//! The one way from a run to its journal and its reader: first stored, then told.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use tokio::sync::{Notify, mpsc};

use super::Inspector;
use crate::{
    Event, Level, Team, Usage,
    journal::{Entry, Journal, Key, Record, StoreError, Storyteller},
    secrets::Secrets,
    text::shorten,
};

const LOG_LINE_LIMIT: usize = 4096;

/// Shared by everything that runs within one run.
pub(crate) struct Recorder {
    run: String,
    seed: [u8; 32],
    team: Team,
    workspace: PathBuf,
    journal: Box<dyn Journal>,
    /// Held from a write until its events are sent, so that they come in the journal's order.
    teller: tokio::sync::Mutex<Storyteller>,
    events: mpsc::Sender<Event>,
    inspector: Option<Box<Inspector>>,
    tally: Mutex<Tally>,
    /// Why a hook wants the run ended.
    ending: OnceLock<String>,
    at_a_good_end: Notify,
}

#[derive(Default)]
struct Tally {
    usage: Usage,
    replies: HashMap<Option<Arc<str>>, usize>,
}

impl Recorder {
    pub(super) fn new(
        run: String,
        seed: [u8; 32],
        team: Team,
        workspace: PathBuf,
        journal: Box<dyn Journal>,
        events: mpsc::Sender<Event>,
        inspector: Option<Box<Inspector>>,
    ) -> Self {
        Self {
            run,
            seed,
            team,
            workspace,
            journal,
            teller: Default::default(),
            events,
            inspector,
            tally: Mutex::default(),
            ending: OnceLock::new(),
            at_a_good_end: Notify::new(),
        }
    }

    pub(crate) fn run(&self) -> &str {
        &self.run
    }

    pub(crate) fn team(&self) -> &Team {
        &self.team
    }

    pub(crate) fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.team.0.secrets
    }

    pub(crate) fn seed(&self, key: &Key) -> [u8; 32] {
        blake3::keyed_hash(&self.seed, key.as_str().as_bytes()).into()
    }

    pub(crate) async fn record(&self, key: &Key, record: Record) -> Result<(), StoreError> {
        self.record_all(vec![Entry { key: key.clone(), record }]).await
    }

    /// Stores the entries as one, then sends their events.
    pub(crate) async fn record_all(&self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let mut teller = self.teller.lock().await;
        self.journal.append(&entries).await?;
        self.tell(&mut teller, entries).await;
        Ok(())
    }

    /// Records something on which nothing depends. A store that is failing is reported by the next
    /// write that matters.
    pub(crate) async fn note(&self, key: &Key, record: Record) {
        if let Err(error) = self.record(key, record).await {
            tracing::warn!(%error, "a note was not stored");
        }
    }

    pub(crate) async fn log(&self, key: &Key, source: Option<&str>, level: Level, text: &str) {
        let text = shorten(&self.secrets().scrub(text), LOG_LINE_LIMIT).into_owned();
        self.note(key, Record::Logged { source: source.map(Into::into), level, text }).await;
    }

    /// Sends the events of entries that are stored already.
    pub(super) async fn announce(&self, entries: Vec<Entry>) {
        self.tell(&mut *self.teller.lock().await, entries).await;
    }

    /// Stores the last record. Its event goes by another way, so this never waits for the reader.
    pub(super) async fn close(&self, record: Record) -> Result<(), StoreError> {
        self.journal.append(&[Entry { key: Key::default(), record }]).await
    }

    async fn tell(&self, teller: &mut Storyteller, entries: Vec<Entry>) {
        let mut events = Vec::new();
        for entry in entries {
            teller
                .tell(entry, &mut events)
                .expect("a live message refers only to its own turn's reply");
        }
        for event in events {
            self.emit(event).await;
        }
    }

    pub(crate) async fn emit(&self, event: Event) {
        // With the reader gone, the run is about to be cancelled.
        _ = self.events.send(event).await;
    }

    pub(crate) fn inspect(&self, caller: Option<&str>, body: &[u8]) {
        if let Some(inspector) = &self.inspector {
            inspector(caller, &self.secrets().scrub(String::from_utf8_lossy(body)));
        }
    }

    /// Has the run end as soon as the step under way is recorded.
    pub(crate) fn ask_to_end(&self, reason: String) {
        _ = self.ending.set(reason);
    }

    /// Called between steps. If the run is to end, this never returns.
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

    pub(crate) fn usage(&self) -> Usage {
        self.tally().usage
    }

    pub(crate) fn replies_to(&self, caller: &Option<Arc<str>>) -> usize {
        self.tally().replies.get(caller).copied().unwrap_or(0)
    }

    pub(crate) fn count_reply(&self, caller: &Option<Arc<str>>, usage: Usage) {
        let mut tally = self.tally();
        tally.usage += usage;
        *tally.replies.entry(caller.clone()).or_default() += 1;
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
