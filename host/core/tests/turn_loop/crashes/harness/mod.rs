//! Checks that a team's run survives a crash at any point, on any store.
//!
//! `host/cli/tests/e2e/crashes.rs` includes this folder too, to test plugins on real databases. So
//! it may use only the crates that both test binaries have, and its parent imports `async_trait`.

mod faulty_store;
mod roles;
mod workers;

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use folkmoot_core::{
    journal::{DeleteRuns, SessionHistory, Store},
    role::Tool,
    run::{self, ResumeOptions, Run, RunOptions, RunServices},
    team::Team,
    types::Event,
};
use serde_json::json;
use tokio::sync::Notify;

use super::async_trait;
pub(super) use faulty_store::{FaultyStore, WriteOutcome};
pub(super) use roles::effect_calls;
use roles::{AlwaysAnswers, Effect};
use workers::LocalScheduler;

/// Every run has the same seed, so that two runs of one team can be compared.
const SEED: [u8; 32] = [7; 32];

/// The types of event that a crash leaves unchanged if interrupted tool calls are made again.
const ALL_RESULTS: &[&str] =
    &["message", "model_reply", "tool_result", "speaker_selected", "answer", "run_finished"];
/// The types of event that a crash leaves unchanged even if a tool call's outcome becomes unknown.
const DECISIONS: &[&str] = &["speaker_selected", "answer"];

/// Runs teams on one store, and watches their calls of the tool `effect`.
pub(super) struct CrashTest {
    store: Arc<dyn Store>,
    effect: Arc<Effect>,
}

/// A run that has been taken to its end.
struct FinishedRun {
    history: SessionHistory,
    /// How many writes its last owner made.
    writes: u32,
    /// The idempotency key of each call of `effect`.
    call_keys: Vec<String>,
}

