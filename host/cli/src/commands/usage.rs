//! `folkmoot usage`.

use std::process::ExitCode;

/// Add up runs, tokens and cost
#[derive(clap::Args)]
pub(crate) struct Usage {}

impl Usage {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        anyhow::bail!("not built yet")
    }
}
