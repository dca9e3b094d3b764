//! `folkmoot mcp`.

mod client;
mod login;

use std::{
    convert::Infallible,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::ensure;
use folkmoot_host::{
    Host, ToolOutput, ToolSpec,
    registry::{FileVersions, TeamRegistry},
    tool::Tools,
};
use folkmoot_mcp::ToolSet;
use serde_json::Value;
use tokio::sync::watch;

use super::tools::ToolSource;
use crate::{exit::UsageError, load, terminal};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Serve tools or teams to an MCP client on stdin and stdout
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Mcp {
    #[command(subcommand)]
    client: Option<client::ClientCommand>,

    #[command(flatten)]
    source: ToolSource,

    /// Offer this team, or each team in this folder, as one tool that runs it
    #[arg(long, value_name = "TEAM", conflicts_with_all = ["plugins", "team"])]
    run: Option<PathBuf>,
}

impl Mcp {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        if let Some(command) = self.client {
            return command.execute().await;
        }
        let host = load::host()?;
        if let Some(path) = &self.run {
            serve_teams(host, path).await?;
            return Ok(ExitCode::SUCCESS);
        }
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

async fn serve_teams(host: Host, path: &Path) -> anyhow::Result<()> {
    let full_path = std::path::absolute(path)?;
    let teams =
        Arc::new(TeamRegistry::open(host.clone(), full_path, None, terminal::warning).await);
    let no_team = || UsageError(format!("{} has no team that can be loaded", path.display()));
    ensure!(!teams.all().is_empty(), no_team());
    let serving =
        folkmoot_server::serve_teams_on_stdio(host, Arc::clone(&teams), terminal::warning);
    tokio::select! {
        served = serving => Ok(served?),
        never = teams.watch() => match never {},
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
