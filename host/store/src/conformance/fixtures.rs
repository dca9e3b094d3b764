//! The entries and runs that the cases store.

use folkmoot_core::{
    journal::{Claimant, Entry, Journal, RunQuery, RunStatus, SessionLink, Store, StoreError},
    types::StopKind,
};
use serde_json::{Value, json};

use super::expect::{BrokenRule, CaseResult};

/// Text that databases and query languages treat specially.
pub(super) const AWKWARD_TEXT: &str = "nul \0 \\u0000 'single' \"double\" %_* \\ \n 茶 🍵";

/// A run that is about to be created.
pub(super) struct NewRun<'a> {
    pub(super) id: &'a str,
    pub(super) team: &'a str,
    pub(super) user: Option<&'a str>,
    pub(super) task: &'a str,
    pub(super) link: Option<SessionLink>,
}

pub(super) fn run(id: &str) -> NewRun<'_> {
    NewRun { id, team: "team", user: None, task: "Begin.", link: None }
}

impl NewRun<'_> {
    pub(super) fn in_session(self, session: &str, follows: Option<&str>) -> Self {
        let link = SessionLink { session: session.into(), follows: follows.map(Into::into) };
        Self { link: Some(link), ..self }
    }

    /// Returns the header and the task, with which every run begins.
    pub(super) fn first_entries(&self) -> Vec<Entry> {
        let header = json!({
            "type": "started",
            "run": self.id,
            "team": self.team,
            "models": [],
            "seed": "00",
            "origin": null,
            "parts": {},
            "user": self.user,
            "session": self.link.as_ref().map(|link| &link.session),
            "follows": self.link.as_ref().map(|link| &link.follows),
        });
        vec![entry("", header), entry("0", json!({ "type": "task", "content": self.task }))]
    }

    pub(super) async fn create(self, store: &dyn Store) -> Result<Box<dyn Journal>, StoreError> {
        let entries = self.first_entries();
        store.create(self.id, self.link, &entries).await
    }

    /// Creates the run and ends it.
    pub(super) async fn stop(self, store: &dyn Store, kind: StopKind) -> Result<(), StoreError> {
        self.create(store).await?.append(&[finished(kind)]).await
    }

    /// Creates the run and ends it with nothing more to do.
    pub(super) async fn complete(self, store: &dyn Store) -> Result<(), StoreError> {
        self.stop(store, StopKind::Complete).await
    }

    /// Creates the run and drops its journal before it has ended.
    pub(super) async fn interrupt(self, store: &dyn Store) -> Result<(), StoreError> {
        self.create(store).await.map(drop)
    }

    /// Creates the run and leaves it to the workers.
    pub(super) async fn hand_over(self, store: &dyn Store) -> Result<(), StoreError> {
        self.create(store).await?.hand_over().await
    }
}

pub(super) fn logged(key: &str, text: &str) -> Entry {
    entry(key, json!({ "type": "logged", "level": "info", "text": text }))
}

pub(super) fn resumed() -> Entry {
    entry("", json!({ "type": "resumed" }))
}

pub(super) fn finished(kind: StopKind) -> Entry {
    let stop = json!({ "kind": kind, "detail": "" });
    let usage = json!({ "input_tokens": 0, "output_tokens": 0 });
    entry("", json!({ "type": "finished", "stop": stop, "usage": usage, "turns": 0 }))
}

pub(super) fn entry(key: &str, record: Value) -> Entry {
    let record = serde_json::from_value(record).expect("the cases write only valid records");
    Entry { key: key.to_owned().into(), record }
}

/// Claims a run for this process.
pub(super) async fn claim(store: &dyn Store, id: &str) -> Result<Box<dyn Journal>, StoreError> {
    let (journal, _) = store.claim(id, 0, Claimant::Process).await?;
    Ok(journal)
}

/// Returns the entries that were appended after a run's header and task.
pub(super) async fn appended(store: &dyn Store, id: &str) -> Result<Vec<Entry>, StoreError> {
    store.read(id, 2).await
}

/// Returns a query for every run that a case can have stored.
pub(super) fn all_runs() -> RunQuery {
    RunQuery::from(100)
}

pub(super) async fn listed(store: &dyn Store, query: RunQuery) -> Result<Vec<String>, StoreError> {
    Ok(store.list(query).await?.into_iter().map(|run| run.id).collect())
}

pub(super) async fn status(store: &dyn Store, id: &str) -> CaseResult<RunStatus> {
    match store.list(all_runs()).await?.into_iter().find(|run| run.id == id) {
        Some(run) => Ok(run.status),
        None => Err(BrokenRule {
            rule: "every stored run is listed",
            detail: format!("the run {id} is missing"),
        }),
    }
}