impl CrashTest {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, effect: Arc::new(Effect::new(false)) }
    }

    pub(super) fn with_repeatable_tool(store: Arc<dyn Store>) -> Self {
        Self { store, effect: Arc::new(Effect::new(true)) }
    }

    /// The tool `effect`, which each team under test must call.
    pub(super) fn tool(&self) -> impl Tool + use<> {
        Arc::clone(&self.effect)
    }

    /// Asserts that a run and its replay match a run with no crash, wherever the crash comes.
    pub(super) async fn crash_after_each_write(
        &self,
        name: &str,
        team: &Team,
    ) -> anyhow::Result<()> {
        let is_repeatable = self.effect.is_repeatable();
        let compared = if is_repeatable { ALL_RESULTS } else { DECISIONS };
        let expected = self.run_with_crashes(team, &[]).await?;
        let expected_stop = expected.history.stop().expect("a run that has stopped");
        let expected_events = comparable(&expected.history.events()?, compared);
        assert!(!expected_stop.kind.is_resumable(), "{name}: {expected_stop:?}");
        assert!(!expected.call_keys.is_empty(), "{name} never calls the tool");

        let mut random = 1;
        for first_crash in 1..=expected.writes {
            // The resumed run crashes too, within its first eight writes.
            random = (random * 75 + 74) % 65537;
            let crashes = [first_crash, 1 + random % 8];
            let case = format!("{name}, with crashes after {crashes:?} writes");
            let FinishedRun { history, mut call_keys, .. } =
                self.run_with_crashes(team, &crashes).await?;
            assert_eq!(comparable(&history.events()?, compared), expected_events, "{case}");

            assert!(call_keys.iter().all(|key| expected.call_keys.contains(key)), "{case}");
            let calls = call_keys.len();
            call_keys.sort();
            call_keys.dedup();
            if is_repeatable {
                assert_eq!(call_keys.len(), expected.call_keys.len(), "a lost call in {case}");
            } else {
                assert_eq!(call_keys.len(), calls, "a repeated call in {case}");
            }

            let replayed = read_events(&mut run::replay(team, history)).await;
            assert_eq!(comparable(&replayed, compared), expected_events, "the replay of {case}");
            assert_eq!(json!(replayed.last())["stop"], json!(expected_stop), "{case}");
        }
        Ok(())
    }

    /// Asserts that a run is the same when each turn is taken by a worker that has only the journal.
    pub(super) async fn compare_with_workers(&self, name: &str, team: &Team) -> anyhow::Result<()> {
        let expected = self.run_with_crashes(team, &[]).await?.history.events()?;
        let mut services = services(Arc::clone(&self.store));
        services.scheduler =
            Some(Arc::new(LocalScheduler { team: team.clone(), services: services.clone() }));
        let mut run = start(team, services);
        let events = read_events(&mut run).await;
        assert_eq!(comparable(&events, ALL_RESULTS), comparable(&expected, ALL_RESULTS), "{name}");
        self.store.delete(DeleteRuns::Run(run.id().into())).await?;
        Ok(())
    }

    /// Runs a team to its end. Each number in `crashes` is how many writes an owner makes before it
    /// crashes and a new owner resumes the run.
    async fn run_with_crashes(&self, team: &Team, crashes: &[u32]) -> anyhow::Result<FinishedRun> {
        let mut id = String::new();
        let mut writes = 0;
        for &last_write in crashes.iter().chain(&[u32::MAX]) {
            let crash = Arc::new(Crash { last_write, writes: 0.into(), happened: Notify::new() });
            let stores_crash = Arc::clone(&crash);
            let store = FaultyStore::new(Arc::clone(&self.store), move |_| stores_crash.on_write());
            let services = services(Arc::new(store));
            let mut run = if id.is_empty() {
                start(team, services)
            } else {
                let history = SessionHistory::read(&*self.store, &id).await?;
                run::resume(team, history, ResumeOptions::new().person(AlwaysAnswers), services)?
            };
            id = run.id().into();
            tokio::select! {
                () = crash.happened.notified() => {}
                _ = read_events(&mut run) => {}
            }
            run.handle().cancel();
            run.finish().await;
            writes = crash.writes.load(Ordering::Relaxed);
        }
        let history = SessionHistory::read(&*self.store, &id).await?;
        // The next run has the same seed, and so needs the same id.
        self.store.delete(DeleteRuns::Run(id)).await?;
        Ok(FinishedRun { history, writes, call_keys: self.effect.take_call_keys() })
    }
}

/// Imitates the death of a process just after one of its writes has reached the store.
struct Crash {
    last_write: u32,
    writes: AtomicU32,
    happened: Notify,
}

impl Crash {
    fn on_write(&self) -> WriteOutcome {
        let write = self.writes.fetch_add(1, Ordering::Relaxed) + 1;
        if write < self.last_write {
            WriteOutcome::Stored
        } else if write == self.last_write {
            self.happened.notify_one();
            WriteOutcome::StoredButFails
        } else {
            WriteOutcome::Lost
        }
    }
}

fn services(store: Arc<dyn Store>) -> RunServices {
    let workspaces = env!("CARGO_TARGET_TMPDIR").into();
    RunServices {
        store,
        workspaces,
        workspace_store: None,
        folder_versions: None,
        scheduler: None,
        notifier: None,
    }
}

fn start(team: &Team, services: RunServices) -> Run {
    run::start(team, RunOptions::new("Begin.").person(AlwaysAnswers), services, SEED)
}

async fn read_events(run: &mut Run) -> Vec<Event> {
    let mut events = Vec::new();
    while let Some(event) = run.next_event().await {
        events.push(event);
    }
    events
}

/// Returns the events of these types without their timings. They are sorted, because the order of
/// parallel steps may differ between runs.
fn comparable(events: &[Event], types: &[&str]) -> Vec<String> {
    let fields = ["type", "within", "turn", "source", "id", "step", "content", "usage", "stop"];
    let mut lines: Vec<_> = events
        .iter()
        .map(|event| json!(event))
        .filter(|event| types.iter().any(|name| event["type"] == *name))
        .map(|event| json!(fields.map(|field| &event[field])).to_string())
        .collect();
    lines.sort();
    lines
}
