use std::{num::NonZeroUsize, process::ExitCode, sync::Arc};

use super::{
    host,
    service::{self, Service},
    temporal::TemporalArguments,
};
use crate::terminal;

/// Take turns of runs from Temporal
///
/// It needs the same FOLKMOOT_STORE and the same teams as whoever submits the runs.
#[derive(clap::Args)]
#[command(mut_arg("temporal", |argument| argument.required(true)))]
pub(crate) struct Worker {
    #[command(flatten)]
    service: Service,

    /// How many turns it takes at once
    #[arg(long, value_name = "N", default_value = "200")]
    slots: NonZeroUsize,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Worker {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let temporal =
            self.temporal.connect(self.temporal.temporal.as_deref().unwrap_or_default()).await?;
        let host = host()?;
        // A store that cannot be reached is told of now, and not by each turn.
        host.runs(1).await?;
        let teams = self.service.teams(&host).await?;
        let stop = service::open("Taking turns of", Arc::clone(&teams))?;
        let worker = host
            .worker(temporal, move |run| teams.of(run))
            .slots(self.slots)
            .drain(self.service.drain);
        worker.on_warning(terminal::warning).run_until(stop).await?;
        Ok(ExitCode::SUCCESS)
    }
}
