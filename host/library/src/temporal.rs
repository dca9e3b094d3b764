//! Runs whose turns are taken by workers, with Temporal deciding which worker is next.
//!
//! A host that has [`HostBuilder::temporal`](crate::HostBuilder::temporal) submits its runs. A
//! [`Worker`], usually in another process, takes their turns. Both must use the same store.
//!
//! ```no_run
//! use folkmoot_host::{Host, temporal::Temporal};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let host = Host::new()?;
//! let team = host.team_file("teams/review").load().await?;
//! let temporal = Temporal::builder("localhost:7233").connect().await?;
//! let worker = host.worker(temporal, move |_run| Some(team.clone()));
//! worker.run_until(std::future::pending()).await?;
//! # Ok(())
//! # }
//! ```

use std::{fmt, num::NonZeroUsize, time::Duration};

use folkmoot_core::{journal::SessionHistory, team::Team};
use folkmoot_temporal::Activities;
#[doc(inline)]
pub use folkmoot_temporal::{Temporal, TemporalBuilder, TemporalError};

use crate::{error::Error, host::Host, origin::Origin, run::Recording};

type TeamResolver = dyn Fn(&Recording) -> Option<Team> + Send + Sync;

/// Takes the turns of runs that other processes have submitted to Temporal. It must have the same
/// store as those processes.
#[must_use]
pub struct Worker {
    host: Host,
    temporal: Temporal,
    team_of: Box<TeamResolver>,
    slots: NonZeroUsize,
    drain: Duration,
    on_warning: Box<dyn Fn(&str) + Send + Sync>,
}

impl Host {
    /// Starts describing a worker. `team_of` returns the team for a run. The worker refuses a turn if
    /// there is no team, or if the team differs from the one that the run began with.
    pub fn worker(
        &self,
        temporal: Temporal,
        team_of: impl Fn(&Recording) -> Option<Team> + Send + Sync + 'static,
    ) -> Worker {
        Worker {
            host: self.clone(),
            temporal,
            team_of: Box::new(team_of),
            slots: NonZeroUsize::new(200).expect("it is not zero"),
            drain: Duration::from_secs(25),
            on_warning: Box::new(|warning| tracing::warn!(warning)),
        }
    }
}

impl Worker {
    /// Sets how many turns the worker takes at once. The default is 200.
    pub fn slots(mut self, slots: NonZeroUsize) -> Self {
        self.slots = slots;
        self
    }

    /// Sets how long turns may continue after the worker is asked to stop. After that they go to
    /// other workers. The default is 25 seconds.
    pub fn drain(mut self, time: Duration) -> Self {
        self.drain = time;
        self
    }

    /// Calls `listener` for each turn that the worker refuses or abandons. By default these warnings
    /// go to `tracing`.
    pub fn on_warning(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_warning = Box::new(listener);
        self
    }

    /// Works until `stop` completes. The future is not `Send`, so await it instead of spawning it.
    ///
    /// # Errors
    ///
    /// If Temporal rejects this worker. While Temporal cannot be reached, the worker waits.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let Self { host, temporal, team_of, slots, drain, on_warning } = self;
        let services = host.services().clone();
        let has_workspace_store = services.workspace_store.is_some();
        let resolve_team = move |history: &SessionHistory| {
            let run = Recording::stored(history.clone());
            let team = team_of(&run).ok_or_else(|| format!("it has no team `{}`", run.team()))?;
            check_compatible(&run, &team, has_workspace_store)?;
            Ok(team)
        };
        let activities = Activities::new(services, Box::new(resolve_team), on_warning);
        Ok(folkmoot_temporal::run_worker(temporal, activities, slots, drain, Box::pin(stop))
            .await?)
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Worker")
            .field("host", &self.host)
            .field("slots", &self.slots)
            .field("drain", &self.drain)
            .finish_non_exhaustive()
    }
}

/// Checks that this worker would continue the run with the model, team and files that it began with.
fn check_compatible(run: &Recording, team: &Team, has_workspace_store: bool) -> Result<(), String> {
    let run_model = Origin::model_in(&run.history.fingerprint().origin);
    let worker_model = Origin::model_in(&team.source().origin);
    if run_model != worker_model {
        let worker_flag = model_flag(worker_model);
        return Err(format!("it has {worker_flag}, and the run has {}", model_flag(run_model)));
    }
    let changes = run.changes(team);
    if !changes.is_empty() {
        return Err(format!("its team differs from the run's in {}", changes.join(", ")));
    }
    if run.history.header().workspace_key.is_some() && !has_workspace_store {
        return Err(
            "the run keeps its files in S3, and its FOLKMOOT_WORKSPACES names no bucket".into()
        );
    }
    Ok(())
}

fn model_flag(model: Option<&str>) -> String {
    match model {
        Some(model) => format!("--model {model}"),
        None => "no --model".into(),
    }
}
