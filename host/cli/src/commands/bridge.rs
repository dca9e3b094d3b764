//! `folkmoot bridge`.

use std::{
    io::{self, IsTerminal as _},
    process::{self, ExitCode},
    thread,
    time::Duration,
};

use anyhow::{Context as _, bail};

use crate::{exit::UsageError, load};

/// How long the exit waits for background threads. It is enough to stop an MCP server that ignores
/// signals, and not enough for work that nobody wants any more, such as preparing Python.
const EXIT_TIMEOUT: Duration = Duration::from_secs(4);

/// Serve the Python or Node program that started this, on stdin and stdout
#[derive(clap::Args)]
pub(crate) struct Bridge;

impl Bridge {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        // Each run holds a socket to its model. If the limit cannot be raised, fewer fit at once.
        _ = rlimit::increase_nofile_limit(1 << 20);
        if io::stdin().is_terminal() || io::stdout().is_terminal() {
            bail!(UsageError("this command is for the Python and Node packages to start".into()));
        }
        let (input, output) = folkmoot_os::console::pipes()?;
        let host = load::host_builder().blocking_store();
        let served = folkmoot_bridge::serve(host, input, output).await;
        thread::spawn(|| {
            thread::sleep(EXIT_TIMEOUT);
            process::exit(0);
        });
        served.context("the connection to the program is broken")?;
        Ok(ExitCode::SUCCESS)
    }
}
