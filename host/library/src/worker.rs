//! Takes turns of runs that other processes have submitted.

use std::{num::NonZeroUsize, time::Duration};

use folkmoot_temporal::Activities;

use crate::{Error, Host, Recording, Team, Temporal, team_file::Origin};

type TeamResolver = dyn Fn(&Recording) -> Option<Team> + Send + Sync;

/// Takes turns from Temporal. It must have the same store as whoever submits the runs.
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
    /// Starts describing a worker. `team_of` gives the team for a run. The worker refuses a turn if
    /// there is none, or it differs from the run's.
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
    /// How many turns it takes at once. The default is 200.
    pub fn slots(mut self, slots: NonZeroUsize) -> Self {
        self.slots = slots;
        self
    }

    /// How long its turns may go on once it is told to stop, before they go to other workers. The
    /// default is 25 seconds.
    pub fn drain(mut self, time: Duration) -> Self {
        self.drain = time;
        self
    }

    /// Hears of turns that it refuses or gives up.
    pub fn on_warning(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_warning = Box::new(listener);
        self
    }

    /// Works until `stop` is done. The future is not `Send`, so await it and do not spawn it.
    ///
    /// # Errors
    ///
    /// If Temporal will not have this worker. While it cannot be reached, the worker waits.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let Self { host, temporal, team_of, slots, drain, on_warning } = self;
        let setting = host.services();
        let has_depot = setting.workspace_store.is_some();
        let cast = move |run: &folkmoot_core::journal::SessionHistory| {
            let run = Recording::stored(run.clone());
            let team = team_of(&run).ok_or_else(|| format!("it has no team `{}`", run.team()))?;
            objection(&run, &team, has_depot).map_or(Ok(team), Err)
        };
        let turns = Activities::new(setting, Box::new(cast), on_warning);
        Ok(folkmoot_temporal::work(temporal, turns, (slots, drain), Box::pin(stop)).await?)
    }
}

/// Why the run would not go on here as it began.
fn objection(run: &Recording, team: &Team, has_depot: bool) -> Option<String> {
    let (changes, theirs, ours) = (
        run.changes(team),
        Origin::model_in(&run.run.fingerprint().origin),
        Origin::model_in(&team.source().origin),
    );
    let flag =
        |model: Option<&str>| model.map_or("no --model".into(), |model| format!("--model {model}"));
    if theirs != ours {
        Some(format!("it has {}, and the run has {}", flag(ours), flag(theirs)))
    } else if !changes.is_empty() {
        Some(format!("its team differs from the run's in {}", changes.join(", ")))
    } else if run.run.header().workspace_key.is_some() && !has_depot {
        Some("the run keeps its files in S3, and its FOLKMOOT_WORKSPACES names no bucket".into())
    } else {
        None
    }
}
