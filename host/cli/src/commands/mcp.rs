//! `folkmoot mcp`.

mod client;
mod login;

use std::{convert::Infallible, process::ExitCode, time::Duration};

use folkmoot_host::{Host, ToolOutput, ToolSpec, registry::FileVersions, tool::Tools};
use folkmoot_mcp::ToolSet;
use serde_json::Value;
use tokio::sync::watch;

use super::tools::ToolSource;
use crate::{load, terminal};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Serve tools to an MCP client on stdin and stdout
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Mcp {
    #[command(subcommand)]
    client: Option<client::ClientCommand>,

    #[command(flatten)]
    source: ToolSource,
}

impl Mcp {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        if let Some(command) = self.client {
            return command.execute().await;
        }
        let host = load::host()?;
        // The versions are read before the load, so that a change during it is noticed.
        let versions = FileVersions::read(&self.source.paths());
        let (sender, receiver) = watch::channel(ServedTools(self.source.load(&host).await?));
        tokio::select! {
            served = folkmoot_mcp::serve_stdio(receiver) => served?,
            never = self.reload_on_change(&host, versions, sender) => match never {},
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn reload_on_change(
        &self,
        host: &Host,
        mut loaded: FileVersions,
        sender: watch::Sender<ServedTools>,
    ) -> Infallible {
        let paths = self.source.paths();
        let mut previous = loaded.clone();
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let current = FileVersions::read(&paths);
            // A file that has changed since the previous poll may be only half written.
            if current != loaded && current == previous {
                loaded = current.clone();
                match self.source.load(host).await {
                    Ok(tools) => _ = sender.send_replace(ServedTools(tools)),
                    Err(error) => {
                        terminal::warning(&format!("keeping the tools as they were: {error}"))
                    }
                }
            }
            previous = current;
        }
    }
}

#[derive(Clone)]
struct ServedTools(Tools);

impl ToolSet for ServedTools {
    fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.0.specs()
    }

    async fn call(&self, name: &str, arguments: &Value) -> Option<ToolOutput> {
        self.0.call(name, arguments, |_, line| terminal::note(&format!("{name}: {line}"))).await
    }
}
