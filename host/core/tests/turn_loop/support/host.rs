//! Starts, resumes and replays runs on one store, as `folkmoot-host` does for a program.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use folkmoot_core::{
    journal::{InMemoryStore, RunStatus, SessionHistory, Store},
    run::{self, ResumeError, ResumeOptions, Run, RunOptions, RunServices},
    team::Team,
};
use parking_lot::Mutex;

use super::CapturedRun;

pub(crate) struct TestHost {
    pub(crate) services: RunServices,
}

impl TestHost {
    pub(crate) fn new() -> Self {
        Self::on(InMemoryStore::new())
    }

    pub(crate) fn on(store: impl Store + 'static) -> Self {
        let services = RunServices {
            store: Arc::new(store),
            workspaces: env!("CARGO_TARGET_TMPDIR").into(),
            workspace_store: None,
            folder_versions: None,
            scheduler: None,
            notifier: None,
        };
        Self { services }
    }

    pub(crate) fn start(&self, team: &Team, options: impl Into<RunOptions>) -> Run {
        run::start(team, options.into(), self.services.clone(), unique_seed())
    }

    /// Runs a team to its end, and captures its models' requests along with its events.
    pub(crate) async fn run(&self, team: &Team, options: impl Into<RunOptions>) -> CapturedRun {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let inspected = Arc::clone(&requests);
        let options = options.into().inspect_requests(move |_, body| {
            inspected.lock().push(serde_json::from_str(body).expect("a scripted model's body"));
        });
        let mut captured = CapturedRun::of(self.start(team, options)).await;
        captured.requests = std::mem::take(&mut requests.lock());
        captured
    }

    pub(crate) async fn resume(
        &self,
        team: &Team,
        id: &str,
        options: ResumeOptions,
    ) -> Result<Run, ResumeError> {
        run::resume(team, self.history(id).await, options, self.services.clone())
    }

    pub(crate) async fn replay(&self, team: &Team, id: &str) -> CapturedRun {
        CapturedRun::of(run::replay(team, self.history(id).await)).await
    }

    pub(crate) async fn history(&self, id: &str) -> SessionHistory {
        SessionHistory::read(&*self.services.store, id).await.expect("a stored run")
    }

    pub(crate) async fn status(&self, id: &str) -> RunStatus {
        let runs = self.services.store.list(u32::MAX.into()).await.expect("a list of runs");
        runs.iter().find(|run| run.id == id).expect("a stored run").status
    }
}

/// A run's id derives from its seed, so no two runs may have the same one.
fn unique_seed() -> [u8; 32] {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    blake3::hash(&RUNS.fetch_add(1, Ordering::Relaxed).to_le_bytes()).into()
}
