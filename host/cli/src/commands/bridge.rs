//! `folkmoot bridge`.

use std::process::ExitCode;

use anyhow::Context as _;

use crate::load;

/// Serve the Python or Node program that started this, on stdin and stdout
#[derive(clap::Args)]
pub(crate) struct Bridge;

impl Bridge {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        // Each run holds a socket to its model. If the limit cannot be raised, fewer fit at once.
        _ = rlimit::increase_nofile_limit(1 << 20);
        folkmoot_bridge::serve(load::host_builder(), tokio::io::stdin(), tokio::io::stdout())
            .await
            .context("the connection to the program is broken")?;
        Ok(ExitCode::SUCCESS)
    }
}
