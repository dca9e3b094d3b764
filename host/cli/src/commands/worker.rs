//! `folkmoot worker`.

use std::{num::NonZeroUsize, process::ExitCode};

use super::{
    service::ServiceArguments,
    temporal::{self, TemporalArguments},
};

/// Take turns of runs from Temporal
///
/// It needs the same FOLKMOOT_STORE and the same teams as whoever submits the runs.
#[derive(clap::Args)]
#[command(mut_arg("temporal", |argument| argument.required(true)))]
pub(crate) struct Worker {
    #[command(flatten)]
    service: ServiceArguments,

    /// How many turns it takes at once
    #[arg(long, value_name = "N", default_value = "200")]
    slots: NonZeroUsize,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Worker {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        temporal::run_worker(&self.temporal, &self.service, self.slots).await?;
        Ok(ExitCode::SUCCESS)
    }
}
