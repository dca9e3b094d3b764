//! Runs on a store that is written with only the names that an embedder has.

use std::{
    error::Error as StdError,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use crate::{
    Answer, Error, Event, Host, Human, Member, ModelReply, ResumeOptions, RunOptions, Scripted,
    StopKind, Team, async_trait,
    serde_json::json,
    store::{
        CallUsage, Claimant, DeleteRuns, Entry, InMemoryStore, Journal, MemoryStore as _, RunQuery,
        RunSummary, SessionLink, Store, StoreError, conformance,
    },
};

type TestResult<T = ()> = Result<T, Box<dyn StdError>>;

/// Counts the entries that are appended after a run's first ones.
#[derive(Clone, Default)]
struct CountingStore {
    inner: InMemoryStore,
    appended: Arc<AtomicUsize>,
}

struct CountingJournal {
    inner: Box<dyn Journal>,
    appended: Arc<AtomicUsize>,
}

impl CountingStore {
    fn count(&self, inner: Box<dyn Journal>) -> Box<dyn Journal> {
        Box::new(CountingJournal { inner, appended: Arc::clone(&self.appended) })
    }
}

#[async_trait]
impl Store for CountingStore {
    async fn create(
        &self,
        run: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        Ok(self.count(self.inner.create(run, link, first_entries).await?))
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        claimant: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let (journal, entries) = self.inner.claim(run, known, claimant).await?;
        Ok((self.count(journal), entries))
    }

    async fn latest(&self, session: &str) -> Result<Option<String>, StoreError> {
        self.inner.latest(session).await
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        self.inner.list(query).await
    }

    async fn usage(&self, runs: &[String]) -> Result<Vec<CallUsage>, StoreError> {
        self.inner.usage(runs).await
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        self.inner.read(prefix, known).await
    }

    async fn share(&self, run: &str, readers: &[String]) -> Result<(), StoreError> {
        self.inner.share(run, readers).await
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        self.inner.delete(which).await
    }
}

#[async_trait]
impl Journal for CountingJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        self.inner.append(entries).await?;
        self.appended.fetch_add(entries.len(), Ordering::Relaxed);
        Ok(())
    }

    async fn hand_over(self: Box<Self>) -> Result<(), StoreError> {
        self.inner.hand_over().await
    }
}

#[tokio::test]
async fn an_embedder_can_check_a_store_for_conformance() -> TestResult {
    Ok(conformance::check_store(async || CountingStore::default()).await?)
}

#[tokio::test]
async fn a_run_on_an_embedders_store_is_resumed_replayed_and_deleted_by_another_host() -> TestResult
{
    let store = CountingStore::default();
    let workspaces = tempfile::tempdir()?;
    let new_host = || Host::builder().store_in(store.clone()).workspaces(workspaces.path()).build();
    let team = Team::builder("review")
        .member(Member::new("Poet").with_model(Scripted::new().says("Poet", "Snow.")))
        .member(Member::new("Editor").with_agent(Human))
        .max_turns(2)
        .build()?;

    let run = new_host()?.run(&team, "Begin.");
    let id = run.id().to_owned();
    let waiting = run.finish().await;
    assert_eq!(waiting.stop.kind, StopKind::Waiting);
    let appended_before = store.appended.load(Ordering::Relaxed);
    assert!(appended_before > 0);

    let host = new_host()?;
    let options =
        ResumeOptions::new().answer(&waiting.questions[0].id, Answer::Text("Good.".into()));
    let outcome = host.resume(&team, host.recording(&id).await?, options)?.finish().await;
    assert_eq!(outcome.answer, Some("Good.".into()));
    assert!(store.appended.load(Ordering::Relaxed) > appended_before);

    let replayed = host.replay(&team, host.recording(&id).await?).finish().await;
    assert_eq!(replayed.stop.kind, StopKind::Turns);
    assert_eq!(host.delete_runs(DeleteRuns::Run(id.clone())).await?, [id]);
    assert!(store.list(10.into()).await?.is_empty());
    Ok(())
}

/// Runs a team that calls `remember` once, and returns the tool's result.
async fn remember(host: &Host, fact: &str) -> TestResult<String> {
    let call = ModelReply::default().call("remember", json!({ "fact": fact }));
    let script = Scripted::new().replies("ann", call).says("ann", "Done.");
    let ann = Member::new("ann").with_model(script).with_tool(host.memory().remember());
    let team = Team::builder("hotel").member(ann).max_turns(1).build()?;
    let mut run = host.run(&team, RunOptions::new("Begin.").user("ada"));
    while let Some(event) = run.next_event().await {
        if let Event::ToolResult { content, .. } = event {
            return Ok(content.to_string());
        }
    }
    Err("the tool was not called".into())
}

#[tokio::test]
async fn memories_go_to_the_embedders_store_for_them_whatever_keeps_the_runs() -> TestResult {
    for builder in
        [Host::builder().store_in(InMemoryStore::new()), Host::builder().store_in_memory()]
    {
        let memories = InMemoryStore::new();
        let host = builder.memories_in(memories.clone()).workspaces("unused").build()?;
        assert_eq!(remember(&host, "No nuts.").await?, "Remembered.");
        assert_eq!(memories.facts(Some("ada")).await?[0].text, "No nuts.");
        assert_eq!(host.facts().await?.len(), 1);
    }
    Ok(())
}

#[tokio::test]
async fn a_store_for_runs_alone_refuses_memories_and_names_the_fix() -> TestResult {
    let host = Host::builder().store_in(CountingStore::default()).workspaces("unused").build()?;
    let result = remember(&host, "No nuts.").await?;
    assert!(result.contains("CountingStore") && result.contains("memories_in"), "{result}");
    assert!(matches!(host.facts().await, Err(Error::Store(StoreError::Unusable { .. }))));
    Ok(())
}
